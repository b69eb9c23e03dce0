"""Where each node listens, and where the others find it."""

from __future__ import annotations

import socket
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from demac_runtime.errors import TargetError, ToolError

from .description import Node

LOOPBACK = "127.0.0.1"
_KNOCK_SECONDS = 1.0


@dataclass(frozen=True)
class Place:
    """`computer` is empty for this one. The others are IP addresses, which need no resolver."""

    computer: str
    address: str
    bind: str

    def endpoint(self, port: int) -> str:
        return f"tcp://[{self.address}]:{port}" if ":" in self.address else f"tcp://{self.address}:{port}"


def place_of(node: Node, hostname: str) -> Place:
    """`hostname` is what ssh makes of the node's `host`. A node listens at its address alone by default."""
    bind = _resolved(node, node.bind) if node.bind else ""
    if node.address:
        address = _resolved(node, node.address)
    elif bind and not ip_address(bind).is_unspecified:
        address = bind
    else:
        address = _resolved(node, hostname) if node.host else LOOPBACK
        hostname = address if _is_loopback(address) else hostname
    if ip_address(address).is_unspecified:
        raise TargetError(f"node `{node.name}`: nobody can connect to {address}; that is a value for `bind`")
    return Place("" if not node.host or _is_loopback(hostname) else hostname, address, bind or address)


def check(nodes: Sequence[Node], places: Mapping[str, Place]) -> None:
    """Refuses nodes that could not all reach each other. Those that have no place are passed over."""
    placed = [(node, places[node.name]) for node in nodes if node.name in places]
    distant = [node.name for node, place in placed if place.computer]
    for node, place in placed if distant else ():
        if not (_is_loopback(place.address) or _is_loopback(place.bind)):
            continue
        stranger = "the head" if place.computer else f"node `{distant[0]}`, on another computer,"
        raise TargetError(
            f"node `{node.name}` is on loopback alone, where {stranger} cannot reach it. Give it an "
            "`address` on the network that the nodes share (in a hostfile, `address=...`), "
            "and no loopback `bind`"
        )
    ports = Counter((place.computer, place.bind, node.port) for node, place in placed if node.port)
    for (_, bind, port), count in ports.items():
        if count > 1:
            raise TargetError(f"{count} nodes would listen at {bind}, port {port}; give each its own `port`")


def refuses(endpoint: str) -> bool:
    """Whether the computer is there, and says that nothing listens at the port."""
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _KNOCK_SECONDS).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _resolved(node: Node, name: str) -> str:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise ToolError(
            f"node `{node.name}`: this computer cannot find `{name}` ({getattr(error, 'strerror', error)}). "
            "The head connects to a node directly, at its `address`"
        ) from None
    return str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0])


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost" or name == socket.gethostname()
