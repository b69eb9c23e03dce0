"""What an expression is while compiling: a structure known now, whose leaves are C expressions.

A leaf's C has no side effect but a fault, binds as tightly as a cast, and means the same whenever it is
evaluated. A leaf with no C is a *blank*, and a value with blanks is a *shape*: see shapes.py.
"""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from .numeric import F32, F64, I32, I64, INT, LENGTHS, PYTHON_TYPES, TRUTH, TYPES, Span, Type, holding
from .source import Definition, Refusal

if TYPE_CHECKING:
    from collections.abc import Callable

HERE = "CODIR_PY_HERE"


@dataclass(frozen=True)
class Scalar:
    """A number of one `type`, whose `code` has the C type `held`. That holds it exactly, and may be wider.

    `span` bounds an integer. If `code` checks a Python int for overflow, `low_bits` gives its last 64 bits
    without the check, which is all that a mask needs.
    """

    type: Type
    code: str
    held: Type
    span: Span
    constant: Any = field(default=None, compare=False)
    low_bits: str = field(default="", compare=False)

    def c(self, wanted: Type) -> str:
        """The number as a C cast would give it. A float must not need truncating."""
        if self.constant is not None:
            return literal(self.constant, wanted)
        if self.type is INT and wanted is F32 and not self.span <= F64.span:  # NumPy rounds twice
            return f"(float)(double){self.code}"
        if (
            self.held.is_float
            and not self.type.is_float
            and wanted.is_integer
            and not self.span <= wanted.span
        ):
            return f"({wanted.c})(int64_t){self.code}"
        return self.code if self.held is wanted.strong else f"({wanted.c}){self.code}"

    def fits(self, other: Type) -> bool:
        """Whether `other` holds this number exactly."""
        if not self.type.is_float:
            return self.span <= other.span
        if self.constant is not None and other is F32:
            return rounded(self.constant, F32) == self.constant
        return other.is_float and min(self.type.bits, self.held.bits) <= other.bits


@dataclass(frozen=True)
class Mixed:
    """A number whose type depends on the path taken, such as `total = 0` after `total += x` may have run.

    `tag` is the `tag_of` the present option. Options share a C variable where it holds them all, and then an
    operation that treats them alike never reads the tag.
    """

    tag: str
    options: tuple[Scalar, ...]


class Guard(IntEnum):
    """What must stay within an array in every mode, because it is part of an output whose size is a guess."""

    NOTHING = 0
    INDICES = 1
    SLICES_TOO = 2


@dataclass(frozen=True)
class Pointer:
    """`owners` names the function's allocations and parameters that it may point into.

    It is `shared` if procedures that run at the same time may each write some of the same view.
    """

    code: str
    target: str
    writable: bool
    owners: frozenset[str] = frozenset()
    shared: bool = False
    guard: Guard = Guard.NOTHING

    @property
    def c(self) -> str:
        return f"{'const ' * (not self.writable)}{self.target} *"


@dataclass(frozen=True)
class Array:
    """A view of one or two dimensions. Strides count elements."""

    element: Type
    pointer: Pointer
    shape: tuple[Scalar, ...]
    strides: tuple[Scalar, ...]

    @property
    def is_contiguous(self) -> bool:
        return self.strides[-1].constant == 1 and all(self.strides[0].code == n.code for n in self.shape[1:])


@dataclass(eq=False)
class Holder:
    """What has been learnt of the lists that one place makes, or of a variable that codelets assign.

    `item` is the shape of all that is ever put there. If it has `changed`, the program is translated again.
    """

    number: int
    item: Value | None = None
    changed: bool = False
    merged: Holder | None = None

    @property
    def root(self) -> Holder:
        return self.merged.root if self.merged else self


@dataclass(frozen=True)
class List:
    """A pointer to a `codir_py_list`, which was made inside `depth` loops."""

    holder: Holder
    pointer: Pointer
    depth: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Tuple:
    """A tuple, or a list that nothing can change."""

    items: tuple[Value, ...]
    is_list: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Range:
    start: Scalar
    stop: Scalar
    step: Scalar


@dataclass(frozen=True)
class Pending:
    """A call of a procedure that has not been awaited, or with no `callee` a `gather` of such calls."""

    callee: Definition | None
    arguments: tuple[Value, ...]
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slot:
    """A sync slot, or all those of an `each` if it is a `family`."""

    code: str
    family: bool = False


@dataclass(frozen=True)
class Maybe:
    """A variable that only some paths have assigned anything but None."""

    bound: Scalar
    value: Value


