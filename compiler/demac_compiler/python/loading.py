"""Runs a `.py` file as a module, to find its functions and constants."""

from __future__ import annotations

import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

from demac_runtime.errors import Location, RequestError, SourceError

from ..diagnostics import source_error, source_lines

_NAME = "__demac_main__"


def load(path: Path) -> ModuleType:
    """Its `__name__` is not `__main__`, and what it prints goes to standard error."""
    file = str(path)
    try:
        with path.open("rb") as opened:
            is_wide = opened.read(2) in (b"\xff\xfe", b"\xfe\xff")
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    lines = [line + "\n" for line in source_lines(file)]
    if is_wide or any("\0" in line for line in lines):
        raise SourceError(
            f"{Location(file, 1)}: this is {'UTF-16; save it as UTF-8' if is_wide else 'not a text file'}"
        )
    module = ModuleType(_NAME)
    vars(module).update(__file__=file, __demac_lines__=(file, lines))
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile("".join(lines), file, "exec", dont_inherit=True)
        with _as_a_script(file), _importing_beside(path, module), _printing_to_stderr():
            exec(code, vars(module))
    except SyntaxError as error:
        place = Location(error.filename or file, error.lineno or 1, max(error.offset or 1, 1))
        raise source_error(place, error.msg) from None
    except (SourceError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = (
            Location(file, frames[-1].lineno or 1, (frames[-1].colno or 0) + 1)
            if frames
            else Location(file, 1)
        )
        cause = type(error).__name__
        with suppress(Exception):
            cause += f": {error}"
        if isinstance(error, SystemExit):
            cause += '; put what a script does under `if __name__ == "__main__":`'
        raise source_error(place, f"importing the file raised {cause}") from None
    return module


@contextmanager
def _as_a_script(file: str) -> Iterator[None]:
    """The file does not see the command's arguments, and cannot change what its relative paths mean."""
    arguments, sys.argv = sys.argv, [file]
    with ExitStack() as afterwards:
        afterwards.callback(setattr, sys, "argv", arguments)
        with suppress(FileNotFoundError):  # the folder has been removed
            afterwards.callback(os.chdir, Path.cwd())
        yield


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """That goes for C libraries and child processes too."""

    def flush() -> None:
        with suppress(OSError, ValueError):
            if sys.__stdout__:
                sys.__stdout__.flush()

    with ExitStack() as afterwards, redirect_stdout(sys.stderr):
        flush()
        with suppress(OSError):  # a stream is closed
            afterwards.callback(os.close, saved := os.dup(1))
            os.dup2(2, 1)
            afterwards.callback(os.dup2, saved, 1)
        afterwards.callback(flush)
        yield


@contextmanager
def _importing_beside(path: Path, module: ModuleType) -> Iterator[None]:
    """Lets a file import its neighbours. They are forgotten afterwards, so the next load sees their edits."""
    folder, known, caches = path.absolute().parent, set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)
    sys.modules[_NAME], sys.dont_write_bytecode = module, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = caches
        with suppress(ValueError):
            sys.path.remove(str(folder))
        for name in sys.modules.keys() - known:
            top, origin = folder / name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
            if name == _NAME or (origin and top in (Path(origin).with_suffix(""), *Path(origin).parents)):
                del sys.modules[name]
