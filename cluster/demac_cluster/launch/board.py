"""A PYNQ board that is another computer: errands to it, and `BoardFleet`, a cluster of that one node."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from demac_host.pynq.design import Design
from demac_runtime.errors import BoardError, Error, ToolError
from demac_runtime.targets import PynqTarget

from ..communicators.zeromq import Keys
from ..head.contacts import Listed
from ..head.machine import Fleet
from . import archive, census, description, network
from .courier import Courier, hostname_of
from .description import Node
from .local import ENVIRONMENT
from .settings import Settings
from .state import Record

LOAD_SECONDS = 300.0
"""A Cortex-A9 is slow to import pynq, and to read a design."""

_LEASE_SECONDS = 60.0
"""A node that hears nothing from its head for so long ends, which frees the board."""


def ask(target: PynqTarget, action: str, design: Design | None, **arguments: object) -> str | None:
    """Calls a function of `demac_host.pynq.machine` on the target's `host`, as root."""
    node = _node_of(target)
    with _naming(node):
        return Courier().ask(
            node,
            LOAD_SECONDS,
            errand="board",
            archive=archive.text(),
            action=action,
            design=design and design.pack(),
            arguments={"host": node.host, **arguments},
        )["result"]


class BoardFleet(Fleet):
    """The node lasts as long as the ssh session that started it. `equipment` is what it says of its FPGA."""

    def __init__(self, target: PynqTarget, keys: Keys) -> None:
        self._node, self._keys = _node_of(target), keys
        self._design = Design.open(Path(target.bundle)) if target.bundle else None
        self._lock, self._session, self._is_closed = threading.Lock(), ExitStack(), False
        self._start()

    def nodes(self) -> Sequence[Listed]:
        return [self._listed]

    def revive(self) -> None:
        with self._lock:
            if not self._is_closed and (self._ended.is_set() or network.refuses(self._listed.address)):
                self._session.close()
                build_id = self.equipment.build_id
                self._start()
                if self.equipment.build_id != build_id:
                    raise BoardError(f"{self._node.host} has been flashed with another build; connect again")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._session.close()

    def _start(self) -> None:
        node = self._node
        with _naming(node), ExitStack() as session:
            place = network.place_of(node, hostname_of(node))
            design = self._design.pack() if self._design else None
            settings = Settings(
                node.name, node.machines, asdict(self._keys), "", place.bind, host=node.host, design=design
            )
            answer, ended = session.enter_context(
                Courier().stay(
                    node,
                    LOAD_SECONDS,
                    _LEASE_SECONDS,
                    errand="start",
                    settings=asdict(settings),
                    log="board/node.log",
                    archive=archive.text(),
                    folder="",
                    environment=ENVIRONMENT,
                    needs={"pynq": "pynq"},
                )
            )
            record = Record(node, place.endpoint(answer.pop("port")), **answer)
            if (about := census.greet(self._keys, record)) is None:
                raise ToolError(
                    f"its node listened, but could not be reached at {record.endpoint}. Behind a firewall or "
                    "a jump host, list the board in a cluster's file, with an `address` and a `port`"
                )
            self.equipment, self._listed = about.machines[0], Listed(node.name, record.endpoint)
            self._session, self._ended = session.pop_all(), ended


def _node_of(target: PynqTarget) -> Node:
    """The keys that say how to log in are the node's, and the rest are its machine's."""
    table = {key: value for key in target.LOGIN if (value := getattr(target, key)) is not None}
    machine = PynqTarget(memory=target.memory, interrupts=target.interrupts, accelerators=target.accelerators)
    name = table["host"].rpartition("@")[2].encode()[:64].decode(errors="ignore") or "board"
    return description.node_of({"name": name, "machine": str(machine), **table}, Path.cwd())


@contextmanager
def _naming(node: Node) -> Iterator[None]:
    try:
        yield
    except Error as error:
        kind = BoardError if isinstance(error, ToolError) else type(error)
        raise kind(f"{node.host}: {error}") from None
