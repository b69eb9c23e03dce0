"""Machines as users see them: they take programs, and compile them as needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import demac_host.machine
from demac_compiler import build
from demac_runtime import exports, interrupts
from demac_runtime.accelerators import Synthesis
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BundleError, Error, RequestError, TargetError
from demac_runtime.image import Architecture, Image
from demac_runtime.resident import Resident
from demac_runtime.results import Run
from demac_runtime.targets import (
    ClusterTarget,
    MpiTarget,
    PynqTarget,
    SerialTarget,
    SimTarget,
    Target,
    parse_target,
)

from .kernels import FUNCTIONS, entry_of
from .program import Code, Entry, Program
from .recorder import Recorder, recorder_for

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Export:
    """An invoke that left its machine. Any machine can run it, and the first one then accepts the run."""

    entry: Entry
    packed: exports.Export = field(repr=False)
    _code: Code = field(repr=False)

    @property
    def arguments(self) -> Mapping[str, Any]:
        """Values by name. A pointer's is a `Span`: the elements of its sections, and the first's index."""
        return self.packed.arguments


Runnable = Entry | Program | Export | Callable[..., Any]


class Machine:
    """A connection to a machine. Use it in a `with` statement, or `close` it. Any thread may call it."""

    def __init__(
        self,
        machine: demac_host.machine.Machine,
        programs: dict[str, tuple[Program, Code]] | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._machine, self._recorder = machine, recorder
        self._programs = {} if programs is None else programs  # by the digests of their images
        self._offloaders: dict[Code, demac_host.machine.Machine] = {}
        self._closed = False
        self.description = machine.description

    def run(self, entry: Runnable, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> Run:
        """Runs a procedure to its end. See `submit`."""
        return self._call(lambda machine: machine.run, entry, arguments, named)

    def submit(
        self, entry: Runnable, arguments: Mapping[str, Any] | None = None, /, **named: Any
    ) -> Future[Run]:
        """Starts a procedure, a program's only entry, a Python function, or an invoke that was exported.

        Arguments go by keyword or in a mapping. `timeout` limits the run to that many seconds, unless it is
        a parameter that the mapping lacks. Mistakes raise at once. Cancelling the future stops the run.
        """
        return self._call(lambda machine: machine.submit, entry, arguments, named)

    def _call(
        self,
        method: Callable[[demac_host.machine.Machine], Callable[..., T]],
        entry: Runnable,
        arguments: Mapping[str, Any] | None,
        named: dict[str, Any],
    ) -> T:
        """Compiles the entry for this machine, and hands it on."""
        if arguments is not None and not isinstance(arguments, Mapping):
            raise RequestError(f"arguments go by name, as in run(program.fib, n=20), not as {arguments!r}")
        entry = entry_of(entry) if isinstance(entry, FUNCTIONS) else entry
        given = dict(entry.arguments if isinstance(entry, Export) else arguments or {})
        if isinstance(entry, Export):
            program, code, name = entry.entry.program, entry._code, entry.entry.name
        elif isinstance(entry, Entry | Program):
            entry = entry._default() if isinstance(entry, Program) else entry
            code, name = entry._code({key: value for key, value in named.items() if key != "timeout"} | given)
            program = entry.program
        else:
            raise RequestError(
                f"expected a procedure of a loaded program, such as program.fib, or a function, not {entry!r}"
            )
        if code.has_host and not self._runs_host_code:
            machine, image = self._offloader(program, code), code.image(Architecture.host(), "")
        else:
            machine, image = self._machine, self._image(program, code)

        procedure = image.procedure(name)
        is_argument = "timeout" not in given and any(p.name == "timeout" for p in procedure.parameters)
        timeout = None if is_argument else named.pop("timeout", None)
        given |= named
        if not (recorder := self._recorder) or isinstance(entry, Export):
            return method(machine)(image, name, given, timeout=timeout)
        watched = code.watched(procedure)
        recorder.write_if_due()
        outcome = method(machine)(image, name, given, timeout=timeout)
        if isinstance(outcome, Run):
            recorder.note(watched, watched.sizes(given), outcome)
        elif isinstance(outcome, Future):
            outcome.add_done_callback(partial(recorder.note_future, watched, watched.sizes(given)))
        return outcome

    def _image(self, program: Program, code: Code) -> Image:
        image = code.image(self.description.architecture, self.description.watch, self.description.synthesis)
        if image.digest not in self._programs and is_cluster(self.description.target):
            build.warn_of_fixed_tasks(image.procedures)
        self._programs[image.digest] = program, code
        return image

    @property
    def _runs_host_code(self) -> bool:
        is_cpu = self.description.target.partition(":")[0] == "cpu"
        return is_cpu and self.description.architecture is Architecture.host()

    def _offloader(self, program: Program, code: Code) -> demac_host.machine.Machine:
        """Runs a program's host code on this computer, and sends its kernels to this machine."""
        from demac_host.offloading import Offloader, check_kernels

        target = self.description.target
        if code not in self._offloaders:
            kernels = code.kernels(target)
            check_kernels(code.image(Architecture.host(), ""), target)
            made = Offloader(target, (self._machine, self._image(program, kernels)) if kernels else None)
            self._offloaders.setdefault(code, made)
        if self._closed:
            raise RequestError(f"the machine {target} is closed")
        return self._offloaders[code]

    def put(self, array: Any, dtype: Any = None) -> Resident:
        """Copies an array to the machine, where any number of runs can use and change it in place."""
        return self._machine.put(array, dtype)

    def export(self) -> Export | None:
        """Takes out the oldest movable invoke that has not started, if there is one.

        Its run keeps working meanwhile, and cannot end until the export is accepted, given back or rejected.
        """
        packed = self._machine.export()
        if packed is None:
            return None
        program, code = self._programs[packed.image.digest]
        return Export(Entry(program, packed.procedure.name), packed, code)

    def accept(self, export: Export, run: Run) -> None:
        """Completes an exported invoke with the results of running it on any machine."""
        self._machine.accept(export.packed, run)

    def give_back(self, export: Export) -> None:
        """Queues an exported invoke again, as if it had never left."""
        self._machine.give_back(export.packed)

    def reject(self, export: Export, error: Exception) -> None:
        """Fails the run that an invoke came from."""
        self._machine.reject(export.packed, error)

    def close(self) -> None:
        """Cancels what is still running, and frees the machine."""
        with interrupts.deferred():
            self._closed = True
            for machine in (*self._offloaders.values(), self._machine):
                machine.close()
            if self._recorder:
                self._recorder.close()

    def __enter__(self) -> Machine:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<demac.Machine {self.description.target}>"


