"""Target strings, `KIND[:key=value,...]`, and the keys of each kind."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import keys
from .accelerators import DEFAULT_MEGAHERTZ
from .errors import TargetError, listing, suggest
from .fitting import DEFAULT_COPIES, checked_copies
from .keys import GB, KB, MB, key
from .provision import Provision
from .topology import Cut, Topology, checked_boards

MAX_CORES = 16

_POLICY = keys.choice("auto", "on", "off")
_TOPOLOGY = keys.choice("mesh", "torus")


def _waveform(text: str) -> str:
    if "\0" in text or not text.lower().endswith((".fst", ".vcd")):
        raise ValueError("a path that ends in `.fst` or `.vcd` (in brackets if it has a comma)")
    return text


def _probability(text: str) -> float:
    if (
        not re.fullmatch(r"([0-9]{1,9}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?", text)
        or float(text) > 1
    ):
        raise ValueError("a probability from 0 to 1, such as `1e-5`")
    return float(text)


def _array_of(boards: str, topology: str) -> Topology | None:
    if boards == "1" and topology != "mesh":
        raise TargetError("`topology` is for an array of boards; add `boards`, such as `boards=4x4`")
    return None if boards == "1" else Topology.of(boards, topology)


def _host(text: str) -> str:
    if not re.fullmatch(r"(\w[\w.@+-]*@)?[\w:][\w.:-]*", text):
        raise ValueError("a name or an address, with or without `user@`")
    return text


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _default_memory() -> int:
    """Little enough that an endless recursion ends in a second or so, and before the system has to end it."""
    total = physical_memory()
    with suppress(OSError, ValueError):  # a container's limit, if there is one
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(GB, total // 2 // MB * MB)


@dataclass(frozen=True)
class CpuTarget:
    """Host threads. `memory` is what each run may use for frames, queues, stacks, heap and printed text.

    With `emulate`, they are that architecture's, under QEMU.
    """

    workers: int = key(min(_usable_cpus(), 256), keys.whole(1, 256))
    memory: int = key(_default_memory(), keys.size(16 * MB, 65536 * GB))
    emulate: str | None = key(None, keys.choice("armv7", "aarch64"))
    check: str = key("off", keys.choice("on", "off"))
    seed: int = key(0, keys.whole(0, 10**18 - 1))
    trace: str = key("off", keys.choice("on", "off"))

    def __post_init__(self) -> None:
        if self.seed and self.check == "off":
            raise TargetError("`seed` picks the checking mode's schedule; add `check=on`")
        if self.check == self.trace == "on":
            raise TargetError("a checked run has one worker and its own pace, so it cannot be traced")

    @property
    def watch(self) -> str:
        """What images for this machine must be built to do: `check`, `trace`, or nothing."""
        return "check" if self.check == "on" else "trace" if self.trace == "on" else ""

    def __str__(self) -> str:
        return self._name

    @cached_property
    def _name(self) -> str:
        """Every run gives it, and working it out would be a twentieth of a short one."""
        return keys.text_of("cpu", self, "workers", *["seed"] * (self.check == "on"))


@dataclass(frozen=True)
class SimTarget:
    """The FPGA machine's RTL in Verilator. `queue` is the number of on-chip entries in each TP queue.

    `cache` is the size of each core's data cache. `clock` is the megahertz that accelerators are
    scheduled for. With `boards`, the others describe each one. Their clocks differ by up to `drift`
    millionths either way, and a wire takes `link_delay` nanoseconds.
    """

    cores: int = key(4, keys.whole(1, MAX_CORES))
    scratchpad: int = key(32 * KB, keys.size(4 * KB, 512 * KB, power_of_two=True))
    memory: int = key(64 * MB, keys.size(64 * KB, GB))
    latency: int = key(20, keys.whole(1, 1000))
    cache: int = key(16 * KB, keys.size(128, 64 * KB, power_of_two=True))
    queue: int = key(256, lambda text: int(keys.choice(*(str(1 << bits) for bits in range(1, 10)))(text)))
    fpu: str = key("on", keys.choice("on", "off"))
    scheduler: str = key("hardware", keys.choice("hardware", "software"))
    scheduling: str = key("self", keys.choice("self", "dedicated"))
    waves: str | None = key(None, _waveform)
    trace: str = key("off", keys.choice("on", "off"))
    accelerators: str = key("auto", _POLICY)
    copies: str = key(DEFAULT_COPIES, checked_copies)
    clock: int = key(DEFAULT_MEGAHERTZ, keys.whole(1, 1000))
    boards: str = key("1", checked_boards)
    topology: str = key("mesh", _TOPOLOGY)
    link_errors: float = key(0.0, _probability)
    link_delay: int = key(5, keys.whole(0, 500))
    link_cut: str | None = key(None, lambda text: str(Cut.of(text)))
    drift: int = key(100, keys.whole(0, 50_000))
    seed: int = key(0, keys.whole(0, 10**18 - 1))

    def __post_init__(self) -> None:
        self._check_array()
        if self.accelerators == "on" and (obstacle := self.provision.obstacle):
            raise TargetError(f"a machine with {obstacle} has no accelerators; leave out `accelerators=on`")
        if self.dedicated and self.scheduled:
            raise TargetError(
                "`scheduling=dedicated` is a choice of the software scheduler; add `scheduler=software`"
            )
        if self.dedicated and self.cores == 1:
            raise TargetError(
                "`scheduling=dedicated` keeps a core from running codelets, so `cores` must be 2 or more"
            )
        if self.queue != SimTarget.queue and not self.scheduled:
            raise TargetError(
                "`queue` sizes the hardware scheduler's queues, and `scheduler=software` has none"
            )

    def _check_array(self) -> None:
        if (array := self.array) is None:
            names = ("link_errors", "link_delay", "link_cut", "drift", "seed")
            if given := [name for name in names if getattr(self, name) != getattr(SimTarget, name)]:
                raise TargetError(
                    f"`{given[0]}` is for an array of boards; add `boards`, such as `boards=2x2`"
                )
            return
        if not self.scheduled:
            raise TargetError("`boards` needs the hardware scheduler, which the node manager steals from")
        array.check_boards(self.cores, self.memory)
        if self.link_cut:
            Cut.of(self.link_cut).end(array)

    @property
    def array(self) -> Topology | None:
        return _array_of(self.boards, self.topology)

    @property
    def watch(self) -> str:
        """The hardware scheduler is traced from outside. The software one has to say what it does."""
        return "trace" if self.trace == "on" and not self.scheduled else ""

    @property
    def provision(self) -> Provision:
        if not self.scheduled or self.trace == "on":
            obstacle = "`trace=on`" if self.scheduled else "`scheduler=software`"
            return Provision(self.accelerators, obstacle=obstacle)
        return Provision() if self.accelerators == "off" else Provision(self.accelerators, self.clock, True)

    @property
    def dedicated(self) -> bool:
        return self.scheduling == "dedicated"

    @property
    def floating(self) -> bool:
        return self.fpu == "on"

    @property
    def scheduled(self) -> bool:
        return self.scheduler == "hardware"

    def __str__(self) -> str:
        return keys.text_of("sim", self, "cores")


@dataclass(frozen=True)
class SerialTarget:
    """A board on a serial line. With no `port` it is the only ULX3S. `bundle` is what it must hold.

    With `boards`, it is board 0 of an array.
    """

    port: str | None = key(None, keys.path)
    baud: int | None = key(None, keys.whole(9600, 100_000_000))
    bundle: str | None = key(None, keys.path)
    accelerators: str = key("auto", _POLICY)
    boards: str = key("1", checked_boards)
    topology: str = key("mesh", _TOPOLOGY)

    watch = ""

    def __post_init__(self) -> None:
        _array_of(self.boards, self.topology)

    @property
    def array(self) -> Topology | None:
        return _array_of(self.boards, self.topology)

    def __str__(self) -> str:
        return keys.text_of("serial", self).removesuffix(":")


@dataclass(frozen=True)
class PynqTarget:
    """A Zynq board: this computer, or else `host`. With no `bundle` it has the one that was last loaded."""

    bundle: str | None = key(None, keys.path)
    host: str | None = key(None, _host)
    memory: int = key(64 * MB, keys.size(64 * KB, GB))
    interrupts: str = key("auto", keys.choice("auto", "off"))
    python: str | None = key(None, keys.path)
    ssh_port: int | None = key(None, keys.whole(1, 65535))
    ssh_identity: str | None = key(None, keys.path)
    ssh_config: str | None = key(None, keys.path)
    accelerators: str = key("auto", _POLICY)

    LOGIN = ("host", "python", "ssh_port", "ssh_identity", "ssh_config")
    """These mean what a node's do, in a cluster's file."""

    watch = ""

    def __post_init__(self) -> None:
        if self.host is None and (given := [name for name in self.LOGIN if getattr(self, name)]):
            raise TargetError(f"`{given[0]}` is for a board that is another computer; add `host=USER@BOARD`")

    def __str__(self) -> str:
        return keys.text_of("pynq", self).removesuffix(":")


def node_target(text: str) -> str:
    """The full name of a target that can be a cluster's node."""
    target = parse_target(text)
    if not isinstance(target, CpuTarget | SimTarget | SerialTarget | PynqTarget):
        raise TargetError(f"a node is one machine, such as `cpu` or `sim`, and not `{text}`")
    if isinstance(target, PynqTarget) and target.host:
        raise TargetError("a node's board is its own computer, so `host` is a key of the node, not of `pynq`")
    if isinstance(target, CpuTarget | SimTarget) and target.trace == "on":
        raise TargetError("`trace` is a key of the whole cluster, not of a node")
    if isinstance(target, CpuTarget) and target.check == "on":
        raise TargetError("the checking mode follows one whole program, so it cannot be a cluster's node")
    if isinstance(target, SimTarget) and (target.waves or not target.scheduled):
        raise TargetError("a cluster's node needs the hardware scheduler, and cannot write `waves`")
    return str(target)


