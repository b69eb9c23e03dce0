"""Everything that nodes and the head say to each other. docs/protocol.md tells the story.

A *station* is a node's part in one job, and a *member* is one of its machines: station s has the members 2s
(its CPU) and 2s + 1 (its FPGA). The head is station 0. A *home* names a guest: its member, times 2**32, plus
a serial number.
"""

from dataclasses import dataclass, field

from demac_host.diagnosis import Group
from demac_host.guests import Bytes
from demac_runtime.provision import Provision
from demac_runtime.results import AcceleratorStats

HEAD = 0
HOST, CORES = "host", "cores"

LATER = {"later": True}
"""Marks a record's last fields, which an earlier release does not send."""

Handle = tuple[int, int]
"""A slot that is valid anywhere: its home, and its address there."""


def station_of(member: int) -> int:
    return member >> 1


def member_at(station: int, side: str) -> int:
    return 2 * station + (side == CORES)


def member_of(home: int) -> int:
    return home >> 32


@dataclass(frozen=True)
class Blob:
    """A section's elements. One with a `digest` travels without its `data`, which is sent on request."""

    digest: str
    data: Bytes | None


@dataclass(frozen=True)
class Parcel:
    """`count` invokes of a procedure, as the machine that `layout` describes had them.

    `extents` has nine 64-bit integers for each section: the invoke, the parameter, the access (0 in, 1 out,
    2 inout), first, length, rows, stride, the blob or -1, and the sender's pointer or 0. A slot is stored as
    its place in `slots`, plus 1.
    """

    procedure: str
    layout: str
    count: int
    frames: Bytes
    extents: Bytes
    blobs: tuple[Blob, ...]
    slots: tuple[Handle, ...] = ()


