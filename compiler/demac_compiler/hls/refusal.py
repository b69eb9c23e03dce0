"""The error for code that cannot become hardware."""

from demac_runtime.errors import Location


class Refusal(Exception):
    """`what` completes "it has ...". Without a place, the procedure's own is used."""

    def __init__(self, at: Location | None, what: str, advice: str = "") -> None:
        super().__init__(what)
        self.at, self.what, self.advice = at, what, advice
