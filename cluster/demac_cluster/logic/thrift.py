"""`Thrift`: whether a member keeps its work, because moving it would cost more than running it."""

from math import inf

from ..messages import Keep

TRIP_SECONDS = 0.001
"""To take a parcel, start it on another node, and settle its results."""

BYTES_A_SECOND = 270e6
"""To another node of the same computer and back. A network is slower, so this errs toward moving."""

_PATIENCE, _SLACK_SECONDS = 4, 0.02


def moving_seconds(size: int) -> float:
    return TRIP_SECONDS + size / BYTES_A_SECOND


class Thrift:
    """A forecast can be wrong, so work is kept only for a few times as long as moving it would take."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._until = -inf

    def expect(self, forecast: Keep) -> None:
        moving = moving_seconds(forecast.size)
        self._seconds = _PATIENCE * moving + _SLACK_SECONDS if forecast.nanoseconds / 1e9 < moving else 0.0

    def begin(self, now: float) -> None:
        """The run's entry starts here."""
        self._until = now + self._seconds if self._seconds else -inf

    def keeps(self, now: float) -> bool:
        return now < self._until
