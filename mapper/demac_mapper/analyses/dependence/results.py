"""What the dependence analysis finds."""

from __future__ import annotations

from dataclasses import dataclass

from demac_runtime.errors import Location

from ...plain.tree import Expression, Variable


@dataclass(frozen=True)
class Dependence:
    """`kind` is `flow`, `anti` or `output`, and `distance` is in iterations, if it is always the same."""

    variable: str
    kind: str
    source: Location
    sink: Location
    distance: int | None = None


@dataclass(frozen=True)
class Reduction:
    """A capture, or with `is_array` all that it points to, which the loop only accumulates in.

    `operator` is `+` (subtraction too), `*`, `&`, `|`, `^`, `&&`, `||`, `fmin` or `fmax`, or else `<` or `>`
    for `if (x OPERATOR variable) variable = x`. The `companions` are scalars that are assigned with it there,
    and nowhere else, such as the index of a minimum. It is `exact` if consecutive ranges of iterations,
    combined in order, give the same bits.
    """

    variable: Variable
    operator: str
    exact: bool
    is_array: bool = False
    companions: tuple[Variable, ...] = ()


@dataclass(frozen=True)
class Private:
    """A capture, or with `is_array` all that it points to, of which an iteration reads only its own writes.

    With `last` its final value may be read, and the last iteration writes all of it that any other does.
    """

    variable: Variable
    last: bool
    is_array: bool = False


@dataclass(frozen=True)
class Verdict:
    """Whether a loop's iterations can run at once. `reason` is a phrase for the user, either way.

    `parallel` has been proved. A `conditional` loop is parallel whenever the memory of each pair in `apart`
    does not overlap and all that it `requires` of the captures is true. Either kind is `counted`, has no
    `break` or `return` and a bound that stays the same, and every capture that it assigns is the counter or
    in `reductions` or `privates`. A pointer to pointers is paired with itself when its rows must be apart.
    """

    parallel: bool
    reason: str
    conditional: bool = False
    apart: tuple[tuple[Variable, Variable], ...] = ()
    requires: tuple[Expression, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    privates: tuple[Private, ...] = ()

    def __bool__(self) -> bool:
        return self.parallel


@dataclass(frozen=True)
class Extent:
    """`length` elements from `first`, as pure `int` or `int64_t` expressions over the captures' first values.

    They read no memory and cannot trap. The length may be negative when nothing is touched.
    """

    first: Expression
    length: Expression


@dataclass(frozen=True)
class Section:
    """What a region touches through a pointer or an array, counted in what that points to, such as rows.

    `access` is `in`, `inout`, or `out` if the region surely writes every byte of the extent, and first.
    `extent` is None if it cannot be worked out, and `why` then says so. For a pointer to pointers, `extent`
    is of the table, `access` is of the rows, and `within` is the extent in each row.
    """

    access: str
    extent: Extent | None
    within: Extent | None = None
    why: str = ""
    certain: bool = True
    """False if data decides whether the ends of the extent are touched, so that the object may be shorter."""
    requires: tuple[Expression, ...] = ()
    """Conditions on the captures without which a subscript or a bound wraps around, and leaves the extent."""