@dataclass(frozen=True)
class Clash:
    """A variable that paths have left with values of different kinds. Only using it is an error."""

    why: str = field(compare=False)


@dataclass(frozen=True)
class Cell:
    """A variable in an explicit procedure's frame, which its codelets assign."""

    holder: Holder
    shape: Value
    codes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Static:
    """An object that exists only while compiling: None, a function, a module, a type or a string."""

    subject: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self.subject is other.subject

    def __hash__(self) -> int:
        return id(self.subject)


@dataclass(frozen=True)
class Sequence:
    """What a loop goes through. `item` is given each position below `length`, and reads what this `holds`.

    The length of one that `may_grow` is asked again for each turn.
    """

    length: Callable[[], Scalar]
    item: Callable[[Scalar], Value]
    holds: tuple[Value, ...] = ()
    may_grow: bool = False


@dataclass(frozen=True)
class Generator:
    """A generator expression. `first` is the value of its first iterable, which Python evaluates at once."""

    node: ast.GeneratorExp | ast.ListComp
    first: Value


Number = Scalar | Mixed
Collection = Array | List | Tuple | Range | Sequence | Generator
Value = Number | Collection | Pointer | Pending | Slot | Maybe | Clash | Cell | Static
NONE = Static(None)


def scalar(of: Type, code: str, span: Span | None = None, held: Type | None = None) -> Scalar:
    return Scalar(of, code, held or of.strong, span or of.span)


def integer(code: str, span: Span = LENGTHS) -> Scalar:
    """A Python int, in the cheapest C type for its span."""
    return Scalar(INT, code, holding(span) or I64, span)


def constant(number: Any, of: Type | None = None) -> Scalar:
    of = of or PYTHON_TYPES[type(number)]
    span = of.span if of.is_float else Span(int(number), int(number))
    held = (holding(span) or I64) if of is INT else of.strong
    return Scalar(of, literal(number, held), held, span, number)


def literal(number: Any, of: Type) -> str:
    if of.is_float:
        real = rounded(number, of)
        if math.isfinite(real):
            text = repr(real) + "f" * (of.bits == 32)
        else:
            text = f"{'-' * (real < 0)}({of.c}){'NAN' if math.isnan(real) else 'INFINITY'}"
    elif of.kind == "b":
        text = str(int(bool(number)))
    else:
        whole = (int(number) - of.span.low) % 2**of.bits + of.span.low
        suffix = "u" * (of.kind == "u" and of.bits >= 32) + "ll" * (of.bits == 64)
        is_least = whole < 0 and whole == of.span.low
        text = f"{whole + 1}{suffix} - 1" if is_least else f"{whole}{suffix}"
    return f"({text})" if text.startswith("-") else text


def rounded(number: Any, to: Type) -> float:
    try:
        with np.errstate(over="ignore"):
            return float(to.dtype.type(float(number)))
    except OverflowError:
        raise Refusal("this integer is too large for a float") from None


def tag_of(option: Scalar) -> int:
    """What tells the options of a `Mixed` apart. An int that may pass 63 bits is not held as others are."""
    return len(TYPES) if option.type is INT and option.span.high > I64.span.high else TYPES.index(option.type)


def options(value: Number) -> tuple[Scalar, ...]:
    return value.options if isinstance(value, Mixed) else (value,)


def describe(value: Value) -> str:
    """A value as a message names it."""
    match value:
        case Scalar() | Mixed():
            return " or ".join(f"`{option.type}`" for option in options(value))
        case Array():
            return f"a {len(value.shape)}-D array of `{value.element}`"
        case Tuple():
            return f"a {'list' if value.is_list else 'tuple'} of {len(value.items)}"
        case Pending(callee=callee):
            return f"a call of `{callee.name if callee else 'gather'}` that has not been awaited"
        case Static(subject=None):
            return "`None`"
        case Static(subject=str()):
            return "a string"
        case Static(subject=Definition(name=name)):
            return f"`{name}`"
        case Static(subject=subject) if hasattr(subject, "__name__"):
            return f"`{subject.__name__}`"
        case Static(subject=subject):
            return f"a `{type(subject).__name__}`"
    return "an iterator" if isinstance(value, Sequence) else f"a {type(value).__name__.lower()}"


def as_number(value: Value) -> Number:
    if not isinstance(value, Number):
        hint = "; strings can only be printed, and f-strings format them" * (describe(value) == "a string")
        raise Refusal(f"a number is needed here, not {describe(value)}{hint}")
    return value


ZERO, ONE, TRUE, FALSE = constant(0), constant(1), constant(True, TRUTH), constant(False, TRUTH)
STRIDES = I32.span
