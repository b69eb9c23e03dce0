"""The ways in which a meta-program says no."""

from collections.abc import Iterator
from contextlib import contextmanager

from demac_runtime.errors import Error, Location, RequestError, RunError


class RefusedError(RequestError):
    """An edit or a transform would not be legal there, and nothing was changed."""

    kind = "refused"

    def __init__(self, location: Location, reason: str) -> None:
        super().__init__(f"{location}: {reason}")
        self.location, self.reason = location, reason


class MismatchError(RunError):
    """A mapped program does not do what the original does."""

    kind = "mismatch"


@contextmanager
def contained(location: Location) -> Iterator[None]:
    """Turns a fault of the mapper's own on one loop into a refusal, so that the other loops still move."""
    try:
        yield
    except (Error, OSError, MemoryError):
        raise
    except Exception as error:
        reason = f"the mapper failed on it, which is a bug in demac ({type(error).__name__}: {error})"
        raise RefusedError(location, reason) from error
