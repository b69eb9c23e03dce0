"""Finds the procedures that only fork and join, which a CPU can run as nested C calls.

Such a procedure has a codelet that fires at once, and at most one other: its join, which cannot fire twice.
It signals only its join and its `done`, and invokes only procedures like itself. Nesting delays the join and
`done` until the codelet ends, so nothing long may follow the act that could complete either.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from math import inf

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..codir.structure import bodies, callee, children, definer, invokes
from .plan import Codelet, Plan
from .statements import Statement, Word, has_straight_operands, is_straight, own_words, parse

_OFFER_BYTES = 128
_MOST_RUNG_BYTES = 256
# With 64-bit pointers. They serve as upper bounds for ARMv7.
_HEADER_BYTES, _COUNTER_BYTES, _SLOT_BYTES = 16, 24, 8
# The code is written twice, which these would notice.
_UNIQUE = frozenset({"static", "asm", "__asm", "__asm__", "__label__", "_Thread_local", "__thread"})
_Act = ir.Signalling | ir.ExpectOp


@dataclass(frozen=True)
class Nest:
    """`in_place` are the invokes after which the codelet does nothing, so they are called, not offered.

    If it `loops`, the number of its signals to the join has no bound.
    """

    first: ir.Body
    join: Codelet | None
    in_place: frozenset[Operation]
    loops: bool
    frame_bytes: int


class _Rest(IntEnum):
    """How long the rest of a codelet may take."""

    LONG = 0
    BRIEF = 1
    NOTHING = 2


@dataclass(frozen=True)
class _Future:
    """What follows a place. Every path `acts` on the join, or `settles`: it does that or ends soon."""

    rest: _Rest
    acts: bool
    settles: bool

    def __and__(self, other: "_Future") -> "_Future":
        return _Future(min(self.rest, other.rest), self.acts and other.acts, self.settles and other.settles)

    def after(self, *, straight: bool) -> "_Future":
        if straight:
            return _Future(min(self.rest, _Rest.BRIEF), self.acts, self.settles)
        return _Future(_Rest.LONG, self.acts, self.acts)


_END = _Future(_Rest.NOTHING, acts=False, settles=True)
_UNKNOWN = _Future(_Rest.LONG, acts=False, settles=False)


def find(plans: Mapping[ir.ProcedureOp, Plan]) -> dict[ir.ProcedureOp, Nest]:
    """The recursions that branch and can nest, and their callees. A chain or a flat loop is best queued."""
    able: dict[ir.ProcedureOp, Nest] = {}
    for op, plan in plans.items():  # so a callee must come first
        callees = (callee(invoke) for invoke in invokes(op))
        if all(each is op or (each in able and each.parent is op.parent) for each in callees) and (
            nest := _examine(plan)
        ):
            able[op] = nest
    used = {op for op, nest in able.items() if _branches(op, nest)}
    for op in reversed(able):
        if op in used:
            used.update(each for invoke in invokes(op) if (each := callee(invoke)))
    return {op: nest for op, nest in able.items() if op in used}


def _branches(procedure: ir.ProcedureOp, nest: Nest) -> bool:
    forks = [invoke for invoke in invokes(nest.first) if isinstance(definer(invoke.slot), ir.SlotOp)]
    return any(callee(fork) is procedure for fork in forks) and (len(forks) > 1 or nest.loops)


def rung_bytes(nests: Iterable[Nest]) -> int:
    return max((nest.frame_bytes for nest in nests if nest.join), default=0)


def _examine(plan: Plan) -> Nest | None:
    others = [codelet for codelet in plan.codelets if codelet is not plan.inlined]
    first = plan.leaf or (plan.inlined.op if plan.inlined and not plan.inlined.has_slot else None)
    join = others[0] if others else None
    if (
        first is None
        or plan.extended
        or len(others) > 1
        or (join and (join.reset is None or join.reset < 0 or (join.count is not None and join.count <= 0)))
        or plan.op.on is not None
        or children(plan.op, ir.NodeOp)
        or any(_UNIQUE.intersection(own_words(op)) for body in bodies(plan.op) for op in body.walk())
        or any(
            plan.variables[op.result].shaped
            for op in plan.op.body.block.ops
            if isinstance(op, ir.Declaration)
        )
    ):
        return None

    fixed = _HEADER_BYTES + _COUNTER_BYTES * bool(join) + _SLOT_BYTES
    arguments_end = _end_of(plan, children(plan.op, ir.ParameterOp), fixed)
    size = _end_of(plan, children(plan.op, ir.VariableOp), arguments_end)
    if arguments_end > _OFFER_BYTES or (join and size > _MOST_RUNG_BYTES):
        return None

    reader, block = _Reader(), parse(first)
    signals = block.most(_signals_to_join) if block else inf
    beginning = reader.body(first, may_fork=True)
    if join:
        reader.body(join.op, may_fork=False)
    uses = [use for use in join.op.slot.uses if use.operation is not join.op] if join else []
    if (
        reader.accepted != {op for op in plan.op.walk() if isinstance(op, _Act)}
        or not all(
            isinstance(use.operation, _Act) and _slot_index(use.operation) == use.index for use in uses
        )
        or (join and join.count is None and not beginning.settles)
        or (join and join.reset and signals > (join.count or 0))
    ):
        return None
    return Nest(first, join, frozenset(reader.in_place), signals == inf, size + -size % 16)


def _end_of(plan: Plan, declarations: Iterable[ir.Declaration], offset: int) -> int:
    for variable in (plan.variables[op.result] for op in declarations):
        offset += -offset % variable.alignment + variable.size
    return offset


def _signals_to_join(word: Word) -> float:
    """With a reset, any beyond the join's count would fire it again."""
    if isinstance(word, ir.ExpectOp):
        return inf
    return isinstance(word, ir.Signalling) and isinstance(definer(word.slot), ir.SlotOp)


