"""The machine that a program is mapped for, and what a mapped program takes on it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from statistics import median_high

from demac_hdl.config import Config
from demac_runtime.errors import TargetError
from demac_runtime.results import KernelStats, Run
from demac_runtime.targets import CpuTarget, SimTarget, parse_target
from demac_sim.machine import config_of

from . import hosts, trials
from .folder import Mapped
from .trials import Behaviour, Workload

Runner = Callable[..., Run]
"""Runs a mapped folder on a target. It comes from above, where machines are opened."""


@dataclass(frozen=True)
class KernelTime:
    """All of a kernel's calls. On an FPGA, `seconds` is its `cycles` plus the host's modelled transfers."""

    calls: int
    seconds: float
    cycles: int | None = None


@dataclass(frozen=True)
class Trial:
    """One run of a mapped program. `kernels` go by name."""

    behaviour: Behaviour
    kernels: Mapping[str, KernelTime]


class Platform:
    """`cpu`, or `sim`, which is taken to sit in a PYNQ-Z2 beside its Cortex-A9."""

    def __init__(self, target: str, runner: Runner) -> None:
        parsed = parse_target(target)
        if not isinstance(parsed, CpuTarget | SimTarget):
            like = "sim:cores=N" if target.lstrip().startswith(("pynq", "serial")) else "cpu` or `sim"
            raise TargetError(
                f"the mapper tries its designs on one machine of this computer. Map `--on {like}`, "
                f"and run the folder on `{target}`"
            )
        if isinstance(parsed, CpuTarget) and (parsed.emulate or parsed.watch):
            raise TargetError(f"times on `{target}` are not a machine's own; map for plain `cpu`")
        if isinstance(parsed, SimTarget) and (parsed.waves or parsed.trace == "on"):
            raise TargetError("`waves` and `trace` are keys for a run, and not for mapping")
        if isinstance(parsed, SimTarget) and parsed.array:
            raise TargetError(
                f"the mapper designs for one board. Map without `boards`, and run the folder on `{target}`"
            )
        self.target: CpuTarget | SimTarget = parsed
        self._runner = runner

    def __str__(self) -> str:
        return str(self.target)

    @property
    def is_fpga(self) -> bool:
        return isinstance(self.target, SimTarget)

    @property
    def cores(self) -> int:
        return self.target.cores if isinstance(self.target, SimTarget) else self.target.workers

    @property
    def has_accelerators(self) -> bool:
        return isinstance(self.target, SimTarget) and self.target.provision.synthesis is not None

    @property
    def machine(self) -> Config:
        """The FPGA machine, without accelerators."""
        return config_of(self._simulated)

    @property
    def megahertz(self) -> int:
        return self._simulated.clock

    @property
    def _simulated(self) -> SimTarget:
        if not isinstance(self.target, SimTarget):
            raise TargetError(f"`{self}` has no FPGA; use a target such as `sim:cores=2`")
        return self.target

    def seconds(self, cycles: float) -> float:
        """Of the FPGA's clock."""
        return cycles / (self.megahertz * 1e6)

    def run(self, program: Mapped, workload: Workload) -> Trial:
        """On a CPU, a short run is made several times, and each kernel's least time counts."""
        behaviour, run = trials.mapped(program, str(self.target), workload, self._runner)
        runs = [run.stats]
        while program.kernels and not self.is_fpga and trials.is_worth_repeating([s.seconds for s in runs]):
            runs.append(trials.mapped(program, str(self.target), workload, self._runner)[1].stats)
        kernels = sorted((each for stats in runs for each in stats.kernels or ()), key=lambda k: -k.seconds)
        return Trial(behaviour, {each.name: self._time(each) for each in kernels})

    def arguments(self, program: Mapped, workload: Workload) -> dict[str, dict[str, int]]:
        """The median of each kernel's integer arguments, from a run on this computer."""
        seen: dict[str, dict[str, list[int]]] = {}

        def note(kernel: str, arguments: Mapping[str, object], _: Run) -> None:
            for name, value in arguments.items():
                if isinstance(value, Integral):
                    seen.setdefault(kernel, {}).setdefault(name, []).append(int(value))

        trials.mapped(program, "cpu", workload, partial(self._runner, observe=note))
        return {
            kernel: {name: median_high(all_) for name, all_ in own.items()} for kernel, own in seen.items()
        }

    def _time(self, stats: KernelStats) -> KernelTime:
        if not self.is_fpga:
            return KernelTime(stats.calls, stats.seconds)
        handling = stats.calls * hosts.CALL_SECONDS + hosts.transfer_seconds(stats.bytes_in, stats.bytes_out)
        return KernelTime(stats.calls, self.seconds(stats.cycles or 0) + handling, stats.cycles or 0)
