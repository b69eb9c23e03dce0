"""Warnings of a slot that can never fire, and of a path that never signals `done`.

Each is given only where the text alone makes it sure, but for whether a condition can hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from xdsl.ir import Operation

from .codir import dialect as ir
from .codir.structure import definer, location, mentions, mentions_in
from .diagnostics import source_error
from .emission.plan import Codelet, Plan
from .emission.statements import Statement, Word, parse

_STOPS = frozenset({"abort", "exit", "_Exit", "_exit", "assert", "__builtin_trap", "__builtin_unreachable"})


def warnings(plan: Plan) -> Iterator[str]:
    live = _live(plan)
    for codelet in plan.codelets:
        if codelet not in live:
            most = _most_signals(plan, codelet, live)
            gets = f"at most {most:.0f} can come" if most else "nothing that can run sends one"
            waits = f"{codelet.count} signal{'s' * (codelet.count != 1)}"
            yield _warning(codelet.op, f"`{codelet.name}` can never fire: it waits for {waits}, and {gets}")

    bodies: list[ir.Body] = [plan.leaf] if plan.leaf else [codelet.op for codelet in live]
    givers = [body for body in bodies if any(isinstance(definer(v), ir.DoneOp) for v in mentions_in(body))]
    if not givers:
        yield _warning(plan.op, f"`{plan.function}` never signals `done`")
        return
    once = [plan.leaf, *(codelet.op for codelet in live if _fires_once(codelet))]
    first = [codelet.op for codelet in live if codelet.count is None or codelet.count <= 0]
    for body in (body for body in bodies if body in once):
        is_only_giver, is_only_start = givers == [body], first == [body] and not _initial_values(plan)
        if (is_only_giver or is_only_start) and (end := _silent_end(body, any_act=not is_only_giver)):
            path = "this `return` ends" if isinstance(end, ir.ReturnOp) else "this code has"
            yield _warning(end, f"{path} a path on which `{plan.function}` never signals `done`")


def _warning(op: Operation, cause: str) -> str:
    return str(source_error(location(op), f"warning: {cause}"))


def _fires_once(codelet: Codelet) -> bool:
    return codelet.reset == 0 and not codelet.indexed


def _initial_values(plan: Plan) -> set[Operation]:
    """The slots that initialisers name. Who signals those cannot be told."""
    named = map(definer, mentions([op.value for op in plan.initialisers.values()]))
    return {op for op in named if isinstance(op, ir.SlotOp | ir.FamilyOp)}


def _live(plan: Plan) -> list[Codelet]:
    live: list[Codelet] = []
    while more := [
        each
        for each in plan.codelets
        if each not in live and (each.count or 0) <= _most_signals(plan, each, live)
    ]:
        live += more
    return live


def _most_signals(plan: Plan, target: Codelet, live: list[Codelet]) -> float:
    slot = target.op.slot
    total = inf if definer(slot) in _initial_values(plan) else 0
    for sender in live:
        uses = [
            use
            for use in slot.uses
            if sender.op.is_ancestor(use.operation) and use.operation is not sender.op
        ]
        if not uses:
            continue
        block = parse(sender.op)
        signals: set[Operation] = {
            use.operation
            for use in uses
            if isinstance(use.operation, ir.Signalling) and use.index == len(use.operation.operands) - 1
        }
        is_plain = len(signals) == len(uses) and _fires_once(sender)
        total += (
            _along_a_path(block, signals) if block and is_plain and signals <= set(_words(block)) else inf
        )
    return total


def _along_a_path(statement: Statement, signals: set[Operation]) -> float:
    own = len(signals.intersection(statement.words))
    parts = [_along_a_path(part, signals) for part in statement.parts]
    if statement.kind == "if":
        return own + max(parts)
    repeats = statement.kind == "loop" or "switch" in statement.words
    return inf if repeats and own + sum(parts) else own + sum(parts)


def _words(statement: Statement) -> Iterator[Word]:
    yield from statement.words
    for part in statement.parts:
        yield from _words(part)


@dataclass
class _Search:
    """Looks for a way through that meets nothing that `helps`.

    Two conditions that each decide whether to help may be opposites, so it avoids help only once.
    """

    any_act: bool
    end: Operation | None = None

    def helps(self, word: Word) -> bool:
        if isinstance(word, str):
            return word in _STOPS
        if self.any_act and not isinstance(word, ir.ReturnOp):
            return True
        return any(isinstance(definer(value), ir.DoneOp) for value in mentions(word.operands))

    def through(self, statement: Statement, avoided: int) -> int | None:
        """How often the best way that comes out of the statement has avoided help, if there is one."""
        if statement.kind == "{":
            for part in statement.parts:
                if (after := self.through(part, avoided)) is None:
                    return None
                avoided = after
            return avoided
        can_help = any(map(self.helps, _words(statement)))
        if statement.kind == "if" and not any(map(self.helps, statement.words)):
            ways = [self.through(part, avoided) for part in statement.parts]
            best = min((way for way in ways if way is not None), default=None)
            return None if best is None or (can_help and avoided) else max(best, can_help)
        if can_help or statement.kind == "if":
            return None
        match statement.words:
            case [ir.ReturnOp() as op]:
                self.end = self.end or op
                return None
        return avoided


def _silent_end(body: ir.Body, *, any_act: bool) -> Operation | None:
    block, search = parse(body), _Search(any_act)
    if block is None or any(isinstance(op, ir.GroupOp) for op in body.walk()):
        return None
    falls_off = search.through(block, 0) is not None
    return search.end or (body if falls_off else None)
