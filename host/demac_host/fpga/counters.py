"""The counters of cores and units, as each run's statistics."""

from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import Counter
from demac_runtime.results import CoreStats, Stats

from .device import Device
from .units import Units


class Counters:
    """Follows the counters from when the machine is enabled, which clears them."""

    def __init__(self, device: Device, units: Units) -> None:
        self._device, self._units = device, units
        self._read = {run: self._zeros() for run in range(RUNS)}
        self._totals = {run: self._zeros() for run in range(RUNS)}

    def begin(self, run: int) -> None:
        """A run is about to start. Its counters are its own, so there is nothing to note."""

    def update(self, run: int) -> None:
        """This must be called before a counter can have wrapped."""
        self._units.update(run)
        before, self._read[run] = self._read[run], self._device.counters(run)
        for totals, new, old in zip(self._totals[run], self._read[run], before, strict=True):
            for counter in Counter:
                totals[counter] += (new[counter] - old[counter]) % (1 << 32)
            totals[Counter.PEAK_FRAMES] = new[Counter.PEAK_FRAMES]

    def take(self, run: int, seconds: float, cycles: int | None = None) -> Stats:
        """The statistics of a run that has no task left. The next run of that number starts from zero.

        Its `cycles` are given if another board has counted them.
        """
        self.update(run)
        cores, self._totals[run] = self._totals[run], self._zeros()
        cycles = self._device.run_cycles(run) if cycles is None else cycles
        accelerators, completed = self._units.take(run)
        linked = self._units.linked(accelerators)
        return Stats(
            tps=sum(core[Counter.INVOKES] for core in cores) + linked,
            codelets=sum(core[Counter.CODELETS] for core in cores) + completed + linked,
            seconds=seconds,
            cycles=cycles,
            accelerators=accelerators or None,
            cores=tuple(
                CoreStats(
                    busy=core[Counter.BUSY],
                    idle=cycles - core[Counter.BUSY] - core[Counter.STALLED],
                    stalled=core[Counter.STALLED],
                    codelets=core[Counter.CODELETS],
                    steals=core[Counter.STEALS],
                    spills=core[Counter.SPILLS],
                    peak_frames=core[Counter.PEAK_FRAMES],
                )
                for core in cores
            ),
        )

    def _zeros(self) -> list[list[int]]:
        return [[0] * len(Counter) for _ in range(self._device.cores)]
