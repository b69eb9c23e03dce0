"""A user's call as a parcel, and a job's outcome as the user's run or error."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from demac_host.diagnosis import deadlock_of, timeout_of
from demac_runtime import errors
from demac_runtime.calls import Call
from demac_runtime.errors import DeadlockError, FaultError, RunError, RunTimeoutError
from demac_runtime.image import Access
from demac_runtime.results import NodeStats, Stats, combined

from ..logic.coordinator import Outcome
from ..messages import Parcel, Results, Tally
from ..parcels import ACCESSES, EXTENT, Incoming, blob_of
from ..values import Layout

_ERRORS = {
    kind.kind: kind
    for kind in (
        *(FaultError, errors.OutOfMemoryError, errors.ToolError, errors.BoardError),
        *(errors.TargetError, errors.LimitError),
    )
}
_MOST_LINES = 16


@dataclass
class HeadArray:
    """What `put` keeps. It stays at the head, and crosses to a node like any other argument."""

    data: bytes

    def read(self) -> bytes:
        return self.data


def parcel_of(call: Call) -> Parcel:
    """Each array goes whole, as one section."""
    layout, rows, blobs = Layout.of(call.procedure, call.image.architecture), [], []
    for buffer in (buffer for buffer in call.buffers if buffer.size):
        number, data = call.procedure.parameters.index(buffer.parameter), buffer.contents()
        access = Access.IN if buffer.shape is None else Access.OUT if data is None else Access.INOUT
        blobs += [] if data is None else [blob_of(data, read_only=access is Access.IN)]
        first, length = -buffer.origin // layout.sizes[number], buffer.size // layout.sizes[number]
        blob = -1 if data is None else len(blobs) - 1
        rows.append(EXTENT.pack(0, number, ACCESSES.index(access), first, length, 1, 0, blob, 0))
    frame = call.frame([1 - buffer.origin for buffer in call.buffers])  # any that is not null
    return Parcel(call.procedure.name, layout.text, 1, frame, b"".join(rows), tuple(blobs))


def outputs_of(call: Call, results: Results) -> dict[str, Any]:
    layout = Layout.of(call.procedure, call.image.architecture)
    incoming, pieces, outputs = Incoming(results.layout, layout, (), lambda _: 0), iter(results.pieces), {}
    for buffer in (buffer for buffer in call.buffers if buffer.shape is not None):
        number = call.procedure.parameters.index(buffer.parameter)
        data = incoming.elements(next(pieces), number) if buffer.size else b""
        if buffer.storage:
            buffer.storage.data = bytes(data)
        outputs[buffer.parameter.name] = buffer.output(data)
    return outputs


def _tallies(outcome: Outcome) -> list[Tally]:
    return [*outcome.tallies, *(report.tally for _, report in sorted(outcome.reports.items()))]


def printed_in(outcome: Outcome) -> bytes:
    pieces = [piece for tally in _tallies(outcome) for piece in tally.printed]
    return b"".join(text for _, text in sorted(pieces, key=lambda piece: piece[0]))


def stats_of(outcome: Outcome) -> Stats:
    """A node that was lost and came back is one node."""
    tps, sent = Counter[str](), Counter[str]()
    for station, count in (pair for tally in _tallies(outcome) for pair in tally.tps):
        tps[outcome.names[station]] += count
    for station, report in outcome.reports.items():
        sent[outcome.names.get(station, "")] += report.bytes_sent
    return Stats(
        tps=sum(tps.values()),
        codelets=sum(tally.codelets for tally in _tallies(outcome)),
        seconds=outcome.seconds,
        cycles=sum(tally.cycles for tally in outcome.tallies) or None,
        accelerators=combined(each for tally in _tallies(outcome) for each in tally.accelerators) or None,
        nodes=tuple(NodeStats(name, tps[name], sent[name]) for name in dict.fromkeys(outcome.names.values())),
        lost=tuple(
            dict.fromkeys(outcome.names[station] for station in outcome.lost if station in outcome.names)
        ),
    )


def error_of(outcome: Outcome, timeout: float | None) -> errors.Error:
    assert outcome.failure is not None
    reports = [(outcome.names.get(station, ""), each) for station, each in sorted(outcome.reports.items())]
    if outcome.failure.kind == DeadlockError.kind:
        error = deadlock_of(replace(group, node=name) for name, each in reports for group in each.waiting)
        return RunError(f"{outcome.failure.message} {error}") if outcome.failure.message else error
    if outcome.failure.kind == RunTimeoutError.kind:
        lines = [f"{line} on node `{name}`" for name, report in reports for line in report.running]
        silent = outcome.names.keys() - outcome.reports.keys() - set(outcome.lost)
        lines += [f"perhaps more on node `{outcome.names[s]}`, which did not answer" for s in sorted(silent)]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
        return timeout_of(timeout or 0, lines)
    return _ERRORS.get(outcome.failure.kind, RunError)(outcome.failure.message)
