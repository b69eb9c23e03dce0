"""Warnings of a slot that can never fire, and of a path that never signals `done`.

Each is given only where the text alone makes it sure, but for whether a condition can hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..codir.structure import definer, location, mentions, mentions_in
from ..diagnostics import source_error
from ..emission.plan import Plan
from ..emission.statements import Statement, Word, parse
from . import signals

_STOPS = frozenset({"abort", "exit", "_Exit", "_exit", "assert", "__builtin_trap", "__builtin_unreachable"})


def warnings(plan: Plan) -> Iterator[str]:
    live, once = signals.live(plan), signals.at_most_once(plan)
    for codelet in plan.codelets:
        if codelet not in live:
            most = signals.most_signals(codelet, live, once)
            gets = f"at most {most:.0f} can come" if most else "nothing that can run sends one"
            waits = f"{codelet.count} signal{'s' * (codelet.count != 1)}"
            yield _warning(codelet.op, f"`{codelet.name}` can never fire: it waits for {waits}, and {gets}")

    bodies: list[ir.Body] = [plan.leaf] if plan.leaf else [codelet.op for codelet in live]
    givers = [body for body in bodies if any(isinstance(definer(v), ir.DoneOp) for v in mentions_in(body))]
    if not givers:
        yield _warning(plan.op, f"`{plan.function}` never signals `done`")
        return
    single = [plan.leaf, *(codelet.op for codelet in once)]
    first = [codelet.op for codelet in live if codelet.count is None or codelet.count <= 0]
    for body in (body for body in bodies if body in single):
        is_only_giver, is_only_start = givers == [body], first == [body] and not _initial_values(plan)
        if (is_only_giver or is_only_start) and (end := _silent_end(body, any_act=not is_only_giver)):
            path = "this `return` ends" if isinstance(end, ir.ReturnOp) else "this code has"
            yield _warning(end, f"{path} a path on which `{plan.function}` never signals `done`")


def _warning(op: Operation, cause: str) -> str:
    return str(source_error(location(op), f"warning: {cause}"))


def _initial_values(plan: Plan) -> set[Operation]:
    """The slots that initialisers name. Who signals those cannot be told."""
    named = map(definer, mentions([op.value for op in plan.initialisers.values()]))
    return {op for op in named if isinstance(op, ir.SlotOp | ir.FamilyOp)}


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
        can_help = any(map(self.helps, statement.all_words()))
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
