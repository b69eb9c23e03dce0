"""Saving a traced run, for Perfetto or as a page. The error of a run that failed will do too.

Each function imports what it needs, which keeps start-up short.
"""

from collections.abc import Callable
from pathlib import Path
from typing import IO

from demac_runtime.errors import RequestError, RunError
from demac_runtime.results import Run
from demac_runtime.trace import Trace

from . import files
from .program import PathLike


def save_trace(run: Run | RunError, path: PathLike) -> None:
    """Writes Chrome trace JSON, with a track for each core and arrows for signals and invokes."""
    from demac_report import chrome

    trace = _trace_of(run)
    _save(path, lambda file: chrome.write(trace, file))


def save_report(run: Run | RunError, path: PathLike) -> None:
    """Writes one self-contained HTML page."""
    from demac_report import page

    text = page.page(run, _trace_of(run))
    _save(path, lambda file: file.write(text.encode(errors="replace")))


def run_html(run: Run) -> str:
    from demac_report import page

    return page.run_fragment(run)


def _trace_of(run: Run | RunError) -> Trace:
    if not isinstance(run, Run | RunError) or run.trace is None:
        raise RequestError("this needs a run, or a run's error, from a target such as `cpu:trace=on`")
    return run.trace


def _save(path: PathLike, write: Callable[[IO[bytes]], object]) -> None:
    files.check_file(Path(path), "the path", [])
    files.write_all({Path(path): write})
