"""Whether a loop's iterations can run at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import islpy as isl

from ...meta.nodes import Node
from ...meta.types import Pointer
from ...plain import tree
from ...plain.counting import jumps
from ...plain.lowering import lower
from ...plain.printing import Printer
from ...plain.tree import Expression, Loop, Region, Unsupported
from . import relations
from .hulls import assumed
from .loops import assumes, model_of
from .model import FAILURES, Access, Memory, Model, Reach, reason_for
from .overlap import overlaps_in
from .reductions import reduction_in
from .relations import Meeting
from .results import Private, Reduction, Verdict
from .spelling import Speller
from .terms import Set
from .views import View, views


def parallel_loop(loop: Node, *, reorder_floats: bool = False) -> Verdict:
    """What cannot be proved is not parallel. A loop in a template gets the worst verdict of its instances."""
    loop = loop.current()
    key, cache = ("verdict", loop, reorder_floats), loop.project.cache
    if key not in cache:
        found = [_of_instance(each, reorder_floats) for each in loop.instances] if loop.is_a("Loop") else []
        absent = "it is in a template that is never used" if loop.is_a("Loop") else "it is not a loop"
        cache[key] = min(found, key=lambda v: (v.parallel, v.conditional), default=Verdict(False, absent))
    verdict = cache[key]
    assert isinstance(verdict, Verdict)
    return verdict


def _of_instance(loop: Node, reorder_floats: bool) -> Verdict:
    try:
        return judge(lower(loop), reorder_floats=reorder_floats)
    except Unsupported as refusal:
        return Verdict(False, f"it {refusal}")


def judge(region: Region, *, reorder_floats: bool = False) -> Verdict:
    """For a region whose body is a loop."""
    assert isinstance(region.body, Loop)
    if (reason := early_exit(region.body)) is not None:
        return Verdict(False, reason)
    verdict = _attempt(region, reorder_floats, may_assume=True)
    if verdict.parallel:
        return verdict
    # Where something may wrap around, following that exactly can need fewer conditions, or be all that works.
    exact = _attempt(region, reorder_floats, may_assume=False) if assumes(region) else verdict
    return exact if exact.parallel or exact.conditional else verdict


def _attempt(region: Region, reorder_floats: bool, *, may_assume: bool) -> Verdict:
    try:
        return _Judge(model_of(region, may_assume=may_assume), reorder_floats).verdict()
    except FAILURES as failure:
        return Verdict(False, reason_for(failure))


def early_exit(loop: Loop) -> str | None:
    for jump in jumps(loop):
        if not isinstance(jump, tree.Continue):
            word, line = type(jump).__name__.lower(), f" at line {jump.origin.line}" if jump.origin else ""
            return f"it may end early, by the `{word}`{line}"
    return None


def described(memory: Memory, meeting: Meeting) -> str:
    """A dependence between iterations, for the user."""
    source, sink, distance = meeting.source, meeting.sink, meeting.distance
    parts = [part for each in (source, sink) for part in (*each.spot.indices, each.spot.byte, each.spot.row)]
    doubt = ""
    if memory.reach is Reach.BEYOND:
        doubt = ", through a pointer that it holds"
    elif not all(part.is_known for part in parts if part):
        doubt = ", as a subscript depends on data"
    elif not all(part.is_affine for part in parts if part):
        doubt = ", as a subscript is not affine"
    when = (
        "in a later one"
        if distance is None
        else "in the next"
        if distance == 1
        else f"{distance} iterations later"
    )
    first, second = ("written" if each.is_write else "read" for each in (source, sink))
    second = "written again" if meeting.kind == "output" else second
    return (
        f"`{memory.name}` is {first} in one iteration (line {source.line}) and "
        f"{'may be ' * bool(doubt)}{second} {when} (line {sink.line}){doubt}"
    )


@dataclass
class _Judge:
    model: Model
    reorder_floats: bool
    reductions: list[Reduction] = field(default_factory=list)
    privates: list[Private] = field(default_factory=list)
    requires: list[Set] = field(default_factory=list)

    def verdict(self) -> Verdict:
        model, level = self.model, self.model.outermost
        if level.counted is None:
            return Verdict(False, level.why)
        rounding = []
        for memory, accesses in sorted(model.written.items(), key=lambda item: _has_leader(item[1][0])):
            settled = [level.counted.counter, *(v for each in self.reductions for v in each.companions)]
            if memory in map(Memory, settled):
                continue
            model.space.begin_task()
            reason = self._obstacle(memory, accesses)
            reduction = reduction_in(model, memory) if reason else None
            if reason and reduction is None:
                return Verdict(False, reason)
            if reduction is not None:
                self.reductions.append(reduction)
                rounding += [] if reduction.exact else [f"`{memory.name}` (line {accesses[0].line})"]
        overlaps = overlaps_in(model)
        if vague := next((each for each in overlaps if not each.is_testable), None):
            return Verdict(False, str(vague))
        if rounding and not self.reorder_floats:
            return Verdict(
                False,
                f"it accumulates floating-point numbers in {_listed(rounding)}, and another order may give "
                "another result; `--reorder-floats` allows that",
            )
        speller = Speller(model.space, model.space.everything)
        requires = _unique([*map(speller.condition, self.requires), *assumed(model)])
        apart = tuple(dict.fromkeys(each.pair for each in overlaps))
        doubts = [*dict.fromkeys(map(str, overlaps))]
        doubts[3:] = [f"so may {len(doubts) - 3} more pairs"] if len(doubts) > 4 else doubts[3:]
        doubts += [f"it needs `{Printer().expression(each)}`" for each in requires]
        made = Verdict(
            not doubts, "", bool(doubts), apart, requires, tuple(self.reductions), tuple(self.privates)
        )
        return replace(made, reason=self._summary() + (f", but {_listed(doubts)}" if doubts else ""))

    def _summary(self) -> str:
        notes = [f"a reduction in `{Memory(each.variable).name}`" for each in self.reductions]
        notes += [f"a private copy of `{Memory(e.variable).name}`" for e in self.privates if e.is_array]
        return "its iterations are independent" + (f", given {_listed(notes)}" if notes else "")

    def _obstacle(self, memory: Memory, accesses: Sequence[Access]) -> str | None:
        """Why the iterations can neither share some memory nor each have their own."""
        model, space = self.model, self.model.space
        inside = [each for each in accesses if each.levels]
        if any(each.is_write and not each.levels for each in accesses):
            return f"its header changes `{memory.name}`"
        meeting = None
        if memory.is_array:
            for view in views(model, memory, relations.distinct(inside)):
                found = next(relations.carried(space, view), None)
                if found is None:
                    self.requires += view.requires
                    return None
                meeting = found if meeting is None or view.floating else meeting
        try:
            return self._unshareable(memory, accesses, meeting)
        except isl.Error:
            if meeting is None:
                raise
            space.begin_task()
            return described(memory, meeting)

    def _unshareable(self, memory: Memory, accesses: Sequence[Access], meeting: Meeting | None) -> str | None:
        """Makes some memory private, or says why it cannot be."""
        model, space, capture = self.model, self.model.space, memory.variable.capture
        inside = [each for each in accesses if each.levels]
        is_live = capture is None or capture.live or memory.reach is not Reach.OWN
        reason = f"its header uses `{memory.name}`, which it changes"
        if capture and len(inside) == len(accesses) and memory.reach in (Reach.OWN, Reach.POINTEE):
            if not is_live and all(each.is_write or each.assigned > 0 for each in inside):
                return self._privatise(memory, False, None)
            for view in views(model, memory, inside):
                if (read := relations.exposed_read(space, view, 1)) is not None:
                    reason = f"`{memory.name}` may be read (line {read.line}) before the iteration has set it"
                elif not is_live or relations.last_writes_all(space, view, model.outermost):
                    return self._privatise(memory, is_live, view)
                elif not memory.is_array:
                    line = next(each.line for each in inside if each.is_write)
                    return (
                        f"`{memory.name}` (line {line}) is used later, and the last iteration may not set it"
                    )
            if not memory.is_array:
                view = next(views(model, memory, relations.distinct(inside)))
                meeting = next((m for m in relations.carried(space, view) if m.kind == "flow"), None)
        return reason if meeting is None else described(memory, meeting)

    def _privatise(self, memory: Memory, last: bool, view: View | None) -> str | None:
        variable = memory.variable
        if isinstance(variable.type, Pointer) and any(each.variable is variable for each in self.privates):
            return f"it changes both `{memory.name}` and what that points to"
        self.privates.append(Private(variable, last, memory.is_array))
        self.requires += view.requires if view else ()
        return None


def _has_leader(access: Access) -> bool:
    return access.update is not None and access.update.leader is not None


def _unique(conditions: Sequence[Expression]) -> tuple[Expression, ...]:
    return tuple(c for n, c in enumerate(conditions) if not any(tree.same(c, e) for e in conditions[:n]))


def _listed(items: Sequence[str]) -> str:
    return (
        items[0]
        if len(items) == 1
        else f"{', '.join(items[:-1])}{',' * (' and ' in items[0])} and {items[-1]}"
    )
