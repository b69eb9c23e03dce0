"""Target strings, `KIND[:key=value,...]`, and the keys of each kind."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .errors import TargetError, listing, size_text, suggest

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
MAX_CORES = 16
_UNITS = {"": 1, "k": KB, "m": MB, "g": GB}


def _whole(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or not lowest <= int(text) <= highest:
            raise ValueError(f"a whole number from {lowest} to the limit of {highest}")
        return int(text)

    return parse


def _size(lowest: int, highest: int, *, power_of_two: bool = False) -> Callable[[str], int]:
    def parse(text: str) -> int:
        match = re.fullmatch(r"([0-9]{1,18}) ?(?:([kmg])i?)?b?", text.lower())
        size = int(match[1]) * _UNITS[match[2] or ""] if match else 0
        if not lowest <= size <= highest or (power_of_two and size & (size - 1)):
            shape = "a power of two" if power_of_two else "a size"
            raise ValueError(
                f"{shape} from {size_text(lowest)} to the limit of {size_text(highest)} (bytes, K, M or G)"
            )
        return size

    return parse


def _choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(" or ".join(f"`{choice}`" for choice in choices))
        return text

    return parse


def _waveform(text: str) -> str:
    if "\0" in text or not text.lower().endswith((".fst", ".vcd")):
        raise ValueError("a path that ends in `.fst` or `.vcd` (in brackets if it has a comma)")
    return text


def _key(default: Any, parse: Callable[[str], Any]) -> Any:
    return field(default=default, metadata={"parse": parse})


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

    workers: int = _key(min(_usable_cpus(), 256), _whole(1, 256))
    memory: int = _key(_default_memory(), _size(16 * MB, 65536 * GB))
    emulate: str | None = _key(None, _choice("armv7", "aarch64"))
    check: str = _key("off", _choice("on", "off"))
    seed: int = _key(0, _whole(0, 10**18 - 1))
    trace: str = _key("off", _choice("on", "off"))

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
        return _text("cpu", self, "workers", *["seed"] * (self.check == "on"))


@dataclass(frozen=True)
class SimTarget:
    """The FPGA machine's RTL in Verilator. `queue` is the number of on-chip entries in each TP queue.

    `cache` is the size of each core's data cache.
    """

    cores: int = _key(4, _whole(1, MAX_CORES))
    scratchpad: int = _key(32 * KB, _size(4 * KB, 512 * KB, power_of_two=True))
    memory: int = _key(64 * MB, _size(64 * KB, GB))
    latency: int = _key(20, _whole(1, 1000))
    cache: int = _key(16 * KB, _size(128, 64 * KB, power_of_two=True))
    queue: int = _key(256, lambda text: int(_choice(*(str(1 << bits) for bits in range(1, 10)))(text)))
    fpu: str = _key("on", _choice("on", "off"))
    scheduler: str = _key("hardware", _choice("hardware", "software"))
    scheduling: str = _key("self", _choice("self", "dedicated"))
    waves: str | None = _key(None, _waveform)
    trace: str = _key("off", _choice("on", "off"))

    def __post_init__(self) -> None:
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

    @property
    def watch(self) -> str:
        """The hardware scheduler is traced from outside. The software one has to say what it does."""
        return "trace" if self.trace == "on" and not self.scheduled else ""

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
        return _text("sim", self, "cores")


def node_target(text: str) -> str:
    """The full name of a target that can be a cluster's node."""
    target = parse_target(text)
    if not isinstance(target, CpuTarget | SimTarget):
        raise TargetError(f"a node is one machine, such as `cpu` or `sim`, and not `{text}`")
    if target.trace == "on":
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


def _path(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("a path (in brackets if it has a comma)")
    return text


def shared_target(text: str, neighbours: int) -> str:
    """A node's target, where so many share this computer."""
    target = parse_target(text)
    if isinstance(target, CpuTarget) and "workers" not in text:
        return str(replace(target, workers=max(1, target.workers // neighbours)))
    return str(target)


@dataclass(frozen=True)
class ClusterTarget:
    """Nodes over ZeroMQ: so many on this computer, or those that `demac cluster up` started for a file."""

    nodes: int | None = _key(None, _whole(1, 256))
    each: str | None = _key(None, _each)
    file: str | None = _key(None, _path)
    trace: str = _key("off", _choice("on", "off"))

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
        return _text("cluster", self)


@dataclass(frozen=True)
class MpiTarget:
    """The ranks of an MPI job, each a node."""

    each: str | None = _key(None, _each)
    trace: str = _key("off", _choice("on", "off"))

    watch = ""

    def __str__(self) -> str:
        return _text("mpi", self).removesuffix(":")


Target = CpuTarget | SimTarget | ClusterTarget | MpiTarget
_KINDS: dict[str, type[Target]] = {
    "cpu": CpuTarget,
    "sim": SimTarget,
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
    parsers = {key.name: key.metadata["parse"] for key in fields(_KINDS[kind])}
    values: dict[str, Any] = {}
    for item in _items(rest) if rest else ():
        key, equals, value = (part.strip() for part in item.partition("="))
        if _bracketed_length(value) == len(value):
            value = value[1:-1]
        if not key or not equals:
            raise TargetError(
                f"`{item}` in target `{text}` is not key=value; `{kind}` has {listing(parsers)}"
            )
        if key not in parsers:
            raise TargetError(
                f"target `{kind}` has no key `{key}`; it has {listing(parsers)}.{suggest(key, parsers)}"
            )
        if key in values:
            raise TargetError(f"target key `{key}` is given twice")
        try:
            values[key] = parsers[key](value)
        except ValueError as expected:
            raise TargetError(f"target key `{key}` must be {expected}, not `{value}`") from None
    return _KINDS[kind](**values)


def _items(text: str) -> Iterator[str]:
    """Splits at commas, except those inside a value that starts with a bracket."""
    comma = ","
    while comma:
        key = re.match(r"[^,=]*=\s*", text)
        skipped = key.end() + (_bracketed_length(text[key.end() :]) or 0) if key else 0
        end, comma, rest = text[skipped:].partition(",")
        yield text[:skipped] + end
        text = rest


def _bracketed_length(text: str) -> int | None:
    """How far it is from the bracket that a text starts with to past its partner, if there are both."""
    depth = 0
    for length, character in enumerate(text if text.startswith("[") else "", 1):
        depth += (character == "[") - (character == "]")
        if not depth:
            return length
    return None


def _text(kind: str, target: Target, *always: str) -> str:
    shown = [
        key.name for key in fields(target) if key.name in always or getattr(target, key.name) != key.default
    ]
    return f"{kind}:" + ",".join(f"{name}={_value_text(getattr(target, name))}" for name in shown)


def _value_text(value: object) -> str:
    text = str(value)
    return f"[{text}]" if "," in text or "=" in text or text != text.strip() else text
