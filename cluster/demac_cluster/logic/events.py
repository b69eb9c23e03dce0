"""What a node manager is told, and what it asks for."""

from dataclasses import dataclass

from demac_runtime.image import Procedure

from ..messages import Envelope, Parcel, Post, Results, Tally

Key = tuple[int, int]
"""A borrowed parcel: its lender, and the lender's number for the loan."""


@dataclass(frozen=True)
class Tick:
    """The manager's `deadline` has come."""


@dataclass(frozen=True)
class Spare:
    """Guests are at work, and yet cores are idle."""


@dataclass(frozen=True)
class Took:
    """Answers a `Take`. A loan's number is chosen by whoever packs its parcel."""

    thief: int
    home: int = 0
    loan: int = 0
    parcel: Parcel | None = None


@dataclass(frozen=True)
class Placed:
    """A guest has invoked what belongs on another machine. `node` is None if it has no such clause."""

    home: int
    loan: int
    parcel: Parcel
    node: int | None


@dataclass(frozen=True)
class Posted:
    post: Post


@dataclass(frozen=True)
class Quiet:
    """Nothing of a guest is enabled or running. `done` says that a sealed one's invokes have all given it."""

    home: int
    done: bool


@dataclass(frozen=True)
class Answered:
    """A parcel in a guest that is not sealed has given `done`."""

    home: int
    key: Key
    results: Results
    tally: Tally


@dataclass(frozen=True)
class Finished:
    """Answers a `Finish`. A guest has not `ended` if it has instances that other nodes may still signal."""

    home: int
    results: Results | None
    tally: Tally
    ended: bool


@dataclass(frozen=True)
class Refused:
    """There is no room for a sealed guest's parcel, at its `Admit` or later."""

    home: int
    key: Key
    why: str


Event = Envelope | Tick | Spare | Took | Placed | Posted | Quiet | Answered | Finished | Refused


@dataclass(frozen=True)
class Take:
    """Take invokes of these procedures from the first of these guests that has any."""

    thief: int
    homes: tuple[int, ...]
    procedures: tuple[Procedure, ...]
    most: int


@dataclass(frozen=True)
class Admit:
    """Start a parcel in a guest, which may be new. A `sealed` one never holds another."""

    home: int
    key: Key
    parcel: Parcel
    sealed: bool


@dataclass(frozen=True)
class Settle:
    """Store a loan's results, and signal its invokes' `done`."""

    home: int
    loan: int
    results: Results
    tally: Tally


@dataclass(frozen=True)
class Apply:
    post: Post


@dataclass(frozen=True)
class Finish:
    """Read a quiet guest's results if it is sealed, and end it if it `may_end`."""

    home: int
    may_end: bool


@dataclass(frozen=True)
class Drop:
    """Cancel a guest that nobody waits for any more."""

    home: int


Instruction = Envelope | Take | Admit | Settle | Apply | Finish | Drop
"""An envelope is to be sent."""
