"""A procedure in the making: its parameters, and how it forks, waits and returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..diagnostics import c_string
from ..frontend.spelling import POINTER, Spelling
from ..frontend.weaving import directive
from ..libclang import Type, TypeKind
from .children import Children
from .leniency import RENAMED

RESULT, THREAD, FAMILY = "codir_result", "codir_me", "codir_kin"
_LABELS = {RESULT: "return", THREAD: "<thread>", FAMILY: "<tasks>"}
_OWN_THREAD, _OWN_FAMILY, _MADE = "codir_own_thread", "codir_own_kin", "codir_made"


@dataclass(frozen=True)
class Parameter:
    """`argument` is its value at the place that the procedure was made from."""

    name: str
    declaration: str
    argument: str = ""


@dataclass
class Procedure:
    """`at` marks its place. `thread` and `family` are C for pointers to those, if it has them."""

    name: str
    identity: str
    origin: str
    at: str
    is_static: bool = True
    parameters: list[Parameter] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)
    children: Children | None = None
    thread: str = ""
    family: str = ""
    is_main: bool = False
    is_task: bool = False

    def add(self, spelling: Spelling | str, name: str, argument: str = "") -> None:
        declaration = spelling.declare(name) if isinstance(spelling, Spelling) else f"{spelling} {name}"
        self.parameters.append(Parameter(name, declaration, argument))

    @property
    def arguments(self) -> list[str]:
        return [parameter.argument for parameter in self.parameters]

    def stay(self, reason: str) -> None:
        if not any(clause.startswith("stays") for clause in self.clauses):
            self.clauses.append(f"stays({c_string(reason)})")

    def borrow_thread(self) -> None:
        """It runs as the thread of a caller, which waits meanwhile."""
        self.add("codir_omp_thread *", THREAD)
        self._run_as(THREAD)

    def own_thread(self, team: str, number: str, is_final: str = "0") -> None:
        self.opening.append(
            f"codir_omp_thread {_OWN_THREAD} = codir_omp_new_thread({team}, {number}, {is_final});"
        )
        self._run_as(f"(&{_OWN_THREAD})")

    def _run_as(self, thread: str) -> None:
        self.thread = thread
        self.opening.append(f"codir_omp_enter({thread});")
        self.stay("it needs the threads of a team")

    def borrow_family(self) -> None:
        self.add("codir_omp_family *", FAMILY)
        self.family = FAMILY
        self.stay("its tasks are its caller's")

    def own_family(self) -> None:
        self.family = f"(&{_OWN_FAMILY})"
        self.opening.append(
            f"codir_omp_family {_OWN_FAMILY};"
            f"codir_omp_open_family({self.family}, codir_relay, &codir_relay_to);"
        )

    def wait(self) -> str:
        """For what it has forked."""
        if not self.thread:
            return "codir_wait();"
        return f"codir_omp_leave({self.thread}); codir_wait(); codir_omp_enter({self.thread});"

    def spawn(self, name: str, arguments: Iterable[str]) -> str:
        """Makes a child."""
        if not self.family:
            return fork(name, arguments)
        slot = f"{self.family}->children"
        return f"EXPECT(({slot}), (1)); {name}({', '.join([*arguments, slot])});"

    def throttle(self) -> str:
        """Follows a `spawn` that may be one of very many."""
        count = f"{self.family}->count" if self.family else _MADE
        if not self.family and f"int {_MADE} = 0;" not in self.opening:
            self.opening.append(f"int {_MADE} = 0;")
        return f"if (++{count} >= CODIR_OMP_MOST_TASKS) {{ {count} = 0; {self.await_children()} }}"

    def await_children(self) -> str:
        if not self.family:
            return self.wait()
        family = self.family
        return (
            f"codir_omp_await_family({family}, codir_join); {self.wait()} codir_omp_forget_family({family});"
        )

    @property
    def ending(self) -> str:
        """What comes before it returns."""
        waits = (self.family or self.closing) and self.family != FAMILY
        leaves = f"codir_omp_leave({self.thread});" if self.thread else ""
        return f"{self.await_children() if waits else ''}{' '.join(self.closing)}{leaves}"

    @property
    def header(self) -> str:
        declarations = [*(parameter.declaration for parameter in self.parameters), "codir_slot done"]
        return f"{self.at}{'static ' * self.is_static}void {self.name}({', '.join(declarations)})"

    def define(self, body: str) -> str:
        about = f"id({self.identity}) origin({c_string(self.origin + ' task' * self.is_task)})"
        labels = {p.name: _label(p.name) for p in self.parameters if _label(p.name) != p.name}
        clauses = [*self.clauses, *(f"label({name}, {c_string(text)})" for name, text in labels.items())]
        pragma = directive(f"#pragma codir tp waits {about} {' '.join(clauses)}")
        return f"{self.at}{pragma} {self.header} {{ {' '.join(self.opening)} {body} {self.ending} }}"


def _label(name: str) -> str:
    """What users see. The parameters that they did not write are in brackets."""
    if name.startswith("codir_"):
        return _LABELS.get(name, f"<{name.removeprefix('codir_')}>")
    return name.removesuffix(RENAMED)


def store_result(value: str, result: Type) -> str:
    """A struct may have const members, so it is copied."""
    if result.get_canonical().kind != TypeKind.RECORD:
        return f"*{RESULT} = ({value});"
    copy = f"__builtin_memcpy((void *){RESULT}, &codir_value, sizeof codir_value);"
    return f"{{ __auto_type codir_value = ({value}); {copy} }}"


def fork(name: str, arguments: Iterable[str]) -> str:
    return f"{name}({', '.join([*arguments, 'codir_join'])});"


def flat(pointer: Spelling) -> Spelling:
    """A pointer to arrays as one to their elements, which is how procedures take it."""
    layers = pointer.layers[1:]
    while layers and layers[0] != POINTER:
        layers = layers[1:]
    inner = Spelling(pointer.base, layers)
    return (Spelling("void") if inner.is_variable else inner).pointer
