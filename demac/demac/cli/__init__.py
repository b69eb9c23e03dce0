"""The command line: its commands, and how every one of them ends."""

import atexit
import gc
import json
import os
import signal
import sys
import warnings
from contextlib import suppress
from itertools import takewhile
from types import FrameType
from typing import Annotated, NoReturn

import typer

from demac_runtime import __version__
from demac_runtime.errors import Error, OutOfMemoryError, RequestError, RunError
from demac_runtime.interrupts import STOP_SIGNALS
from demac_toolchain import process

from . import build, cluster, doctor, experiment, export_ip, flash, graph, learn, predict, run, workflow
from . import compile as compile_command
from . import map as map_command

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("run")(run.command)
app.command("compile")(compile_command.command)
app.command("map")(map_command.command)
app.command("predict")(predict.command)
app.command("graph")(graph.command)
app.command("doctor")(doctor.command)
app.command("build")(build.command)
app.command("flash")(flash.command)
app.command("export-ip")(export_ip.command)
app.add_typer(cluster.app, name="cluster")
app.add_typer(workflow.app, name="kb")  # those of `kb`, and its own
app.command("experiment")(experiment.command)
app.add_typer(learn.app, name="learn")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"demac {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Run codelet programs on host threads, or on an FPGA machine whose scheduler is hardware."""


class _Interrupted(BaseException):
    """A signal to stop. It is not KeyboardInterrupt, which the parser would swallow."""


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raises, unless that would cut short the clean-up after an earlier signal."""
    error = sys.exc_info()[1]
    while error and not isinstance(error, _Interrupted):
        error = error.__context__
    if error is None:
        raise _Interrupted(number)


def main() -> NoReturn:
    """Exits with 0, with 1 if the run failed, with 2 if the request was wrong, or with 128 + a signal."""
    gc.freeze()  # or the exit takes a tenth of a short command, collecting the modules
    try:
        for number in STOP_SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, _interrupt)
        try:
            _run_command()
        except SystemExit:
            _ignore_signals()
            raise
    except _Interrupted as signal_number:
        _ignore_signals()
        process.end_children()
        _fail("interrupted", "interrupted", 128 + signal_number.args[0])


def _ignore_signals() -> None:
    """The outcome is settled, and the interpreter's exit must not be broken into."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _run_command() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="demac", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        _fail(RequestError.kind, f"{message} (`--help` shows the usage)", RequestError.exit_status)
    except Error as error:
        _fail(error.kind, str(error), error.exit_status, error.printed if isinstance(error, RunError) else "")
    except MemoryError:
        _fail(OutOfMemoryError.kind, "memory exhausted on this computer", 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains too
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if os.environ.get("DEMAC_DEBUG"):
            raise
        _fail("internal", f"internal error: {error!r}. This is a bug in demac; DEMAC_DEBUG=1 shows where", 1)
    finally:
        # A Python source may have left `atexit` handlers, which run after this one.
        atexit.register(setattr, sys, "stdout", sys.stderr)
    sys.exit(status or 0)


def _fail(kind: str, message: str, status: int, printed: str = "") -> NoReturn:
    # The command may not have been parsed, so the flag is looked up here.
    with suppress(OSError):
        if "--json" in takewhile("--".__ne__, sys.argv):
            print(
                json.dumps(
                    {"error": {"kind": kind, "message": message}, **({"printed": printed} if printed else {})}
                )
            )
        else:
            sys.stdout.write(printed)
        sys.stdout.flush()
    print(message if kind == "source" else f"demac: {message}", file=sys.stderr)
    sys.exit(status)
