"""`Communicator`: how frames get from one party to another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from demac_host.guests import Bytes


class Communicator(ABC):
    """Used from one thread. It may lose a frame, but never changes one. An address is text of its own making.

    `patience` is how many seconds a peer may acknowledge nothing before it counts as lost.
    """

    patience: float

    @abstractmethod
    def send(self, address: str, frame: bytes) -> bool:
        """Never waits. False if the peer is known to have gone."""

    @abstractmethod
    def wait(self, seconds: float, files: Sequence[int]) -> tuple[list[tuple[str, Bytes]], list[int]]:
        """Until a frame comes or a file is readable. Gives those, each frame with its sender's address."""

    @abstractmethod
    def expect(self, address: str, *, peers: int) -> None:
        """A hint that frames may soon go to an address, as one of so many."""

    @abstractmethod
    def is_connecting(self) -> bool:
        """Whether a connection that was expected is still being made."""

    @abstractmethod
    def broken(self) -> list[str]:
        """The addresses whose connections have failed since the last call."""

    @abstractmethod
    def forget(self, address: str) -> None:
        """Drops a connection, and whatever waits to be sent on it."""

    @abstractmethod
    def close(self) -> None:
        """Gives the last frames a moment to leave."""
