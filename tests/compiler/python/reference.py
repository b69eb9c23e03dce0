"""What CPython makes of a program, with procedures run one after another."""

import builtins
import contextlib
import inspect
import io
import types
import warnings

import numpy as np

import demac


async def _gather(*calls):
    flat = [each for call in calls for each in ([call] if inspect.isawaitable(call) else list(call))]
    return [await call for call in flat]


def _tp(function):
    async def procedure(*arguments, **named):
        return function(*arguments, **named)

    return function if inspect.iscoroutinefunction(function) else procedure


def interpreted(text):
    """The names that a source defines."""
    stand_in = types.SimpleNamespace(**{**vars(demac), "tp": _tp, "gather": _gather})

    def importing(name, *rest):
        return stand_in if name == "demac" else __import__(name, *rest)

    names = {
        "__builtins__": {**vars(builtins), "__import__": importing},
        "__name__": "reference",
    }
    exec(compile(text, "reference.py", "exec"), names)
    return names


def finished(coroutine):
    """Nothing here ever suspends."""
    with contextlib.suppress(StopIteration):
        coroutine.send(None)


def printed_by(function, **arguments):
    copies = {
        name: value.copy() if isinstance(value, np.ndarray) else value for name, value in arguments.items()
    }
    with contextlib.redirect_stdout(io.StringIO()) as text, warnings.catch_warnings(action="ignore"):
        if inspect.isawaitable(result := function(**copies)):
            finished(result)
    return text.getvalue()
