"""The iterations of loops, the values that step with them, and the model of a whole region."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from ...meta.types import BOOL, INT, Integer, Pointer
from ...plain import tree
from ...plain.counting import Counted, counted, jumps, stepping
from ...plain.effects import changed, named
from ...plain.tree import Expression, Loop, Region, Variable
from .arithmetic import Number, wraps
from .execution import Executor, Jumps
from .model import FAILURES, TOO_COMPLEX, Level, Memory, Model, Unanalysable, reason_for
from .space import DIVISIONS, Space
from .storage import Hindsight, State, Value
from .terms import ZERO, Kind, Poly, Set

MAX_RUNS, MAX_EXITS = 8, 4


def model_of(region: Region, *, may_assume: bool) -> Model:
    """Raises `Unanalysable`. If it `may_assume`, the model may have `assumptions`."""
    found = _remembered(region, may_assume or not assumes(region))
    if isinstance(found, str):
        raise Unanalysable(found)
    found.space.begin_task()
    return found


def assumes(region: Region) -> bool:
    found = _remembered(region, True)
    return isinstance(found, Model) and bool(found.assumptions)


@lru_cache(maxsize=8)
def _remembered(region: Region, may_assume: bool) -> Model | str:
    """Several questions are asked about one region in a row."""
    try:
        return _built(region, may_assume)
    except FAILURES as failure:
        return reason_for(failure)


def _built(region: Region, may_assume: bool) -> Model:
    hindsight = Hindsight()
    for _ in range(MAX_RUNS):
        model = Model(region, Space())
        runner = _Runner(model, hindsight, may_assume=may_assume)
        for fact in region.facts:
            model.space.context &= runner.test(fact)
        model.accesses.clear()
        runner.run(region.body)
        if hindsight.was_right():
            return model
    raise Unanalysable(TOO_COMPLEX)


class _Runner(Executor):
    def loop(self, loop: Loop) -> None:
        for each in loop.init:
            self.run(each)
        space, outer, first = self.space, self.jumps, self.order
        level = Level(loop, space.symbol(Kind.COUNTER, self.depth + 1), bool(self.calls))
        self.model.levels.append(level)
        iteration = Poly.of(level.iteration)
        level.domain = self.domain & space.nonnegative(iteration)
        count = self._count_of(level)
        repeated = tree.Block((loop.body, *(tree.Evaluate(e) for e in (loop.condition, loop.step) if e)))
        variables = changed(repeated)
        declared = {each.variable for each in tree.reach(repeated) if isinstance(each, tree.Declare)}
        moving = [self.memory_of(each) for each in named(repeated) if each in variables - declared]
        moving = [m for m in moving if self.is_followed(m) and (m.variable.capture or m.calls == self.calls)]
        steps = self._steps(loop, repeated, variables | declared)
        entry, starts = self.state, {memory: self.current(memory) for memory in moving}

        self.levels, self.jumps, self.state = (*self.levels, level), Jumps(), entry.under(level.domain)
        self._advance(starts, steps, iteration)
        if level.counted:
            self.state.values[self.memory_of(level.counted.counter)] = Number(level.value)
        self._iterate(level)
        ended, self.jumps = self.jumps, outer
        exits = [state.domain for state in (*ended.breaks, *(state for state, _ in ended.returns))]
        if exits:
            self._cut(level, exits, first)

        self.levels, self.state = self.levels[:-1], entry.under(entry.domain)
        self._advance(starts, {} if exits or count is None else steps, count or ZERO)
        for _, value in ended.returns:
            leaves = space.maybe(self.depth)
            outer.returns.append((self.state.under(self.domain & leaves), self._blurred(value)))
            self.state.domain -= leaves

    def _iterate(self, level: Level) -> None:
        loop = level.loop
        if not (level.counted or loop.tests_last):
            self._leave_unless(loop.condition)
        begun, tests = self.domain, len(self.jumps.breaks)
        ends = [self.state] if self.run(loop.body) else []
        may_leave = self.jumps.returns or len(self.jumps.breaks) > tests
        if self.gather(self.jumps.continues + ends, None if may_leave else begun):
            self.next_statement()
            if loop.step:
                self.discard(loop.step)
            if loop.tests_last:
                self._leave_unless(loop.condition)

    def _leave_unless(self, condition: Expression | None) -> None:
        if condition is not None:
            self.next_statement()
            test = self.test(condition)
            self.jumps.breaks.append(State(self.domain - test))
            self.state.domain &= test

    def _count_of(self, level: Level) -> Poly | None:
        """If a loop surely counts, this fills in its level, and gives the number of its iterations."""
        found = counted(level.loop)
        if found is None or not self.is_followed(self.memory_of(found.counter)):
            level.why = "it does not count from one value to another in equal steps"
            return None
        with self.hoping():
            start = self.integer(tree.Use(found.counter.type, found.counter, origin=level.loop.origin))
            before = self.unsteady
            bound = self.integer(found.bound)
            if self.unsteady != before:
                level.why = "its bound may change while it runs"
                return None
            value = start + Poly.of(level.iteration) * found.step
            sign, size = (1 if found.step > 0 else -1), abs(found.step)
            slack = len(found.comparison) - 1
            domain = level.domain & self.space.positive((bound - value) * sign + slack)
            if not self._is_straight(level.loop, found, start, bound, value, domain):
                level.why = f"its counter `{found.counter.name}` may wrap around"
                return None
        level.counted, level.value, level.bound, level.domain = found, value, bound, domain
        room = (bound - start) * sign + slack
        return self.choice(self.space.positive(room), self.floor(room + (size - 1), size), ZERO)

    def _is_straight(
        self, loop: Loop, found: Counted, start: Poly, bound: Poly, value: Poly, domain: Set
    ) -> bool:
        """Whether the counter, and what it is converted to for the test, are as in mathematics."""
        own, compared = found.counter.type, found.bound.type
        assert isinstance(own, Integer) and isinstance(compared, Integer) and loop.condition is not None
        if wraps(own) and not self.fits(value + found.step, own, domain):
            return False
        if own.signed and not compared.signed:
            if not self.stays(start, 0, None, self.domain):
                return False
            if found.step < 0 and not self.stays(value + found.step, 0, None, domain):
                return False
        is_unequal = getattr(tree.bare(loop.condition), "operator", "") == "!="
        if is_unequal and (wraps(own) or not compared.signed or jumps(loop)):
            return self.stays((bound - start) * found.step, 0, None, self.domain)
        return True

    def _steps(self, loop: Loop, repeated: tree.Block, varying: set[Variable]) -> dict[Variable, Poly]:
        """What each iteration adds to the variables that it only steps."""
        has_continue = any(isinstance(each, tree.Continue) for each in jumps(loop))
        simple = (
            []
            if has_continue
            else [s for s in loop.body.statements if isinstance(s, tree.Evaluate | tree.Declare)]
        )
        always = [
            each for part in (loop.condition, *simple, loop.step) if part for each in _unconditional(part)
        ]
        steps: dict[Variable, Poly] = {}
        irregular = set()
        for each in tree.reach(repeated):
            if isinstance(each, tree.Assign | tree.Step) and isinstance(each.target, tree.Use):
                variable = each.target.variable
                amount = self._amount(each, varying) if each in always else None
                if amount is None:
                    irregular.add(variable)
                else:
                    steps[variable] = steps.get(variable, ZERO) + amount
        return {variable: amount for variable, amount in steps.items() if variable not in irregular}

    def _amount(self, change: tree.Assign | tree.Step, varying: set[Variable]) -> Poly | None:
        if not isinstance(change.target.type, Integer | Pointer) or change.target.type == BOOL:
            return None
        operand = change.value if isinstance(change, tree.Assign) else tree.Constant(INT, 1)
        if change.operator[:-1] not in ("+", "-"):
            stepped = stepping(change)
            return Poly.of(stepped[1]) if stepped and operand.type == change.target.type else None
        parts = list(tree.walk(operand))
        is_simple = all(
            isinstance(p, tree.Constant | tree.Use | tree.Binary | tree.Cast | tree.Unary) for p in parts
        )
        if not is_simple or not all(isinstance(part.type, Integer) for part in parts):  # type: ignore[attr-defined]
            return None
        if any(each in varying or not self.is_followed(self.memory_of(each)) for each in named(operand)):
            return None
        own, added = change.target.type, operand.type
        assert isinstance(added, Integer)
        # The sum is made in the other type, and may wrap around when it is converted back.
        if isinstance(own, Integer) and not wraps(own) and (added.bits, wraps(added)) > (own.bits, False):
            return None
        return self.offset(operand) * (1 if change.operator[0] == "+" else -1)

    def _advance(self, starts: dict[Memory, Value], steps: dict[Variable, Poly], count: Poly) -> None:
        """Gives the variables that a loop changes their values after some iterations."""
        for memory, start in starts.items():
            c_type, step = memory.variable.type, steps.get(memory.variable)
            value: Value
            if isinstance(c_type, Pointer) and isinstance(start, tuple):
                if step is None:
                    targets = [*(spot.memory for spot in start), *self.hindsight.ask(("targets", memory))]
                    value = self.anywhere(targets, c_type.to)
                else:
                    value = self.shifted(start, step * count, c_type.to)
            elif step is not None and isinstance(c_type, Integer) and isinstance(start, Number):
                value = Number(start.poly + step * count, start.loose or wraps(c_type))
            else:
                value = self.any_value(c_type)
            self.state.values[memory] = value

    def _cut(self, level: Level, exits: list[Set], first: int) -> None:
        """Takes the iterations after an exit out of the domains of a loop's accesses."""
        space, counter = self.space, level.iteration
        stopped, running = space.nothing, space.everything
        begun = space.nonnegative(Poly.of(counter))
        for part in (each.to_set() for where in exits for each in where.get_basic_sets()):
            is_sure = all(s is counter or s.depth < counter.depth for s in space.inside(part))
            part = part.gist(level.domain) & begun if is_sure else part
            is_sure &= sum(each.dim(DIVISIONS) for each in part.get_basic_sets()) < 2
            if is_sure and stopped.n_basic_set() < MAX_EXITS:
                stopped = (stopped | space.after(part, counter)).coalesce()
            elif running is space.everything:
                running = space.maybe(counter.depth)
        going = stopped.complement().gist(level.domain).coalesce()
        running &= going if going.n_basic_set() <= MAX_EXITS else space.maybe(counter.depth)
        cut: dict[int, tuple[Set, Set]] = {}
        for accesses in self.model.accesses.values():
            for access in accesses:
                if access.order > first and level in access.levels:
                    if id(access.domain) not in cut:
                        space.step()
                        cut[id(access.domain)] = access.domain, access.domain & running
                    access.domain = cut[id(access.domain)][1]

    def _blurred(self, value: Value) -> Value:
        """What is left of a value from inside a loop."""
        if isinstance(value, tuple):
            return self.anywhere((spot.memory for spot in value), BOOL)
        if isinstance(value, Number) and value.poly.depth > self.depth:
            return Number(self.space.unknown(self.depth), value.loose)
        return value


def _unconditional(made: tree.Tree) -> Iterator[tree.Tree]:
    """The parts of an expression that are evaluated whenever it is."""
    yield made
    children = list(tree.children(made))
    is_lazy = isinstance(made, tree.Conditional) or getattr(made, "operator", "") in ("&&", "||")
    for child in children[:1] if is_lazy else children:
        yield from _unconditional(child)
