"""The counters of an array's boards and links, as each run's statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.array_registers import COUNTERS, MANAGER_COUNTERS, LinkCounter
from demac_runtime.fpga.records import RUNS
from demac_runtime.results import BoardStats, CoreStats, LinkStats, Stats, combined

from ..fpga.counters import Counters
from .device import ArrayDevice

if TYPE_CHECKING:
    from ..fpga.loaded import LoadedImage

_WRAP = 1 << 32


class ArrayCounters(Counters):
    """`parts` are the boards that have the image. `repeats` is the offset of their `codir_repeats`."""

    def __init__(self, device: ArrayDevice, parts: Sequence[LoadedImage], repeats: int) -> None:
        self._array, self._repeats = device, repeats
        self._parts = [(part.device, part.counters) for part in parts]
        self._width = MANAGER_COUNTERS + len(LinkCounter) * len(device.topology.ports)
        self._seen: dict[int, list[list[int]]] = {}
        self._sums: dict[int, list[list[int]]] = {}
        self._repeated = [[0] * len(parts) for _ in range(RUNS)]

    def begin(self, run: int) -> None:
        self._seen[run] = self._read_managers()
        self._sums[run] = [[0] * self._width for _ in range(self._array.boards)]

    def update(self, run: int) -> None:
        for _, counters in self._parts:
            counters.update(run)
        self._update_managers(run)

    def take(self, run: int, seconds: float, cycles: int | None = None) -> Stats:
        array, cycles = self._array, self._array.run_cycles(run)
        self._update_managers(run)
        sums, self._sums[run] = self._sums[run], [[0] * self._width for _ in range(array.boards)]
        parts = [counters.take(run, seconds, cycles) for _, counters in self._parts]
        parts += [Stats(0, 0, 0, cores=(CoreStats(0, cycles, 0, 0, 0, 0, 0),) * array.cores)] * (
            array.boards - len(parts)
        )
        borrowed = self._take_repeats(run)
        return Stats(
            tps=sum(part.tps for part in parts) - sum(borrowed),
            codelets=sum(part.codelets for part in parts),
            seconds=seconds,
            cycles=cycles,
            # Another board's clock is not board 0's, and it does not see `done`.
            cores=tuple(replace(core, idle=max(0, core.idle)) for part in parts for core in part.cores or ()),
            accelerators=combined(each for part in parts for each in part.accelerators or ()) or None,
            boards=tuple(
                map(BoardStats, (part.codelets for part in parts), borrowed, (own[0] for own in sums))
            ),
            links=self._links(sums),
        )

    def _take_repeats(self, run: int) -> list[int]:
        array, address = self._array, GLOBAL + self._repeats + 4 * run
        others = array.post.read([(number, address, 1) for number in range(1, len(self._parts))])
        before, self._repeated[run] = (
            self._repeated[run],
            [array.word(address), *((it or [0])[0] for it in others)],
        )
        counts = [(new - old) % _WRAP for new, old in zip(self._repeated[run], before, strict=True)]
        return counts + [0] * (array.boards - len(counts))

    def _read_managers(self) -> list[list[int]]:
        return self._array.post.get(range(len(self._parts)), COUNTERS, self._width)

    def _update_managers(self, run: int) -> None:
        before, self._seen[run] = self._seen[run], self._read_managers()
        for sums, old, new in zip(self._sums[run], before, self._seen[run], strict=False):
            sums[:] = (total + (now - then) % _WRAP for total, then, now in zip(sums, old, new, strict=True))

    def _links(self, sums: list[list[int]]) -> tuple[LinkStats, ...]:
        topology = self._array.topology

        def count(board: int, port: object, counter: LinkCounter) -> int:
            return sums[board][MANAGER_COUNTERS + len(LinkCounter) * topology.ports.index(port) + counter]

        return tuple(
            LinkStats(
                board,
                str(port),
                there.board,
                bytes_sent=4 * count(board, port, LinkCounter.WORDS),
                resent=count(board, port, LinkCounter.RESENT),
                damaged=count(there.board, there.port, LinkCounter.DAMAGED),
            )
            for board in range(topology.boards)
            for port, there in topology.neighbours(board).items()
        )
