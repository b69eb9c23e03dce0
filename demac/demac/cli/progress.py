"""Showing, on standard error, what is taking more than a second."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from demac_toolchain import progress

_QUIET_SECONDS = 1.0
_LOG_EVERY_SECONDS = 30.0
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def shown() -> Iterator[None]:
    """A terminal gets one line that is kept up to date. A log gets a line for each step, and reminders."""
    finished = threading.Event()
    thread = threading.Thread(target=_report, args=(finished,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _report(finished: threading.Event) -> None:
    terminal = sys.stderr.isatty()
    begun = since = time.monotonic()
    step, due, drawn = None, 0.0, False
    while not finished.wait(0.1):
        now, current = time.monotonic(), progress.current()
        if current != step:
            step, since, due = current, now, max(now + 0.3, begun + _QUIET_SECONDS)
        if step is None or now < due:
            continue
        elapsed = f" {now - since:.0f} s" if now - since >= 2 else ""
        if terminal:
            print(f"{_CLEAR_LINE}{step}...{elapsed}", end="", file=sys.stderr, flush=True)
            drawn = True
        else:
            print(f"{step}...{elapsed}", file=sys.stderr, flush=True)
            due = now + _LOG_EVERY_SECONDS
    if drawn:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