@dataclass(frozen=True)
class Results:
    """The elements of each section of a parcel that is not `in`."""

    layout: str
    pieces: tuple[Bytes, ...]
    slots: tuple[Handle, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What some work adds to its run: invokes by station, firings, and text with when it was printed.

    Only the entry's has `cycles`, and only from a machine that counts them.
    """

    tps: tuple[tuple[int, int], ...] = ()
    codelets: int = 0
    printed: tuple[tuple[int, Bytes], ...] = ()
    cycles: int = 0
    accelerators: tuple[AcceleratorStats, ...] = field(default=(), metadata=LATER)


# Between members.


@dataclass(frozen=True)
class Steal:
    most: int


@dataclass(frozen=True)
class Nothing:
    """The victim has nothing to give."""


@dataclass(frozen=True)
class Plenty:
    """Tells a thief that was lately turned away that the victim has had work since."""


@dataclass(frozen=True)
class Lend:
    """The lender keeps the parcel until it has the results. `asked` says that this answers a `Steal`."""

    loan: int
    parcel: Parcel
    asked: bool


@dataclass(frozen=True)
class Want:
    loan: int
    digests: tuple[str, ...]


@dataclass(frozen=True)
class Have:
    digest: str
    data: Bytes


@dataclass(frozen=True)
class Refuse:
    """The holder has no room for the parcel."""

    loan: int
    why: str


@dataclass(frozen=True)
class Return:
    loan: int
    results: Results
    tally: Tally


@dataclass(frozen=True)
class Cancel:
    loan: int


@dataclass(frozen=True)
class Change:
    """A signal, or with `expects` an EXPECT of `count`."""

    slot: int
    expects: bool = False
    count: int = 0


@dataclass(frozen=True)
class Data:
    """What the program's `SEND` number `site` stores."""

    address: int
    site: int
    layout: str
    elements: Bytes
    slots: tuple[Handle, ...] = ()


@dataclass(frozen=True)
class Post:
    home: int
    acts: tuple[Change | Data, ...]


@dataclass(frozen=True)
class Sync:
    """Asks for a `Synced`, which shows that all earlier posts have been carried out."""


@dataclass(frozen=True)
class Synced:
    pass


# Between the head and a member, or a station.


@dataclass(frozen=True)
class Member:
    """`node` is what `codir_node` gives. One that `joined` later gets no pinned invokes from others."""

    id: int
    name: str
    node: int
    steals: bool = True
    joined: bool = False

    @property
    def side(self) -> str:
        return CORES if self.id & 1 else HOST


@dataclass(frozen=True)
class Open:
    """Each of the station's members, with its image as JSON."""

    nodes: int
    members: tuple[tuple[Member, str], ...]
    is_traced: bool = False


@dataclass(frozen=True)
class Keep:
    """The whole run should take this member alone so long at most, and its sections have `size` bytes.

    It follows `Open`, and goes only to a node that `takes_forecasts`.
    """

    nanoseconds: int
    size: int


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Roster:
    """Every member that the job has had, the stations' addresses, and the stations that are lost."""

    members: tuple[Member, ...]
    addresses: tuple[tuple[int, str], ...]
    lost: tuple[int, ...]


@dataclass(frozen=True)
class Fail:
    """`kind` is that of the error."""

    kind: str
    message: str


@dataclass(frozen=True)
class Count:
    """The tally of work that has no results left to go with."""

    tally: Tally


@dataclass(frozen=True)
class Stuck:
    """Something here waits for what may never come, so the head should look out for a deadlock."""


@dataclass(frozen=True)
class Probe:
    """With `flush`, a guest that has given `done` returns though its own loans are out."""

    wave: int
    flush: bool


@dataclass(frozen=True)
class Pulse:
    """Counts the `Work` to and from the members that remain when so many stations are `lost`."""

    wave: int
    idle: bool
    sent: int
    received: int
    lost: int


@dataclass(frozen=True)
class Unreachable:
    station: int


@dataclass(frozen=True)
class Close:
    """`wanted` is what any guests that remain should tell: `tallies`, `waiting`, `running` or nothing."""

    wanted: str


@dataclass(frozen=True)
class Closed:
    """`traces` has each guest's member and records. `build_id` is the FPGA machine's, as the job had it."""

    tally: Tally = Tally()
    running: tuple[str, ...] = ()
    waiting: tuple[Group, ...] = ()
    bytes_sent: int = 0
    traces: tuple[tuple[int, Bytes], ...] = ()
    build_id: str = field(default="", metadata=LATER)


# Outside any job.


@dataclass(frozen=True)
class Hello:
    pass


@dataclass(frozen=True)
class Equipment:
    """A node's machine. One that is not `listed` is the CPU beside an FPGA, for `on(host)` alone."""

    side: str
    target: str
    architecture: str
    cores: int
    listed: bool = True
    build_id: str = ""
    provision: Provision = field(default_factory=Provision, metadata=LATER)


@dataclass(frozen=True)
class About:
    """`clock` is the node's monotonic time in nanoseconds. The counts are since it started."""

    name: str
    pid: int
    version: str
    machines: tuple[Equipment, ...]
    clock: int
    seconds_up: int
    jobs: int
    jobs_ended: int
    refused: int
    takes_forecasts: bool = field(default=False, metadata=LATER)


@dataclass(frozen=True)
class Stop:
    """Ends the node."""


@dataclass(frozen=True)
class Refusal:
    """Answers a frame that makes no sense."""

    why: str


Work = Lend | Want | Have | Refuse | Return | Cancel | Post | Sync | Synced | Count
"""The messages that can set an idle member going, or that its run must wait for."""

Message = (
    Work
    | Steal
    | Nothing
    | Plenty
    | Open
    | Keep
    | Ready
    | Roster
    | Fail
    | Stuck
    | Probe
    | Pulse
    | Unreachable
    | Close
    | Closed
    | Hello
    | About
    | Stop
    | Refusal
)


@dataclass(frozen=True)
class Envelope:
    """`clock` is the sending station's Lamport clock, by which the head puts printed text in causal order."""

    sender: int
    to: int
    message: Message
    clock: int = 0
