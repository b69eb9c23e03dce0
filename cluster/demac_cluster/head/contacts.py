"""`Contacts`: which of a cluster's nodes answer the head, and what they are."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from .. import codec, frames
from ..communicators import Communicator
from ..messages import About, Hello, Message

_RETRY_SECONDS = 0.25
_ANSWER_SECONDS = 3.0


@dataclass(frozen=True)
class Listed:
    """A node as its cluster lists it. One that was never started has no address."""

    name: str
    address: str


@dataclass(eq=False)
class Contact:
    """One connection to a node. `shift` turns its times into the head's."""

    listed: Listed
    asked_at: float = inf
    about: About | None = None
    shift: int = 0
    has_failed: bool = False


class Contacts:
    """A connection that fails is replaced by another, so a node that comes back is a new contact."""

    def __init__(self, communicator: Communicator) -> None:
        self._communicator = communicator
        self._contacts: dict[str, Contact] = {}
        self._patience = _ANSWER_SECONDS if communicator.patience != inf else inf

    def call(self, nodes: Sequence[Listed], now: float, *, afresh: bool = False) -> list[Contact]:
        """The nodes' contacts. Those that have failed are tried again, at once or after a pause."""
        for address in self._contacts.keys() - {node.address for node in nodes}:
            if self._contacts[address].about is None or self._contacts[address].has_failed:
                del self._contacts[address]
                self._communicator.forget(address)
        return [
            self._call(node, now, afresh) if node.address else Contact(node, has_failed=True)
            for node in nodes
        ]

    def is_settled(self, contact: Contact, now: float) -> bool:
        """Whether it is known to be up or down."""
        return contact.has_failed or contact.about is not None or now >= contact.asked_at + self._patience

    def hear(self, address: str, message: Message) -> None:
        contact = self._contacts.get(address)
        if contact and contact.about is None and isinstance(message, About):
            asked, answered = int(contact.asked_at * 1e9), time.monotonic_ns()
            # A node on this computer has the head's own clock.
            contact.shift = 0 if asked <= message.clock <= answered else answered - message.clock
            contact.about = message

    def fail(self, address: str) -> None:
        self._communicator.forget(address)
        if contact := self._contacts.get(address):
            contact.has_failed = True

    def _call(self, node: Listed, now: float, afresh: bool) -> Contact:
        contact = self._contacts.get(node.address)
        if contact is None or (contact.has_failed and (afresh or now >= contact.asked_at + _RETRY_SECONDS)):
            self._contacts[node.address] = contact = Contact(node, now)
            contact.has_failed = not self._communicator.send(node.address, frames.control(Hello()))
        return contact


def survey(
    communicator: Communicator, nodes: Sequence[Listed], message: Message | None = None
) -> list[About | None]:
    """What each node says of itself, if it answers. Those that do are then sent `message`."""
    contacts = Contacts(communicator)
    called = contacts.call(nodes, time.monotonic())
    while not all(contacts.is_settled(contact, time.monotonic()) for contact in called):
        for address, data in communicator.wait(0.05, ())[0]:
            if (frame := frames.Frame.unpack(data)).kind == frames.Kind.CONTROL:
                contacts.hear(address, codec.decode(frame.parts[0]).message)
        for address in communicator.broken():
            contacts.fail(address)
    for contact in called if message else ():
        if message and contact.about:
            communicator.send(contact.listed.address, frames.control(message))
    return [contact.about for contact in called]