def _each(text: str) -> str:
    """A `cpu` that does not give `workers` stays as it is, since its nodes share the cores."""
    name = node_target(text)
    return text.strip() if name.startswith("cpu") and "workers" not in text else name


def shared_target(text: str, neighbours: int) -> str:
    """A node's target, where so many share this computer."""
    target = parse_target(text)
    if isinstance(target, CpuTarget) and "workers" not in text:
        return str(replace(target, workers=max(1, target.workers // neighbours)))
    return str(target)


@dataclass(frozen=True)
class ClusterTarget:
    """Nodes over ZeroMQ: so many on this computer, or those that `demac cluster up` started for a file."""

    nodes: int | None = key(None, keys.whole(1, 256))
    each: str | None = key(None, _each)
    file: str | None = key(None, keys.path)
    trace: str = key("off", keys.choice("on", "off"))

    watch = ""

    def __post_init__(self) -> None:
        if (self.nodes is None) == (self.file is None):
            raise TargetError("target `cluster` takes either `nodes=N` or `file=cluster.toml`")
        if self.each and self.file:
            raise TargetError("`each` goes with `nodes`; a cluster's file gives each node its `machine`")

    @property
    def each_node(self) -> str:
        return shared_target(self.each or "cpu", self.nodes or 1)

    def __str__(self) -> str:
        return keys.text_of("cluster", self)


@dataclass(frozen=True)
class MpiTarget:
    """The ranks of an MPI job, each a node."""

    each: str | None = key(None, _each)
    trace: str = key("off", keys.choice("on", "off"))

    watch = ""

    def __str__(self) -> str:
        return keys.text_of("mpi", self).removesuffix(":")


Target = CpuTarget | SimTarget | PynqTarget | SerialTarget | ClusterTarget | MpiTarget
_KINDS: dict[str, type[Target]] = {
    "cpu": CpuTarget,
    "sim": SimTarget,
    "pynq": PynqTarget,
    "serial": SerialTarget,
    "cluster": ClusterTarget,
    "mpi": MpiTarget,
}


def parse_target(text: str) -> Target:
    """The target that a string names."""
    kind, _, rest = (part.strip() for part in text.partition(":"))
    if kind not in _KINDS:
        raise TargetError(
            f"unknown target `{kind}`; expected one of {listing(_KINDS)}.{suggest(kind, _KINDS)}"
        )
    known = [each.name for each in fields(_KINDS[kind])]
    values: dict[str, Any] = {}
    for item in keys.items(rest) if rest else ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if keys.bracketed_length(value) == len(value):
            value = value[1:-1]
        if not name or not equals:
            raise TargetError(f"`{item}` in target `{text}` is not key=value; `{kind}` has {listing(known)}")
        if name not in known:
            raise TargetError(
                f"target `{kind}` has no key `{name}`; it has {listing(known)}.{suggest(name, known)}"
            )
        if name in values:
            raise TargetError(f"target key `{name}` is given twice")
        values[name] = key_value(_KINDS[kind], name, value)
    return _KINDS[kind](**values)


def key_value(kind: type[Target], name: str, text: str) -> Any:
    """What some text means as the value of one of a kind's keys."""
    try:
        return next(each for each in fields(kind) if each.name == name).metadata["parse"](text)
    except ValueError as expected:
        raise TargetError(f"target key `{name}` must be {expected}, not `{text}`") from None
