"""An accelerator as an image carries it, and the words of a frame that it shares with the machine.

| words of the frame          | hold                                                                  |
|-----------------------------|-----------------------------------------------------------------------|
| 0 and 1                     | the header                                                            |
| `arguments` more            | `done`, the parameters, and the addresses of the globals that it uses |
| the next                    | the code of the task that takes a call back                           |
| 2 + `signals` more          | the results: an OUTCOME, the detail of a fault, and a slot for each   |

A unit that has finished signals the slots that its OUTCOME names, in order, and frees the frame. If the call
has faulted, or one of the slots is not on this machine, it signals none: it stores the results in the frame,
and queues the task that takes the call back, with the frame as its pointer.
"""

from dataclasses import dataclass, field

from .errors import Location
from .fpga.records import Bits

FIRST_ARGUMENT = 2
MAX_ARGUMENTS = 128
MAX_SIGNALS = 16
MAX_UNITS = 16
"""How many accelerators a machine can have, copies included."""

OUTCOME = Bits({"signals": MAX_SIGNALS, "site": 16})
"""`signals` has a bit for each slot to signal. `site` is 0, or numbers the check that failed."""

BAD_ACCESS_SITE = 0xFFFF
"""The machine's own `site`: the detail is an address at which there is no memory, or none to write."""

DEFAULT_MEGAHERTZ = 50


@dataclass(frozen=True)
class Synthesis:
    """How to build a program's accelerators. `megahertz` is the clock to schedule for, on an ECP5.

    A procedure that cannot be built is an error if this is `strict`, and otherwise is left to the cores.
    """

    megahertz: int = DEFAULT_MEGAHERTZ
    strict: bool = True


@dataclass(frozen=True)
class Footprint:
    """An estimate of what some hardware takes of an ECP5."""

    luts: int = 0
    flip_flops: int = 0
    block_rams: int = 0
    multipliers: int = 0


@dataclass(frozen=True)
class LoopReport:
    """One loop, or a nest of `flattened` ones. `trips` and `cycles` are None unless its bounds are static.

    A loop that holds others is not pipelined, and has no `interval`. `cycles` are for one pass through the
    loop. `limit` says what keeps the interval above 1.
    """

    location: Location
    level: int
    trips: int | None
    interval: int | None
    depth: int
    cycles: int | None
    limit: str | None = None
    flattened: tuple[Location, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Accelerator:
    """The hardware for the procedure `name`. `verilog` is the module `module`, and `digest` names it.

    `digest` has 16 hexadecimal digits. `cycles` estimates a call, if its bounds are static. `memories` and
    `operators` describe its parts, a line each. Each call also runs the procedures that are `linked` to it.
    """

    name: str
    digest: str
    verilog: str = field(repr=False)
    arguments: int
    signals: int
    megahertz: int = DEFAULT_MEGAHERTZ
    cycles: int | None = None
    footprint: Footprint = Footprint()
    loops: tuple[LoopReport, ...] = ()
    memories: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        return module_name(self.digest)


def module_name(digest: str) -> str:
    return f"demac_accelerator_{digest}"
