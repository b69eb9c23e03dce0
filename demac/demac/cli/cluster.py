"""`demac cluster up`, `status`, `logs` and `down`."""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from demac_runtime.errors import Error, RequestError, ToolError
from demac_toolchain.progress import step

from . import options, progress

# Other commands do not pay for importing the cluster's modules.
if TYPE_CHECKING:
    from demac_cluster.launch.census import Census, Sighting
    from demac_cluster.launch.state import Store

app = typer.Typer(help="Start, watch and stop the nodes that a cluster's file lists.", rich_markup_mode=None)

File = Annotated[str, typer.Argument(metavar="FILE", help="TOML, or an MPI hostfile.", show_default=False)]
Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these nodes.", show_default=False)
]

_WATCH_SECONDS = 1.0
_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_HEADINGS = ("name", "state", "host", "machine", "pid", "uptime", "jobs", "log")


@app.command()
def up(file: File, as_json: options.Json = False) -> None:
    """Start the nodes that do not answer, and flash their boards. Those that do are left alone."""
    from demac_cluster.launch import census, keeper

    from ..boards import serial
    from ..clusters import OPENER, build_simulators

    store = _store(file)
    with progress.shown():
        outcome = keeper.up(
            store,
            OPENER,
            lambda here: build_simulators([[*node.machines] for node in here]),
            lambda bundle, port: serial.flash(bundle, port, persist=False),
            step,
        )
        found = census.take(store)
    summary = f"Started {_count(outcome.changed)}."
    _finish(
        {**_as_json(found), "started": outcome.changed},
        f"{_table(found)}\n{summary}",
        outcome.failures,
        as_json,
    )


@app.command()
def status(
    file: File,
    watch: Annotated[bool, typer.Option("--watch", help="Keep the table up to date, until Ctrl-C.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show which nodes are up, and what they are doing."""
    from demac_cluster.launch import census

    if watch and as_json:
        raise RequestError("--json prints exactly one object, so it does not go with --watch")
    store = _store(file)
    with progress.shown(), step("Waiting for the nodes to answer"):
        found = census.take(store)
    while watch:
        print(f"{_CLEAR_SCREEN * sys.stdout.isatty()}{time.strftime('%X')}\n{_table(found)}\n", flush=True)
        time.sleep(_WATCH_SECONDS)
        found = census.take(store)
    _finish(_as_json(found), _table(found), (), as_json)


@app.command()
def logs(
    file: File,
    names: Names = None,
    lines: Annotated[int, typer.Option("-n", "--lines", min=1, metavar="N", help="Lines of each log.")] = 100,
    as_json: options.Json = False,
) -> None:
    """Show the end of each node's log."""
    from demac_cluster.launch import census

    with progress.shown(), step("Fetching the logs"):
        results = census.logs(_store(file), names or (), lines)
    found = [each for each in results if isinstance(each, census.Log)]
    text = "\n\n".join(f"==> {log.name}: {log.path}\n{(log.text or '(no log)').rstrip()}" for log in found)
    failures = [each for each in results if isinstance(each, Error)]
    _finish({"logs": [asdict(log) for log in found]}, text, failures, as_json)


@app.command()
def down(
    file: File,
    names: Names = None,
    forget: Annotated[bool, typer.Option("--forget", help="Give up nodes that cannot be reached.")] = False,
    as_json: options.Json = False,
) -> None:
    """Stop the nodes. The keys go with the last one."""
    from demac_cluster.launch import keeper

    with progress.shown():
        outcome = keeper.down(_store(file), names or (), step, forget=forget)
    text = f"Stopped {_count(outcome.changed)}."
    if outcome.forgotten:
        text += f" Forgot {', '.join(outcome.forgotten)}, which may still run."
    _finish({"stopped": outcome.changed, "forgotten": outcome.forgotten}, text, outcome.failures, as_json)


def _store(file: str) -> "Store":
    from demac_cluster.launch.state import Store

    return Store(Path(file))


def _finish(result: dict[str, Any], text: str, failures: Sequence[Error], as_json: bool) -> None:
    """What went well is shown even if some nodes failed."""
    if not failures:
        print(json.dumps(result) if as_json else text)
        return
    error = failures[0] if len({type(each) for each in failures}) == 1 else ToolError()
    if as_json:
        text = json.dumps({**result, "error": {"kind": error.kind, "message": "\n".join(map(str, failures))}})
    print(text, flush=True)
    print(*(f"demac: {each}" for each in failures), sep="\n", file=sys.stderr)
    raise typer.Exit(error.exit_status)


def _count(names: Sequence[str]) -> str:
    return f"{len(names) or 'no'} node{'s' * (len(names) != 1)}"


def _as_json(found: "Census") -> dict[str, Any]:
    return {"nodes": [_facts(each) for each in found.nodes], "notes": found.notes}


def _facts(seen: "Sighting") -> dict[str, Any]:
    """A node that is down has no `pid`, since that number may be another process's by now."""
    record, about, state = seen.record, seen.about, seen.condition.value
    return {
        "name": seen.node.name,
        "state": state,
        "pid": record.pid if record and state != "down" else None,
        "host": seen.node.host or None,
        "address": record and record.endpoint,
        "machines": [each.target for each in about.machines if each.listed] if about else seen.node.machines,
        **{key: about and getattr(about, key) for key in ("version", "seconds_up", "jobs", "jobs_ended")},
        "log": record and record.log,
    }


def _table(found: "Census") -> str:
    rows = [_HEADINGS, *(_row(_facts(each)) for each in found.nodes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *(f"note: {note}" for note in found.notes)])


def _row(facts: dict[str, Any]) -> tuple[str, ...]:
    uptime = jobs = "-"
    if facts["seconds_up"] is not None:
        minutes, seconds = divmod(facts["seconds_up"], 60)
        uptime = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        jobs = f"{facts['jobs']} now, {facts['jobs_ended']} ended"
    host, machine = facts["host"] or "(here)", " + ".join(facts["machines"])
    return (
        facts["name"],
        facts["state"],
        host,
        machine,
        str(facts["pid"] or "-"),
        uptime,
        jobs,
        facts["log"] or "-",
    )