def connect(target: str = "cpu", *, record: bool = True) -> Machine:
    """Opens the machine that a target string names, such as `cpu:workers=2` or `sim:cores=8`.

    With `record`, the times of its runs go into the knowledge base.
    """
    if not isinstance(target, str):
        raise TargetError(f"a target is a string such as `cpu` or `sim:cores=4`, not {target!r}")
    programs: dict[str, tuple[Program, Code]] = {}

    def compile_again(
        image: Image, architecture: Architecture, watch: str, synthesis: Synthesis | None
    ) -> Image:
        return programs[image.digest][1].image(architecture, watch, synthesis)

    parsed = parse_target(target)
    machine, recorder = open_target(parsed, compile_again), recorder_for(parsed) if record else None
    if recorder:
        recorder.advise(machine, lambda image, procedure: programs[image.digest][1].watched(procedure))
    return Machine(machine, programs, recorder)


def is_cluster(target: str) -> bool:
    return target.partition(":")[0] in ("cluster", "mpi")


def architecture_of(target: Target) -> Architecture:
    """A cluster's is its first node's."""
    if isinstance(target, ClusterTarget | MpiTarget):
        from .clusters import machines_of

        first = parse_target(machines_of(target)[0][0])
        try:
            return architecture_of(first)
        except BundleError:  # a board that is up no longer needs its bundle's folder
            return Architecture.fpga(floating=True, scheduled=True)
    if isinstance(target, SimTarget):
        return Architecture.fpga(
            floating=target.floating, scheduled=target.scheduled, linked=bool(target.array)
        )
    if isinstance(target, PynqTarget) and not (target.bundle or target.host):
        from demac_host.pynq import flashed

        with suppress(Error):  # opening the board will say what is wrong
            return flashed.recall("").bundle.manifest.architecture
    if isinstance(target, PynqTarget | SerialTarget):  # a board says what it holds only when it is opened
        bundle = Bundle.read(Path(target.bundle)) if target.bundle else None
        alone = bundle.manifest.architecture if bundle else Architecture.fpga(floating=True, scheduled=True)
        is_array = isinstance(target, SerialTarget) and target.array is not None
        return Architecture.fpga(floating=alone.has_zfinx, scheduled=True, linked=True) if is_array else alone
    return Architecture.cpu(target.emulate)


def synthesis_of(target: Target) -> Synthesis | None:
    """A board says what it needs only when it is opened, and a cluster's head compiles for each node."""
    return target.provision.synthesis if isinstance(target, SimTarget) else None


def open_target(
    target: Target,
    compiler: Callable[[Image, Architecture, str, Synthesis | None], Image] | None = None,
    first: Image | None = None,
) -> demac_host.machine.Machine:
    """A cluster needs a `compiler`, which gives the program of an image for another kind of machine.

    A simulator that is given its `first` image starts with that one's accelerators.
    Each kind's packages are imported only when it is used, which keeps start-up short.
    """
    if isinstance(target, ClusterTarget | MpiTarget):
        from .clusters import open_cluster

        assert compiler is not None
        return open_cluster(target, compiler)
    if isinstance(target, SimTarget):
        from demac_sim.machine import open_machine

        return open_machine(target, first)
    if isinstance(target, SerialTarget):
        from demac_host.serial.machine import open_board

        return open_board(target)
    if isinstance(target, PynqTarget) and target.host:
        from .clusters import open_remote_board

        assert compiler is not None
        return open_remote_board(target, compiler)
    if isinstance(target, PynqTarget):
        from demac_host.pynq import machine

        return machine.open_board(target)
    from demac_host.cpu import CpuMachine

    if target.emulate:
        from demac_toolchain import qemu

        return CpuMachine(target, qemu.command(architecture_of(target)))
    return CpuMachine(target)