def _slot_index(act: Operation) -> int:
    return 0 if isinstance(act, ir.ExpectOp) else len(act.operands) - 1


class _Reader:
    """Reads statements backwards, and collects the acts that nesting would not delay."""

    def __init__(self) -> None:
        self.accepted: set[Operation] = set()
        self.in_place: set[Operation] = set()
        self._may_fork = False

    def body(self, body: ir.Body, *, may_fork: bool) -> _Future:
        self._may_fork, block = may_fork, parse(body)
        return self._read(block, _END, {}) if block else _UNKNOWN

    def _read(self, statement: Statement, future: _Future, jumps: Mapping[str, _Future]) -> _Future:
        if statement.kind == "{":
            for part in reversed(statement.parts):
                future = self._read(part, future, jumps)
            return future
        if statement.kind == "if":
            then, otherwise = (self._read(part, future, jumps) for part in statement.parts)
            return self._plain(statement, then & otherwise)
        if statement.kind == "loop":
            return self._loop(statement, future)
        match statement.words:
            case []:
                return future
            case [ir.ReturnOp()]:
                return _END
            case [ir.FiringOp()]:
                return future.after(straight=True)
            case [str() as word] if word in ("break", "continue"):
                return jumps.get(word, _UNKNOWN)
            case [Operation() as act] if isinstance(act, _Act):
                return self._act(act, future)
        return self._plain(statement, future)

    @staticmethod
    def _plain(statement: Statement, future: _Future) -> _Future:
        if any(not isinstance(word, str) or word in ("break", "continue") for word in statement.words):
            return _UNKNOWN
        return future.after(straight=is_straight(statement.words))

    def _loop(self, loop: Statement, future: _Future) -> _Future:
        """A turn that surely acts on the join cannot follow the act that completed it."""
        turn = _Reader()._read(loop.parts[0], _UNKNOWN, {})
        leaves = any(isinstance(word, ir.ReturnOp) for word in loop.all_words())
        ending = self._plain(loop, future)
        acts = ending.acts and not leaves
        head = _Future(_Rest.LONG, acts, acts or (turn.acts and ending.settles))
        return head & self._read(loop.parts[0], head, {"break": future, "continue": head})

    def _act(self, act: Operation, future: _Future) -> _Future:
        target, is_invoke = definer(act.operands[_slot_index(act)]), isinstance(act, ir.InvokeOp)
        gives = isinstance(target, ir.DoneOp)
        if gives:
            fits = future.rest >= (_Rest.NOTHING if is_invoke else _Rest.BRIEF)
        else:
            fits = isinstance(target, ir.SlotOp) and self._may_fork and future.settles
        if fits and not isinstance(act, ir.SendOp):
            self.accepted.add(act)
        if is_invoke and future.rest is _Rest.NOTHING:
            self.in_place.add(act)
        if any(isinstance(definer(value), ir.GroupOp) for value in act.operands):
            return _UNKNOWN
        if gives:
            return future.after(
                straight=isinstance(act, ir.SignalOp | ir.SyncOp) and has_straight_operands(act)
            )
        # A signal to the join only changes a local count.
        return _Future(future.rest if isinstance(act, ir.SignalOp) else _Rest.LONG, acts=True, settles=True)
