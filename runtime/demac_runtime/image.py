"""`Image`: a program compiled for one architecture, with all that a machine needs to run and explain it."""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import json
import platform
import sys
from bisect import bisect_right
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from .accelerators import Accelerator, Footprint, LoopReport
from .bounds import Expression
from .errors import ArgumentError, Location, RequestError, ToolError, listing, suggest
from .types import Array, Field, Opaque, Scalar, Struct, ValueType

FORMAT_VERSION = 1

TALLIES = "codir_tallies"
"""The output of a mapped program's `main` that holds each kernel's calls and nanoseconds."""


class Architecture(Enum):
    """What a machine's compute units execute. The FPGA's cores have six variants."""

    X86_64 = "x86_64"
    AARCH64 = "aarch64"
    ARMV7 = "armv7"
    RV32IM = "rv32im"
    RV32IM_ZFINX = "rv32im_zfinx"
    RV32IM_SOFTWARE = "rv32im-software"
    RV32IM_ZFINX_SOFTWARE = "rv32im_zfinx-software"
    RV32IM_LINKED = "rv32im-linked"
    RV32IM_ZFINX_LINKED = "rv32im_zfinx-linked"

    @staticmethod
    def host() -> Architecture:
        """This computer's architecture. A 64-bit kernel may run a 32-bit system, so Python's width counts."""
        name, bits = platform.machine(), 64 if sys.maxsize > 1 << 32 else 32
        if sys.platform == "linux":
            if bits == 64 and name in ("x86_64", "aarch64"):
                return Architecture(name)
            if bits == 32 and name in ("armv7l", "armv8l", "aarch64"):
                return Architecture.ARMV7
        raise ToolError(
            f"demac runs on x86-64, AArch64 and ARMv7 Linux, not on {name} {sys.platform} "
            f"with a {bits}-bit Python"
        )

    @staticmethod
    def cpu(emulate: str | None) -> Architecture:
        """That of a `cpu` target with this value of `emulate`."""
        return Architecture(emulate) if emulate else Architecture.host()

    @staticmethod
    def fpga(*, floating: bool, scheduled: bool, linked: bool = False) -> Architecture:
        """That of cores with or without floating point, scheduling hardware, and other boards."""
        return Architecture(
            "rv32im" + "_zfinx" * floating + "-software" * (not scheduled) + "-linked" * linked
        )

    @property
    def is_fpga(self) -> bool:
        return self.value.startswith("rv32")

    @property
    def has_zfinx(self) -> bool:
        return "_zfinx" in self.value

    @property
    def schedules_in_firmware(self) -> bool:
        return self.value.endswith("-software")

    @property
    def is_linked(self) -> bool:
        return self.value.endswith("-linked")

    @property
    def pointer_size(self) -> int:
        return 4 if self.is_fpga or self is Architecture.ARMV7 else 8


class Access(Enum):
    """What a procedure does with a section."""

    IN = "in"
    OUT = "out"
    INOUT = "inout"


@dataclass(frozen=True)
class Section:
    """`rows` runs of `length` elements, `stride` apart, from element `first`. `text` is as it was written.

    A bare pointer is one element and has no bounds. A plain section has no `rows` and `stride`.
    """

    access: Access
    text: str
    first: Expression | None = None
    length: Expression | None = None
    rows: Expression | None = None
    stride: Expression | None = None


@dataclass(frozen=True)
class Parameter:
    """A parameter, `offset` bytes into the frame. For a pointer, `type` is the element's (`void` is `u1`).

    An entry's array has each of its `shapes`, where a name is a parameter that gets its value from the array.
    One of `words` is given as a list of strings.
    """

    name: str
    offset: int
    type: ValueType
    pointer: bool = False
    const: bool = False
    sections: tuple[Section, ...] = ()
    shapes: tuple[tuple[int | str, ...], ...] = ()
    words: bool = False


@dataclass(frozen=True)
class Codelet:
    """A codelet, and where a frame keeps its slot.

    `task` indexes `codir_tasks`; it is None for a codelet that only ever fires as part of the start task.
    `offset` locates a `codir_counter`, or a `codir_family` if `indexed`; it is None if there is no slot.
    `count` is how many signals each firing takes, if that is a constant and no `EXPECT` can change it.
    One that is `fused_into` another has no slot, and waits whenever that one does.
    """

    name: str
    location: Location
    task: int | None
    offset: int | None
    indexed: bool = False
    count: int | None = None
    fused_into: str | None = None


Place = tuple[str, str]
"""A procedure's name, and that of one of its codelets, or `done`, or nothing for its start."""

Link = tuple[Place, Place, str]
"""From where to where, and how: `signal`, `invoke`, `done` (a callee's) or `value` (a slot is passed on)."""


