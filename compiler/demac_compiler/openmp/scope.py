"""Where code is being written: in which procedure, whether it can wait, and how variables are spelt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Protocol

from ..frontend.spelling import Spelling
from ..frontend.syntax import Run, Statement
from ..frontend.tokens import Token
from ..frontend.variables import Variable
from .children import Habits
from .constructs import Construct
from .hoisting import FUNCTION_NAMES
from .leniency import RENAMED
from .procedures import Procedure
from .reach import Reach
from .units import Call, Function


class Mode(Enum):
    SERIAL = auto()
    """It cannot wait, so one thread does everything."""
    OUTSIDE = auto()
    """It can wait, but is in no parallel region. Its tasks run at once."""
    INSIDE = auto()


class Variant(Enum):
    """The procedures that one function can become. children.py says how the last two differ."""

    OUTSIDE = "outside"
    CLOSED = "closed"
    OPEN = "open"


@dataclass(frozen=True)
class Binding:
    """C for a variable. It `is_shared` if all the threads of the innermost team see the same one."""

    text: str
    is_shared: bool = False


class Generator(Protocol):
    reach: Reach
    habits: Habits

    def statement(self, scope: Scope, statement: Statement) -> str: ...

    def construct(self, scope: Scope, construct: Construct) -> str: ...

    def twin(self, caller: Function, call: Call, callee: Function, variant: Variant) -> str:
        """The name of a function's procedure."""

    def note_task(self, function: Function) -> None:
        """Says that its closed procedure is the whole of a task."""

    def begin(self, function: Function, at: Token, origin: str) -> Procedure: ...

    def finish(self, function: Function, procedure: Procedure, body: str) -> None: ...


@dataclass(frozen=True)
class Scope:
    """`root` is the statement that the procedure was made from. `suffix` keeps the labels of copies apart."""

    generator: Generator
    function: Function
    mode: Mode = Mode.SERIAL
    maker: Procedure | None = None
    root: Statement | None = None
    bindings: Mapping[Variable, Binding] = field(default_factory=dict)
    suffix: str = ""

    @property
    def procedure(self) -> Procedure:
        assert self.maker is not None
        return self.maker

    @property
    def reach(self) -> Reach:
        return self.generator.reach

    def fresh(self, name: str) -> str:
        return self.function.unit.names.fresh(name.removesuffix(RENAMED))

    def at(self, token: Token) -> str:
        return self.function.unit.weaver.at(token)

    def bound(self, bindings: Mapping[Variable, Binding]) -> Scope:
        return replace(self, bindings={**self.bindings, **bindings})

    def serial(self) -> Scope:
        return replace(self, mode=Mode.SERIAL, suffix=f"_{self.fresh('serial')}")

    def text(self, variable: Variable) -> str:
        return self.bindings[variable].text if variable in self.bindings else variable.name

    def is_shared(self, variable: Variable) -> bool:
        return self.bindings[variable].is_shared if variable in self.bindings else not variable.is_automatic

    def type_of(self, variable: Variable) -> Spelling:
        return variable.spelling.sized(variable.spelling.lengths(self.text(variable)))

    def word(self, token: Token) -> str:
        function, text = self.function, None
        if (variable := function.variables.of.get(token)) and variable in self.bindings:
            text = self.bindings[variable].text
        elif self.suffix and token in function.labels:
            text = token.text + self.suffix
        elif token.text in FUNCTION_NAMES:
            text = f'"{function.name}"'
        return function.unit.weaver.word(token, text)

    def spell(self, tokens: Run) -> str:
        return " " + "".join(map(self.word, tokens))

    def value(self, construct: Construct, clause: str, default: str) -> str:
        run = construct.value(clause)
        return f"({self.spell(run)})" if run else default

    def statement(self, statement: Statement) -> str:
        return self.generator.statement(self, statement)

    def within(self, construct: Construct) -> str:
        """What a construct governs."""
        return (
            self.generator.construct(self, construct.inner)
            if construct.inner
            else self.statement(construct.body)
        )

    def is_asked(self, construct: Construct) -> bool:
        return self.reach.is_asked(self.function, construct.body.tokens)
