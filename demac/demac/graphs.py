"""Tracing a run, and analysing its execution graph."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from demac_compiler import build
from demac_runtime.errors import ArgumentError, RequestError, TargetError, size_text
from demac_runtime.targets import CpuTarget, SimTarget, parse_target

from .kernels import FUNCTIONS, entry_of
from .prediction import described
from .program import Entry, Program

if TYPE_CHECKING:
    from demac_mapper.execution.analysis import GraphReport
    from demac_mapper.execution.devices import Setting
    from demac_mapper.execution.graph import ExecutionGraph

_MAIN = re.compile(rb"^[\w \t]*\bmain\s*\(", re.MULTILINE)


@dataclass(frozen=True)
class Request:
    """The options of `demac graph`. None is the default."""

    target: str = "sim"
    clusters: int | None = None
    partitioner: str | None = None
    network: str | None = None
    memory: int | None = None
    timeout: float = 600.0
    stdin: bytes = b""


def graph(
    entry: Any,
    arguments: Mapping[str, Any] | None = None,
    /,
    *,
    target: str = "sim",
    clusters: int | None = None,
    partitioner: str | None = None,
    network: str | None = None,
    memory: int | None = None,
    timeout: float = 600.0,
    stdin: bytes = b"",
) -> GraphReport:
    """Runs an entry on this computer, and partitions its graph. The devices are those of `target`."""
    entry = entry_of(entry) if isinstance(entry, FUNCTIONS) else entry
    entry = entry._default() if isinstance(entry, Program) else entry
    if not isinstance(entry, Entry) or not isinstance(arguments, Mapping | None):
        raise RequestError("expected an entry and its arguments, as in graph(program.fib, {'n': 12})")
    code, name = entry._code(arguments or {})
    request = Request(target, clusters, partitioner, network, memory, timeout, stdin)
    return analysed(code._anchored(), name, arguments or {}, request)[0]


def analysed(
    sources: build.Sources, entry: str | None, arguments: Mapping[str, Any], request: Request
) -> tuple[GraphReport, ExecutionGraph]:
    from demac_mapper.execution import analysis, partitioning, tracing  # other commands do not pay for these
    from demac_mapper.execution.devices import model

    setting = _setting(request.target)
    partitioner = partitioning.known(request.partitioner or partitioning.DEFAULT)
    network = model.known(request.network or model.METHODS[0])
    clusters = partitioning.CLUSTERS if request.clusters is None else request.clusters
    memory = tracing.DEFAULT_BYTES if request.memory is None else request.memory
    if type(clusters) is not int or not 1 <= clusters <= partitioning.MOST_CLUSTERS:
        limit = partitioning.MOST_CLUSTERS
        raise RequestError(f"the clusters must be a number from 1 to the limit of {limit}, not {clusters!r}")
    if type(memory) is not int or not tracing.LEAST_BYTES <= memory <= tracing.MOST_BYTES:
        sizes = " to the limit of ".join(map(size_text, (tracing.LEAST_BYTES, tracing.MOST_BYTES)))
        raise RequestError(f"the memory for a trace must be from {sizes}, not {memory!r} bytes")
    if not 0 < request.timeout < math.inf:
        raise RequestError(f"the timeout must be a number of seconds above zero, not {request.timeout:g}")
    traced = _traced(sources, entry, arguments, memory, request)
    return analysis.analysed(traced, setting, clusters, partitioner, network), traced


def _setting(target: str) -> Setting | None:
    from demac_mapper.execution.devices import DEVICES, Setting

    parsed = parse_target(target)
    if isinstance(parsed, SimTarget) and not parsed.array:
        return Setting(parsed.cores, parsed.clock, devices=DEVICES[: 3 if parsed.provision.synthesis else 2])
    if not isinstance(parsed, CpuTarget):
        raise TargetError(
            f"devices are predicted for `sim` or `cpu`, not `{target}`; give a like `sim:cores=N`"
        )
    return None


def _traced(
    sources: build.Sources, entry: str | None, arguments: Mapping[str, Any], memory: int, request: Request
) -> ExecutionGraph:
    from demac_mapper.execution import tracing
    from demac_mapper.meta.project import Project
    from demac_mapper.trials import Workload

    if sources.host and sources.kernels.paths:
        raise RequestError(
            "a mapped program has been partitioned already; give the sources that it came from"
        )
    if sources.host and entry not in (None, "main"):
        raise ArgumentError(f"host code starts only at `main`, so `{entry}` cannot be the entry")
    if sources.host or (entry in (None, "main") and _has_plain_main(sources.paths)):
        if set(arguments) - {"argv"}:
            raise ArgumentError("a `main` takes its arguments after `--`, and any other entry as name=value")
        host, folder = sources.host or sources, sources.host.folder if sources.host else Path()
        project = Project(
            *(folder / path for path in (sources.host.sources if sources.host else sources.paths)),
            include=[folder / each for each in host.include],
            defines=host.defines,
            libraries=host.libraries.names,
            library_folders=host.libraries.folders,
        )
        words = tuple(map(str, arguments.get("argv", ())))
        return tracing.trace_main(project, Workload(words, request.stdin, timeout=request.timeout), memory)
    if request.stdin:
        raise RequestError("only a plain `main` can be given standard input")
    if sources.translation is None:
        sources, _, procedure = described(sources, entry, arguments)
        entry = procedure.name
    image = build.build_with(tracing.TracingBackend(), sources)
    return tracing.trace_entry(image, entry or "", arguments, request.timeout, memory)


def _has_plain_main(paths: tuple[Path, ...]) -> bool:
    """Such a program is traced as `demac map` runs it: in order, and without changing any file."""
    small = (path for path in paths if path.is_file() and path.stat().st_size <= build.MAX_SOURCE_BYTES)
    texts = [path.read_bytes() for path in small if path.suffix == ".c"]
    return any(map(_MAIN.search, texts)) and not any(b"codir" in text for text in texts)
