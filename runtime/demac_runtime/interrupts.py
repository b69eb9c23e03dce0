"""Putting off Ctrl-C and its like until a place where the work can be undone."""

import _signal  # type: ignore[import-not-found]  # without the enums, which take most of a short run's time
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

POLL_SECONDS = 0.05
"""How long a `deferred` block may wait without looking whether it has been interrupted."""


@contextmanager
def deferred(*, within: tuple[str, ...] = ()) -> Iterator[list[BaseException]]:
    """Collects what the handlers of stop signals raise, in the list that it gives. The end raises the first.

    A handler raises between any two bytecodes, even between starting a process and learning its id, or at
    the top of a `finally`. So no `try` can promise to clean up. Inside this block one can, and code that
    waits must stop when the list is no longer empty.

    With `within`, only what would be raised during a call into those packages or modules is put off, and only
    until the next call outside them.
    """
    raised: list[BaseException] = []
    handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
    collecting = True

    def collect(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as error:
            if not collecting or (within and not _is_inside(within, frame)):
                raise
            raised.append(error)
            if within:
                sys.setprofile(raise_outside)

    def raise_outside(frame: FrameType, event: str, _: object) -> None:
        if frame.f_code.co_name == "__exit__":  # perhaps this block's own, which must run
            sys.setprofile(None)
        elif event == "call" and not _is_inside(within, frame):
            raise raised[0]  # which also removes this hook

    try:
        if threading.current_thread() is threading.main_thread():  # no other runs handlers
            for number in STOP_SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    handlers[number] = handler
                    _signal.signal(number, collect)
        yield raised
    finally:
        collecting = False
        for replaced, handler in handlers.items():
            if _signal.getsignal(replaced) is collect:  # a handler may have installed another
                _signal.signal(replaced, handler)
        if raised:
            raise raised[0] from None


def _is_inside(names: tuple[str, ...], frame: FrameType | None) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    return any(module in names or module.partition(".")[0] in names for module in modules)
