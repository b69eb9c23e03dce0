"""`StandingFleet`: the nodes that `demac cluster up` has started."""

from collections.abc import Sequence
from pathlib import Path

from ..communicators.zeromq import Keys
from ..head.contacts import Listed
from ..head.machine import Fleet


class StandingFleet(Fleet):
    def __init__(self, file: Path) -> None:
        self.keys = Keys.new()

    def nodes(self) -> Sequence[Listed]:
        return ()

    def revive(self) -> None:
        """That is for `demac cluster up`."""

    def close(self) -> None:
        """The nodes stay up."""
