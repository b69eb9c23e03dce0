"""The ZeroMQ communicator. Every connection is authenticated and encrypted with CURVE."""

from __future__ import annotations

import errno
import logging
import resource
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

import zmq
from zmq.utils import z85

from demac_host.guests import Bytes
from demac_runtime.errors import ToolError

from ..frames import LONGEST
from . import Communicator

SILENCE_SECONDS = 3.0
"""A node that answers no heartbeat for so long is lost. ZeroMQ's thread answers, whatever Python does."""

_HEAD_SILENCE_SECONDS = 10.0
_HEARTBEAT_MILLISECONDS = 500
_SWEEP_SECONDS = 2.0
_ROUTE = "route:"
_MOST_EAGER, _MOST_AT_ONCE, _MOST_QUEUED = 32, 256, 4096
_CURVE_OVERHEAD, _LEAST_FILES, _MOST_FILES = 64, 128, 16384
_FAILURES = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
_IN, _NO_WAIT, _MORE = int(zmq.POLLIN), int(zmq.NOBLOCK), int(zmq.SNDMORE)


def require_curve() -> None:
    if not zmq.has("curve"):
        raise ToolError("this pyzmq was built without CURVE, which every connection needs; use its wheel")


def allow_more_files() -> None:
    """Each peer takes four, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < _LEAST_FILES:
        raise ToolError(f"a cluster needs at least {_LEAST_FILES} open files, and `ulimit -Hn` allows {hard}")
    if 0 <= soft < _MOST_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (_MOST_FILES if hard < 0 else min(hard, _MOST_FILES), hard)
        )


@dataclass(frozen=True)
class Keys:
    """One pair that every node listens with, and one that the head and every node connect with."""

    node_public: str
    node_secret: str = field(repr=False)
    client_public: str
    client_secret: str = field(repr=False)

    @staticmethod
    def new() -> Keys:
        require_curve()
        return Keys(*(key.decode() for _ in range(2) for key in zmq.curve_keypair()))


class ZeroMq(Communicator):
    """A node listens on a ROUTER. Anyone reaches it through a DEALER, at an address like `tcp://host:port`.

    Only the head sends heartbeats and waits on its DEALERs. A node has one for each peer, and would spend
    most of its time on them.
    """

    patience = 15.0

    def __init__(self, keys: Keys) -> None:
        require_curve()
        allow_more_files()
        self._keys, self._context = keys, zmq.Context()
        self._context.set(zmq.MAX_SOCKETS, self._context.get(zmq.SOCKET_LIMIT))
        self._router: zmq.Socket | None = None
        self._guard: zmq.Socket | None = None
        self._dealers: dict[str, tuple[zmq.Socket, zmq.Socket]] = {}
        self._addresses: dict[zmq.Socket, str] = {}
        self._watched: list[tuple[zmq.Socket | int, int]] = []
        self._connecting: set[zmq.Socket] = set()
        self._broken: list[str] = []
        self._serial, self._swept_at = 0, 0.0

    def listen(self, host: str, port: int) -> int:
        """Gives the port, which is any free one if `port` is 0."""
        self._guard = self._context.socket(zmq.REP)
        self._guard.bind("inproc://zeromq.zap.01")
        self._router = router = self._socket(zmq.ROUTER)
        router.curve_server, router.curve_secretkey = True, self._keys.node_secret.encode()
        router.zap_domain, router.router_mandatory, router.ipv6 = b"demac", True, ":" in host
        try:
            router.bind(f"tcp://{f'[{host}]' if ':' in host else host}:{port or '*'}")
        except zmq.ZMQError as error:
            raise ToolError(f"cannot listen at {host}, port {port}: {error.strerror}") from None
        self._watched = [(self._guard, _IN), (router, _IN)]
        return int(router.get_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def send(self, address: str, frame: bytes) -> bool:
        try:
            if self._router and address.startswith(_ROUTE):
                self._router.send(bytes.fromhex(address[len(_ROUTE) :]), _NO_WAIT | _MORE)
                self._router.send(frame, _NO_WAIT)
            else:
                self._dealer(address).send(frame, _NO_WAIT)
        except zmq.Again:
            pass
        except zmq.ZMQError as error:
            if error.errno == errno.EMFILE:
                raise ToolError(
                    "there are too many open files for another connection; `ulimit -n` raises the limit"
                ) from None
            return False
        return True

    def wait(self, seconds: float, files: Sequence[int]) -> tuple[list[tuple[str, Bytes]], list[int]]:
        timeout = -1 if seconds == inf else round(1000 * min(seconds, 3600) + 0.3)
        return self._poll([*self._watched, *[(file, _IN) for file in files]], timeout)

    def expect(self, address: str, *, peers: int) -> None:
        if peers <= _MOST_EAGER:
            with suppress(zmq.ZMQError):
                self._dealer(address)

    def is_connecting(self) -> bool:
        self._poll([(monitor, _IN) for monitor in self._connecting], 0)
        return bool(self._connecting)

    def broken(self) -> list[str]:
        if self._router and time.monotonic() >= self._swept_at + _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            self._poll([(socket, _IN) for socket in self._addresses], 0)
        broken, self._broken = self._broken, []
        return broken

    def forget(self, address: str) -> None:
        if sockets := self._dealers.pop(address, None):
            sockets[0].disable_monitor()
            for socket in sockets:
                del self._addresses[socket]
                self._connecting.discard(socket)
                socket.close(0)
            self._watched = [item for item in self._watched if item[0] not in sockets]

    def close(self) -> None:
        for dealer, _ in self._dealers.values():
            dealer.disable_monitor()
        self._context.destroy(linger=100)

    def _socket(self, kind: int) -> zmq.Socket:
        socket = self._context.socket(kind)
        socket.linger, socket.maxmsgsize = 0, LONGEST + _CURVE_OVERHEAD
        socket.sndhwm, socket.rcvhwm = _MOST_QUEUED, 0
        socket.handshake_ivl, socket.tcp_keepalive = int(1000 * _HEAD_SILENCE_SECONDS), 1
        return socket

    def _dealer(self, address: str) -> zmq.Socket:
        if address not in self._dealers:
            keys, dealer = self._keys, self._socket(zmq.DEALER)
            dealer.curve_serverkey, dealer.ipv6 = keys.node_public.encode(), "[" in address
            dealer.curve_publickey = keys.client_public.encode()
            dealer.curve_secretkey = keys.client_secret.encode()
            self._serial += 1
            monitor = dealer.get_monitor_socket(
                _FAILURES | zmq.EVENT_HANDSHAKE_SUCCEEDED, f"inproc://monitor{self._serial}"
            )
            self._dealers[address] = dealer, monitor
            self._addresses |= {dealer: address, monitor: address}
            self._connecting.add(monitor)
            if not self._router:
                dealer.heartbeat_ivl = _HEARTBEAT_MILLISECONDS
                dealer.heartbeat_timeout = int(1000 * SILENCE_SECONDS)
                dealer.heartbeat_ttl = int(1000 * _HEAD_SILENCE_SECONDS)
                self._watched += [(dealer, _IN), (monitor, _IN)]
            dealer.connect(address)
        return self._dealers[address][0]

    def _poll(
        self, watched: list[tuple[zmq.Socket | int, int]], timeout: int
    ) -> tuple[list[tuple[str, Bytes]], list[int]]:
        frames: list[tuple[str, Bytes]] = []
        readable = []
        for ready, _ in zmq.zmq_poll(watched, timeout):
            if isinstance(ready, int):
                readable.append(ready)
            elif ready is self._guard:
                self._authenticate(ready)
            elif ready is self._router or ready is self._dealers[self._addresses[ready]][0]:
                self._read(ready, frames)
            else:
                self._connecting.discard(ready)
                if int.from_bytes(ready.recv_multipart()[0][:2], sys.byteorder) & _FAILURES:
                    self._broken.append(self._addresses[ready])
        return frames, readable

    def _read(self, socket: zmq.Socket, frames: list[tuple[str, Bytes]]) -> None:
        for _ in range(_MOST_AT_ONCE):
            address = _ROUTE + socket.recv().hex() if socket is self._router else self._addresses[socket]
            data = socket.recv()
            while socket.get(zmq.RCVMORE):  # a frame is one part
                data = socket.recv()[:0]
            frames.append((address, data))
            if not zmq.zmq_poll([(socket, _IN)], 0):
                return

    def _authenticate(self, guard: zmq.Socket) -> None:
        """Answers a request of ZeroMQ's authentication protocol, ZAP."""
        version, request, _, host, _, mechanism, *credentials = guard.recv_multipart()
        is_ours = mechanism == b"CURVE" and credentials == [z85.decode(self._keys.client_public.encode())]
        if not is_ours:
            logging.getLogger("demac").warning(
                "refused a connection from %s: it has another key", host.decode()
            )
        guard.send_multipart([version, request, b"200" if is_ours else b"400", b"", b"", b""])
