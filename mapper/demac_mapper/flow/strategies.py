"""Running the user's own strategy."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from demac_compiler.diagnostics import source_error
from demac_runtime.errors import Error, Location, RequestError

from .mapping import Mapping

Strategy = Callable[[Mapping], object]


def load(path: Path) -> Strategy:
    """A file's function `strategy(mapping)`. A mistake in it is reported at its line, without a traceback."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise RequestError(f"cannot read the strategy {path}: {error.strerror}") from None
    module = sys.modules["demac_strategy"] = ModuleType("demac_strategy")
    module.__file__ = str(path)
    with _running(path):
        exec(compile(source, str(path), "exec"), vars(module))
    function = getattr(module, "strategy", None)
    if not callable(function):
        raise RequestError(f"{path} must define a function `strategy(mapping)`")

    def run(mapping: Mapping) -> None:
        with _running(path):
            function(mapping)

    return run


@contextmanager
def _running(path: Path) -> Iterator[None]:
    """What it prints must not mix with the command's own output. It can import its neighbours."""
    folder = str(path.absolute().parent)
    sys.path.insert(0, folder)
    was_quiet, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        place = Location(error.filename or str(path), error.lineno or 1, error.offset or 1)
        raise source_error(place, error.msg) from None
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = Location(str(path), (lines[-1] if lines else 1) or 1)
        if isinstance(error, Error):
            error.args = (f"{error}\n(in the strategy, at {place.file}:{place.line})",)
            raise
        raise source_error(place, f"{type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = was_quiet
        sys.path.remove(folder)
