"""Running statements and calls on symbols, each loop's body once for all its iterations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...meta.types import Integer, Pointer, holds_pointers
from ...plain import tree
from ...plain.effects import named
from ...plain.tree import Expression, Statement
from . import updates
from .evaluation import MAX_PIECES, Evaluator
from .model import TOO_COMPLEX, Model, Unanalysable
from .storage import Hindsight, State, Value
from .terms import Set

MAX_STATEMENTS = 4000


@dataclass
class Jumps:
    """The states in which control has left for the end of a loop or switch, of a body, and of a function."""

    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)
    returns: list[tuple[State, Value]] = field(default_factory=list)


class Executor(Evaluator):
    """Running a statement tells whether control can reach its end."""

    def __init__(self, model: Model, hindsight: Hindsight, *, may_assume: bool) -> None:
        super().__init__(model, hindsight, may_assume=may_assume)
        self.jumps = Jumps()
        self._functions: list[tree.Function] = []
        self._count = 0

    def loop(self, loop: tree.Loop) -> None:
        raise NotImplementedError

    def next_statement(self) -> None:
        self.statement += not self.calls

    def run(self, made: Statement) -> bool:
        self._count += 1
        if self._count > MAX_STATEMENTS:
            raise Unanalysable(TOO_COMPLEX)
        self.space.step()
        self.next_statement()
        match made:
            case tree.Declare(variable=variable, value=value):
                self.shape(self.declare(variable))
                if value is not None:
                    self._initialise(variable, self.copied(value, variable.type), made)
            case tree.Evaluate(expression=expression):
                self.discard(expression)
            case tree.Block(statements=statements):
                return all(map(self.run, statements))
            case tree.If():
                return self._branch(made)
            case tree.Loop():
                self.loop(made)
            case tree.Switch():
                return self._switch(made)
            case tree.Break() | tree.Continue():
                (self.jumps.breaks if isinstance(made, tree.Break) else self.jumps.continues).append(
                    self.state
                )
                return False
            case tree.Return(value=value):
                result = self._functions[-1].result if self._functions else value and value.type
                found = self.copied(value, result) if value and result else None
                self.jumps.returns.append((self.state, found))
                return False
        return True

    def discard(self, made: Expression) -> None:
        if isinstance(made, tree.Binary) and made.operator == ",":
            self.discard(made.left)
            self.discard(made.right)
            return
        before, self.marks = self.marks, updates.in_expression(made) | self.marks
        self.value(made)
        self.marks = before

    def gather(self, states: Sequence[State], whole: Set = None) -> bool:
        """Goes on from any of some states. `whole` is the union of their domains, if that is known."""
        if states:
            self.state = states[-1].under(states[-1].domain if whole is None else whole)
        for other in reversed(states[:-1]):
            self.space.step()
            domain = (other.domain | self.domain).coalesce() if whole is None else whole
            self.state = self.joined(other.domain.gist(domain), other, self.state, domain)
        return bool(states)

    def call(self, made: tree.Call, callee: tree.Function) -> Value:
        pairs = list(zip(made.arguments, callee.parameters, strict=True))
        values = [self.copied(argument, parameter.type) for argument, parameter in pairs]
        if callee in self._functions or not isinstance(callee.result, Integer | Pointer):
            is_closed = not any(holds_pointers(parameter.type) for parameter in callee.parameters)
            if is_closed and not any(variable.capture for variable in named(callee.body)):
                return self.any_value(callee.result)
            if callee in self._functions:
                raise Unanalysable(f"it calls `{callee.name}`, which is recursive and reaches memory")
        before = self.calls, self.jumps, self.marks, self.domain
        self.calls, self.jumps, self.marks = (*self.calls, made), Jumps(), {}
        self._functions.append(callee)
        for parameter, value in zip(callee.parameters, values, strict=True):
            self.declare(parameter)
            self._initialise(parameter, value, made)
        ends = self.jumps.returns
        if self.run(callee.body):
            ends.append((self.state, self.any_value(callee.result)))
        result = ends[-1][1] if ends else self.any_value(callee.result)
        for state, value in reversed(ends[:-1]):
            result = self.merged(state.domain.gist(before[3]), value, result)
        for state, _ in ends:
            state.values = {m: value for m, value in state.values.items() if m.calls != self.calls}
        self.gather([state for state, _ in ends], before[3])
        self._functions.pop()
        self.calls, self.jumps, self.marks, self.state.domain = before
        return result

    def _initialise(self, variable: tree.Variable, value: Value, made: tree.Tree) -> None:
        place = tree.Use(variable.type, variable, origin=made.origin)
        self.store(self.place(place), place, value)

    def _branch(self, made: tree.If) -> bool:
        self.marks = updates.in_branch(made)
        test, entry, ends = self.test(made.condition), self.state, []
        is_whole = True
        for body, domain in ((made.body, entry.domain & test), (made.otherwise, entry.domain - test)):
            self.state = entry.under(domain)
            if body is None or self.run(body):
                ends.append(self.state)
            is_whole &= self.domain is domain
        self.marks = {}
        if len(ends) < 2:
            if ends and ends[0].domain.n_basic_set() > MAX_PIECES:
                ends[0].domain = entry.domain & self.space.maybe(self.depth)
            return self.gather(ends)
        domain = entry.domain if is_whole else (ends[0].domain | ends[1].domain).coalesce()
        if not is_whole and domain.n_basic_set() > MAX_PIECES:
            domain = entry.domain & self.space.maybe(self.depth)
        self.state = self.joined(test, ends[0], ends[1], domain)
        return True

    def _switch(self, made: tree.Switch) -> bool:
        value, entry, outer = self.integer(made.value), self.state, self.jumps
        cases = [each for each in made.body.statements if isinstance(each, tree.Case)]
        tests = {case: self.comparison("==", value, self.integer(case.value)) for case in cases if case.value}
        rest = entry.under(entry.domain - self.space.union(tests.values()))
        self.jumps = Jumps([] if len(tests) < len(cases) else [rest], outer.continues, outer.returns)
        goes_on = False
        for each in made.body.statements:
            if isinstance(each, tree.Case):
                entered = entry.under(entry.domain & tests[each]) if each in tests else rest
                goes_on = self.gather([self.state, entered] if goes_on else [entered])
            elif goes_on:
                goes_on = self.run(each)
            elif isinstance(each, tree.Declare):
                self.declare(each.variable)
        ends, self.jumps = self.jumps.breaks + [self.state] * goes_on, outer
        return self.gather(ends)
