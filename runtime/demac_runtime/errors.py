"""Every error that a user can meet, with its JSON `kind` and its exit status."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .trace import Trace


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count from one."""

    file: str
    line: int
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Error(Exception):
    """The base of every error that demac raises."""

    kind = "error"
    exit_status = 1


class SourceWarning(UserWarning):
    """Something in a source file that is surely not meant. The message starts with `file:line:column`."""


class AcceleratorWarning(UserWarning):
    """A procedure that is `on(accelerator)` runs on the cores instead, for a whole run or for some calls."""


class ToolError(Error):
    """An outside tool is missing, could not be installed, or failed."""

    kind = "tool"


class RequestError(Error):
    """The request was wrong, and nothing ran."""

    kind = "usage"
    exit_status = 2


class SourceError(RequestError):
    """A mistake in a source file. The message starts with `file:line:column`."""

    kind = "source"


class ArgumentError(RequestError):
    """A missing, unknown or ill-sized argument, or an unknown entry."""

    kind = "argument"


class TargetError(RequestError):
    """A target string that names no machine."""

    kind = "target"


class BundleError(RequestError):
    """A bundle that is missing, damaged, stale, or for another board."""

    kind = "bundle"


class BoardError(Error):
    """A board cannot be reached, has stopped answering, or does not hold the machine that was asked for."""

    kind = "board"


class LimitError(RequestError):
    """A request past a limit in docs/limits.md."""

    kind = "limit"


class RunError(Error):
    """A run started and failed. `printed` holds what it had printed by then.

    On a machine that traces, `trace` holds what it had done.
    """

    kind = "run"
    printed = ""
    trace: "Trace | None" = None


class LinkError(BoardError, RunError):
    """A link between two boards of an array is down, or leads to the wrong board."""


class DeadlockError(RunError):
    """Nothing can run, and the entry's `done` has not come."""

    kind = "deadlock"


class FaultError(RunError):
    """The program did something that the language forbids."""

    kind = "fault"


class OutOfMemoryError(RunError):
    """The run needs more memory than the machine has."""

    kind = "memory"


class RunTimeoutError(RunError):
    """The run was stopped because its time was up."""

    kind = "timeout"


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt name, or nothing. It starts with a space."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def listing(names: Iterable[str]) -> str:
    """Names as they appear in a message."""
    return ", ".join(f"`{name}`" for name in names) or "none"


def size_text(size: int) -> str:
    """A number of bytes as it appears in a message."""
    for unit, scale in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"
