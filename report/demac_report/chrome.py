"""A trace in Chrome's JSON format, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import IO, Any

from demac_runtime.trace import Kind, Trace

from . import links
from .summary import capping_note, costs

VERSION = 1
_FIRST_THREAD = 1000
_ARROWS = {Kind.SIGNAL: "signal", Kind.INVOKE: "invoke"}


def write(trace: Trace, file: IO[bytes]) -> None:
    about = {"format": "demac-trace", "version": VERSION, "target": trace.target, "capped": trace.capped}
    about |= {"clock_hz": trace.clock_hz} if trace.clock_hz else {}
    file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(about)},"traceEvents":['.encode())
    per_board = trace.cores // trace.boards
    boards = [*(core // per_board for core in range(trace.cores)), *(board for board, _, _ in trace.links)]
    encode = json.JSONEncoder(separators=(",", ":")).encode
    for index, event in enumerate(_events(trace)):
        file.write(f"{',' * (index > 0)}\n{encode(_placed(event, boards))}".encode())
    file.write(b"\n]}\n")


def _placed(event: dict[str, Any], boards: list[int]) -> dict[str, Any]:
    """A track's board is its process. Perfetto takes a thread of that number, or 0, for the main one."""
    return event | (
        {"pid": 1 + boards[event["tid"]], "tid": _FIRST_THREAD + event["tid"]} if "tid" in event else {}
    )


def _events(trace: Trace) -> Iterator[dict[str, Any]]:
    for board in range(trace.boards):
        process = f"board {board}" if trace.boards > 1 else trace.target
        yield {"ph": "M", "name": "process_name", "args": {"name": process}, "pid": 1 + board}
    for core, track in enumerate((*trace.core_names, *links.names(trace))):
        yield {"ph": "M", "name": "thread_name", "tid": core, "args": {"name": track}}
    labels = {
        row.task: {
            "name": row.name,
            "cat": "codelet",
            "args": {"source": f"{row.location.file}:{row.location.line}"},
        }
        for row in costs(trace)
    }
    tasks = trace.tasks.tolist()
    for core, task, start, end in tasks:
        yield {"ph": "X", "tid": core, "ts": start / 1000, "dur": (end - start) / 1000, **labels[task]}
    for number, (source, sink, time, kind) in enumerate(trace.edges.tolist()):
        if name := _ARROWS.get(kind):
            arrow = {"name": name, "cat": name, "id": number}
            yield {"ph": "s", "tid": tasks[source][0], "ts": time / 1000, **arrow}
            yield {"ph": "f", "bp": "e", "tid": tasks[sink][0], "ts": tasks[sink][2] / 1000, **arrow}
    for link, kind, size, start, end in trace.transfers.tolist():
        packet = {"name": links.packet_name(kind), "cat": "packet", "args": {"bytes": size}}
        yield {
            "ph": "X",
            "tid": trace.cores + link,
            "ts": start / 1000,
            "dur": (end - start) / 1000,
            **packet,
        }
    if trace.capped:
        yield {"ph": "i", "s": "g", "tid": 0, "ts": trace.duration / 1000, "name": capping_note(trace)}
