"""The ways in which a meta-program says no."""

from demac_runtime.errors import Location, RequestError, RunError


class RefusedError(RequestError):
    """An edit or a transform would not be legal there, and nothing was changed."""

    kind = "refused"

    def __init__(self, location: Location, reason: str) -> None:
        super().__init__(f"{location}: {reason}")
        self.location, self.reason = location, reason


class MismatchError(RunError):
    """A mapped program does not do what the original does."""

    kind = "mismatch"
