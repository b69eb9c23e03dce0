"""`RankFleet`: the ranks that `mpiexec` or `srun` has started. Each is a node; rank 0 is also the head."""

from __future__ import annotations

import atexit
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NoReturn

from demac_runtime.errors import Error, RequestError
from demac_runtime.targets import physical_memory, shared_target

from .. import frames
from ..communicators import mpi
from ..communicators.mpi import Mpi
from ..head.contacts import Listed
from ..head.machine import Fleet
from ..messages import Stop
from ..node.agent import Agent, Opener


class _World:
    """This process's place among the ranks. Others than rank 0 follow its orders until it ends."""

    def __init__(self) -> None:
        self.library = mpi.library()
        self.ranks = self.library.COMM_WORLD.Dup()
        self.neighbours = self.ranks.Split_type(self.library.COMM_TYPE_SHARED).Get_size()
        self.fleet: RankFleet | None = None

    def order(self, target: str | None) -> tuple[str | None, Any]:
        """Rank 0 says what the next cluster's nodes are, or that there will be none. Others learn it."""
        text = bytearray((target or "").encode().ljust(4096, b"\0"))
        Mpi(self.ranks, is_head=False).drain_until(self.ranks.Ibcast([text, self.library.BYTE]))
        target = text.rstrip(b"\0").decode() or None
        return target, target and self.ranks.Dup()

    def serve(self, ranks: Any, target: str, open_target: Opener) -> None:
        """Is a node until the head says stop. A failure ends the whole job."""
        rank, communicator = ranks.Get_rank(), Mpi(ranks, is_head=False)
        try:
            agent = Agent(
                f"rank{rank}", [self.share_of(target)], open_target, physical_memory() // 4 // self.neighbours
            )
            agent.serve(communicator)
            communicator.close()
        except BaseException as error:
            cause = error if isinstance(error, Error) else repr(error)
            print(f"demac: rank {rank} failed: {cause}", file=sys.stderr, flush=True)
            self.ranks.Abort(error.exit_status if isinstance(error, Error) else 1)

    def share_of(self, target: str) -> str:
        """A rank that the launcher has bound to some of the cores has those to itself."""
        is_bound = len(os.sched_getaffinity(0)) * self.neighbours <= (os.cpu_count() or 1)
        return shared_target(target, 1 if is_bound else self.neighbours)

    def dismiss(self) -> None:
        if self.fleet:
            self.fleet.close()
        self.order(None)


@cache
def join(open_target: Opener) -> _World:
    """Returns on rank 0 alone. Other ranks serve it, and exit when it does."""
    world = _World()
    if world.ranks.Get_rank():
        _follow(world, open_target)
    atexit.register(world.dismiss)
    return world


def _follow(world: _World, open_target: Opener) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it is for the head to act on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    while (order := world.order(None))[0]:
        world.serve(order[1], order[0] or "", open_target)
    world.library.Finalize()
    sys.stdout.flush()
    # The rest of the user's program is the head's alone, even its `finally` blocks. MPICH needs C's own exit,
    # in which it takes leave of its launcher.
    ctypes.CDLL(None).exit(0)
    os._exit(0)


class RankFleet(Fleet):
    """`communicator` is the head's."""

    def __init__(self, each: str, open_target: Opener) -> None:
        self._world = world = join(open_target)
        if world.fleet:
            raise RequestError("the ranks already serve a connection to `mpi`; close that one first")
        world.fleet, (_, self._ranks) = self, world.order(each)
        self.communicator, self.own_target = Mpi(self._ranks, is_head=True), world.share_of(each)
        self._listed = [Listed(f"rank{rank}", mpi.address_of(rank)) for rank in range(self._ranks.Get_size())]
        self._node = threading.Thread(
            target=world.serve, args=(self._ranks, each, open_target), name="demac node", daemon=True
        )
        self._node.start()

    def nodes(self) -> Sequence[Listed]:
        return self._listed

    def revive(self) -> None:
        """A rank that dies takes the others with it."""

    def close(self) -> None:
        if self._world.fleet is self:
            self._world.fleet = None
            for node in self._listed:
                self.communicator.send(node.address, frames.control(Stop()))
            self._node.join()
            self.communicator.close()
