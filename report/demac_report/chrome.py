"""A trace in Chrome's JSON format, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import IO, Any

from demac_runtime.trace import Kind, Trace

from .summary import capping_note, costs

VERSION = 1
_FIRST_THREAD = 1000
_ARROWS = {Kind.SIGNAL: "signal", Kind.INVOKE: "invoke"}


def write(trace: Trace, file: IO[bytes]) -> None:
    about = {"format": "demac-trace", "version": VERSION, "target": trace.target, "capped": trace.capped}
    about |= {"clock_hz": trace.clock_hz} if trace.clock_hz else {}
    file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(about)},"traceEvents":['.encode())
    encode = json.JSONEncoder(separators=(",", ":")).encode
    for index, event in enumerate(_events(trace)):
        file.write(f"{',' * (index > 0)}\n{encode(_placed(event))}".encode())
    file.write(b"\n]}\n")


def _placed(event: dict[str, Any]) -> dict[str, Any]:
    """Perfetto takes thread 0 for the process's main thread, which is the one with the process's number."""
    return event | {"pid": 1} | ({"tid": _FIRST_THREAD + event["tid"]} if "tid" in event else {})


def _events(trace: Trace) -> Iterator[dict[str, Any]]:
    yield {"ph": "M", "name": "process_name", "args": {"name": trace.target}}
    for core, track in enumerate(trace.core_names):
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
    if trace.capped:
        yield {"ph": "i", "s": "g", "tid": 0, "ts": trace.duration / 1000, "name": capping_note(trace)}
