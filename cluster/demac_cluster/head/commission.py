"""`Commission`: one job at the head, which connects its coordinator with the nodes."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from math import inf

from demac_host.job import Job
from demac_runtime import __version__
from demac_runtime.accelerators import Synthesis
from demac_runtime.errors import RunError, TargetError, listing
from demac_runtime.image import Architecture, Image
from demac_runtime.targets import physical_memory
from demac_runtime.trace import Trace

from .. import codec, traces
from ..communicators import Communicator
from ..frames import Frame, Kind
from ..logic.coordinator import CANCELLED, Coordinator, Interruption, Invitation, Loss
from ..logic.events import Tick
from ..logic.links import Links
from ..messages import CORES, HEAD, HOST, About, Envelope, Equipment, Keep, Member, member_at, station_of
from . import entry
from .contacts import Contact

Compiler = Callable[[Image, Architecture, str, Synthesis | None], Image]
"""Gives the program of an image for another architecture, `watch` and synthesis."""

Background = Callable[[Callable[[], dict[Equipment, str]]], "Future[dict[Equipment, str]]"]


class Commission:
    """Its images are compiled in the `background`, since the head's thread must never be long away."""

    def __init__(
        self,
        job: Job,
        communicator: Communicator,
        compiler: Compiler,
        background: Background,
        *,
        target: str,
        traced: bool,
        forecast: Mapping[str, float],
    ) -> None:
        self._forecast = forecast
        self.job, self.number = job, secrets.randbits(63)
        self.first: Sequence[Contact] = ()
        self._communicator, self._compiler, self._background = communicator, compiler, background
        self._target, self._is_traced = target, traced
        self._parcel = entry.parcel_of(job.call)
        self._links = Links(self.number, HEAD, physical_memory())
        self._coordinator: Coordinator | None = None
        self._contacts: dict[int, Contact] = {}
        self._images: dict[Contact, Future[dict[Equipment, str]]] = {}
        self._compiled: dict[tuple[Architecture, Synthesis | None], tuple[Image, str]] = {}
        self._warnings: set[str] = set()
        self._is_interrupted = False

    @property
    def is_over(self) -> bool:
        return self._coordinator.is_over if self._coordinator else self.job.future.done()

    def deadline(self) -> float:
        return min(self._links.deadline(), self._coordinator.deadline if self._coordinator else inf)

    def receive(self, frame: Frame, now: float) -> bool:
        """False if its station is not in the job, or is no more."""
        if (
            not self._coordinator
            or frame.source not in self._contacts
            or frame.source in self._coordinator.outcome.lost
        ):
            return False
        if frame.kind == Kind.GONE:
            self._handle(Loss(frame.source), now)
            return True
        for data in self._links.receive(frame, now):
            envelope = codec.decode(data)
            if station_of(envelope.sender) != frame.source:
                raise codec.Malformed("a message is not from the station of its frame")
            self._handle(envelope, now)
        return True

    def advance(self, contacts: Sequence[Contact], now: float) -> None:
        """Begins once the `first` nodes have their images. Any others of `contacts` that are up then join."""
        if not self._coordinator and not (self.first and self._begin()):
            return
        assert self._coordinator is not None
        if self.job.future.cancelled() and not self._is_interrupted:
            self._is_interrupted = True
            self._handle(Interruption(), now)
        silent = self._links.silent(self._communicator.patience)
        for station, contact in list(self._contacts.items()):
            if contact.has_failed or station in silent:
                self._handle(Loss(station), now)
        for contact in contacts if self._coordinator.takes_joiners else ():
            if (
                _is_up(contact)
                and contact not in self._contacts.values()
                and self._images_for(contact).done()
            ):
                self._handle(self._invitation(contact), now)
        self._handle(Tick(), now)
        for station in self._contacts if self.is_over else ():
            self._links.beat(station)
        for station in self._coordinator.outcome.lost:
            self._links.drop(station)
        for station, data in self._links.flush(now):
            self._communicator.send(self._contacts[station].listed.address, data)

    def conclude(self) -> None:
        """Gives the job's future its result. It may take a while, and uses no communicator."""
        if not self._coordinator:
            return
        job, outcome = self.job, self._coordinator.outcome
        if outcome.failure is None and outcome.results is not None:
            outputs = entry.outputs_of(job.call, outcome.results)
            printed, stats = entry.printed_in(outcome), entry.stats_of(outcome)
            job.finish(outputs, printed, stats, self._target, self._build_id(), self._trace())
        elif outcome.failure and outcome.failure.kind != CANCELLED:
            error = entry.error_of(outcome, job.timeout)
            if isinstance(error, RunError):
                error.trace = self._trace()
            job.fail(error, entry.printed_in(outcome))

    def _build_id(self) -> str | None:
        """The one that all of the job's FPGAs have, if there is one."""
        assert self._coordinator is not None
        machines = (each for c in self._contacts.values() if c.about for each in c.about.machines)
        reported = {report.build_id for report in self._coordinator.outcome.reports.values()} - {""}
        builds = reported or {machine.build_id for machine in machines if machine.build_id}
        return builds.pop() if len(builds) == 1 else None

    def _begin(self) -> bool:
        up = [contact for contact in self.first if contact.about]
        if not up:
            names = listing(contact.listed.name for contact in self.first)
            raise RunError(f"no node of the cluster answers: {names}. `demac cluster up` starts them")
        if [contact for contact in up if not self._images_for(contact).done()]:
            return False
        call, invitations = self.job.call, [self._invitation(contact) for contact in self.first]
        node = call.node(len(invitations))
        if node is None:
            able = [each.members for each in invitations if each.address]
            suited = [each for each in able if any(member.side == call.procedure.side for member, _ in each)]
            node = (suited or able)[0][0][0].node
        self._coordinator = Coordinator(
            call.image.procedures,
            self._parcel,
            invitations,
            node=node,
            timeout=self.job.timeout,
            is_traced=self._is_traced,
            seed=self.number,
        )
        return True

    def _machines(self, about: About) -> list[Equipment]:
        needs_host = any(procedure.side == HOST for procedure in self.job.call.image.procedures)
        return [machine for machine in about.machines if machine.listed or needs_host]

    def _images_for(self, contact: Contact) -> Future[dict[Equipment, str]]:
        assert contact.about is not None
        if contact.about.version != __version__:
            raise TargetError(
                f"node `{contact.listed.name}` runs demac {contact.about.version}, and this is "
                f"{__version__}. `demac cluster down` and `up` renew it"
            )
        if contact not in self._images:
            self._images[contact] = self._background(partial(self._compile, self._machines(contact.about)))
        return self._images[contact]

    def _compile(self, machines: Sequence[Equipment]) -> dict[Equipment, str]:
        call, texts = self.job.call, {}
        for machine in machines:
            kind = architecture, synthesis = Architecture(machine.architecture), machine.provision.synthesis
            if kind not in self._compiled:
                watch = "trace" if self._is_traced and not architecture.is_fpga else ""
                image = self._compiler(call.image, architecture, watch, synthesis)
                self._compiled[kind] = image, image.to_json()
            image, texts[machine] = self._compiled[kind]
            for warning in machine.provision.check(image, call.procedure):
                if warning not in self._warnings:
                    self._warnings.add(warning)
                    self.job.warn(warning)
        return texts

    def _invitation(self, contact: Contact) -> Invitation:
        station = len(self._contacts) + 1
        self._contacts[station] = contact
        name, names = contact.listed.name, [each.listed.name for each in self.first]
        node, joined = (
            names.index(name) if name in names else (station - 1) % len(names),
            station > len(names),
        )
        if contact not in self._images or contact.about is None:
            return Invitation(station, "", ((Member(2 * station, name, node), ""),))
        images = self._images[contact].result()
        members = tuple(
            (
                Member(member_at(station, machine.side), name, node, machine.listed, joined),
                images[machine],
            )
            for machine in self._machines(contact.about)
        )
        size = sum(buffer.size for buffer in self.job.call.buffers)
        forecasts = tuple(
            (member_at(station, machine.side), Keep(round(self._forecast[machine.target] * 1e9), size))
            for machine in self._machines(contact.about)
            if machine.target in self._forecast and contact.about.takes_forecasts
        )
        return Invitation(station, contact.listed.address, members, forecasts)

    def _handle(self, event: Envelope | Invitation | Loss | Interruption | Tick, now: float) -> None:
        assert self._coordinator is not None
        for envelope in self._coordinator.handle(event, now):
            self._links.send(station_of(envelope.to), codec.encode(envelope))

    def _trace(self) -> Trace | None:
        if not self._is_traced or not self._coordinator:
            return None
        reports, members = self._coordinator.outcome.reports, {}
        for station, contact in self._contacts.items():
            for machine in self._machines(contact.about) if contact.about and station in reports else ():
                on_fpga = machine.side == CORES
                name = contact.listed.name + " FPGA" * on_fpga
                members[member_at(station, machine.side)] = (name, 1 if on_fpga else machine.cores)
        guests = [
            (member, self._contacts[s].shift, data) for s in reports for member, data in reports[s].traces
        ]
        return traces.merge(self.job.call.image, self._target, guests, members)


def _is_up(contact: Contact) -> bool:
    return contact.about is not None and not contact.has_failed