@dataclass(frozen=True)
class Procedure:
    """A threaded procedure.

    `task` indexes its start task in `codir_tasks`, and `inlined` names the codelet that fires in that task.
    `parameters` leaves out `done`. A frame's first `arguments_end` bytes hold `done` and every parameter.
    `uses_globals` says that it, or something it calls or invokes, reaches a mutable global.
    `invokes` names the procedures that it invokes, and `links` are its edges of the codelet graph.
    `side` (`host` or `cores`) and `node` say where it runs, if it says so and is self-contained.
    `has_atomics` says that the elements of a section have, or that atomics may be used on them.
    `origin` has the words of the OpenMP directive that it was made from, or `call`, `entry` or `main`.
    `stays` says why it is not self-contained. `accelerated` says that it is `on(accelerator)`.
    """

    name: str
    function: str
    location: Location
    task: int
    inlined: str | None
    parameters: tuple[Parameter, ...]
    done_offset: int
    arguments_end: int
    frame_size: int
    codelets: tuple[Codelet, ...]
    movable: bool
    uses_globals: bool
    invokes: tuple[str, ...]
    links: tuple[Link, ...] = ()
    side: str | None = None
    node: Expression | None = None
    has_atomics: bool = False
    origin: str | None = None
    stays: str | None = None
    accelerated: bool = False

    @property
    def stealable(self) -> bool:
        """A thief works on copies of the sections, so their bounds must be known, and none be shared."""
        bounds = [(s.first, s.length, s.rows, s.stride) for p in self.parameters for s in p.sections]
        is_known = all(bound is None or bound.is_known for each in bounds for bound in each)
        return self.movable and self.node is None and is_known and not self.has_atomics


@dataclass(frozen=True)
class Image:
    """A compiled program.

    For a CPU, `code` is an executable. For the FPGA's cores it is the start of global memory; there
    `symbols` gives the addresses that the driver needs, `tasks` the contents of `codir_tasks`, and `lines`
    maps each address, up to the next one listed, to a place in the source. An image that is built to `watch`
    its runs, as a target's `check` or `trace` asks, runs only there; one that checks has `lines` too.
    `sent` has the number and the element of each `SEND` that can reach another node.
    `functions` are the ordinary functions that can be entries. An image holds those that it was built for.
    `roots` are those that a user who names no entry may mean.
    `accelerators` are those that were built, in the order of the table `codir_queues`, and `takers` are
    the contents of `codir_takers`. `copies` are the accelerators' for a target that names none, as that key.
    """

    architecture: Architecture
    code: bytes = dataclasses.field(repr=False)
    procedures: tuple[Procedure, ...]
    symbols: tuple[tuple[str, int], ...] = ()
    tasks: tuple[int, ...] = ()
    lines: tuple[tuple[int, Location | None], ...] = dataclasses.field(default=(), repr=False)
    watch: str = ""
    warnings: tuple[str, ...] = ()
    sent: tuple[tuple[int, ValueType], ...] = ()
    functions: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    accelerators: tuple[Accelerator, ...] = ()
    takers: tuple[int, ...] = ()
    copies: str = ""

    @cached_property
    def digest(self) -> str:
        """Names the code and the hardware, so that a machine can tell whether it is loaded."""
        hardware = "".join(accelerator.digest for accelerator in self.accelerators) + self.copies
        return hashlib.sha256(self.code + hardware.encode()).hexdigest()

    def procedure(self, name: str) -> Procedure:
        """The procedure with this `id`, or else with this function name."""
        for attribute in ("name", "function"):
            for procedure in self.procedures:
                if getattr(procedure, attribute) == name:
                    return procedure
        names = [procedure.name for procedure in self.procedures]
        hint = suggest(name, [*names, *self.functions])
        raise ArgumentError(f"there is no threaded procedure `{name}`; there are {listing(names)}.{hint}")

    def task(self, index: int) -> tuple[Procedure, Codelet | None]:
        """The procedure that a task belongs to, and the codelet that it fires, if any."""
        for procedure in self.procedures:
            for codelet in procedure.codelets:
                if index == codelet.task or (index == procedure.task and codelet.name == procedure.inlined):
                    return procedure, codelet
            if index == procedure.task:
                return procedure, None
        raise KeyError(index)

    def line_at(self, address: int) -> Location | None:
        after = bisect_right(self.lines, address, key=lambda line: line[0])
        return self.lines[after - 1][1] if after else None

    def to_json(self) -> str:
        return json.dumps({"format": "demac-image", "version": FORMAT_VERSION, "image": encode(self)})

    @staticmethod
    def from_json(text: str) -> Image:
        try:
            document = json.loads(text)
            if document["version"] != FORMAT_VERSION:
                raise RequestError(
                    f"the image has version {document['version']}, and this demac reads {FORMAT_VERSION}"
                )
            return decode(document["image"])
        except (ValueError, KeyError, TypeError) as error:
            raise RequestError(f"the image is damaged: {error}") from None


_RECORDS = (Image, Procedure, Codelet, Parameter, Section, Expression, Location)
_HARDWARE = (Accelerator, Footprint, LoopReport)
_TYPES = (Scalar, Array, Struct, Field, Opaque)
_CLASSES: dict[str, Any] = {c.__name__: c for c in (*_RECORDS, *_HARDWARE, *_TYPES, Architecture, Access)}


def encode(value: Any) -> Any:
    """An image, or any part of one, as JSON's values."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"is": type(value).__name__, **fields}
    if isinstance(value, Enum):
        return {"is": type(value).__name__, "value": value.value}
    if isinstance(value, bytes):
        return {"is": "bytes", "value": base64.b64encode(value).decode()}
    return [encode(item) for item in value] if isinstance(value, tuple) else value


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(decode(item) for item in value)
    if not isinstance(value, dict):
        return value
    if value["is"] == "bytes":
        return base64.b64decode(value["value"])
    return _CLASSES[value["is"]](**{key: decode(item) for key, item in value.items() if key != "is"})
