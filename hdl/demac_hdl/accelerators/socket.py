"""A socket: what makes a generated accelerator one of the machine's compute units."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.accelerators import BAD_ACCESS_SITE, FIRST_ARGUMENT, OUTCOME
from demac_runtime.fpga.addresses import CODE_BITS, HOST_SLOT
from demac_runtime.fpga.records import CONTROL_STOP, RUN_BITS, RUNS, Op

from ..config import Config
from ..layouts import LIMITS, PORT, STOP_BITS, pack, struct
from ..network.routing import memory_of, route, window_core
from .dispatcher import JOB, frame_of
from .interface import ACCELERATOR, ARGUMENT
from .passage import Passage
from .uplink import ORDER, Purpose, Uplink

_FIRST_SLOT = 2  # among the results

PROGRESS = data.StructLayout(dict.fromkeys(("computing", "stalled", "completes", "hands_back"), 1))
"""What a unit did in a cycle. A call of a killed run neither `completes` nor is handed back."""


class Socket(wiring.Component):
    """Sees each `job` through on its `unit`, as `demac_runtime.accelerators` describes.

    It is `working` on a `run` from then until it has sent the call's last request. It starts no unit while it
    has to `hold`. A bad access stops the call, which is handed back. If the run is `killed`, the frame is
    freed and nothing is signalled. In both cases the socket `resets` the unit until no reply is outstanding.
    """

    def __init__(self, config: Config, *, arguments: int, signals: int) -> None:
        self._config, self._arguments, self._results = config, arguments, _FIRST_SLOT + signals
        super().__init__(
            {
                "job": In(stream.Signature(JOB)),
                "unit": In(ACCELERATOR),
                "resets": Out(1),
                "port": Out(PORT),
                "limits": In(LIMITS),
                "killed": In(RUNS),
                "hold": In(1),
                "working": Out(1),
                "run": Out(RUN_BITS),
                "progress": Out(PROGRESS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        unit, select, progress = self.unit, self.unit.select, self.progress
        own, passage, uplink = self._connect(m)
        may_send, is_quiet = ~own.valid | own.ready, ~own.valid & passage.empty & uplink.settled

        # `place` walks through the frame: the arguments, the code, and then the results.
        job, place = Signal(JOB, reset_less=True), Signal(30, reset_less=True)
        frame, holder = frame_of(job), Signal(STOP_BITS, reset_less=True)
        asked, doomed, aborted = Signal(range(self._arguments + 1)), Signal(), Signal()
        code = self._pass_arguments(m, uplink.answer)
        m.d.comb += self.run.eq(job.run)
        m.d.sync += doomed.eq(self.killed.bit_select(Mux(self.job.ready, self.job.payload.run, job.run), 1))

        # A result is `word` two cycles after it is selected, and is `ripe` once that has been routed.
        word, stop = Signal(32, reset_less=True), Signal(STOP_BITS, reset_less=True)
        routes, finished, age = Signal(), Signal(), Signal(3)
        wanted, way = Signal(self._results), route(self._config, word, scheduling=Const(1))
        ripe, is_last, is_wanted = age[-1], select == self._results - 1, wanted.bit_select(select, 1)
        m.d.sync += [
            age.eq(Cat(1, age)),
            stop.eq(way.stop),
            routes.eq(way.valid & ((way.stop != CONTROL_STOP) | (word == HOST_SLOT))),
            finished.eq(unit.finished & ~unit.start),
            unit.start.eq(0),
            self.resets.eq(0),
            progress.eq(0),
        ]
        with m.If(~aborted):
            m.d.sync += word.eq(unit.result)

        def look_at(index: Any, then: str) -> None:
            m.d.sync += [select.eq(index), age.eq(0)]
            m.next = then

        def send(op: Op, to: Any, address: Value, value: Any = 0, purpose: Purpose = Purpose.NONE) -> None:
            fields = {"address": address, "data": value, "op": op, "stop": to, "purpose": purpose}
            m.d.sync += [own.valid.eq(1), own.payload.eq(pack(ORDER, mask=0b1111, **fields))]

        with m.FSM() as state:
            with m.State("recover"), m.If(unit.idle & ~self.resets & ~own.valid):
                m.next = "ready"
            with m.State("ready"):
                given = frame_of(self.job.payload)
                m.d.comb += self.job.ready.eq(1)
                m.d.sync += [
                    place.eq(given[2:] | FIRST_ARGUMENT),
                    holder.eq(memory_of(given)),
                    asked.eq(0),
                    aborted.eq(0),
                ]
                with m.If(self.job.valid):
                    m.d.sync += job.eq(self.job.payload)
                    m.next = "fetch"
            with m.State("fetch"):
                with m.If(doomed):
                    m.next = "free"
                with m.Elif(may_send):
                    send(Op.LOAD, holder, place << 2, purpose=Purpose.ARGUMENT)
                    m.d.sync += [place.eq(place + 1), asked.eq(asked + 1)]
                    with m.If(asked == self._arguments):
                        m.next = "start"
            with m.State("start"), m.If(is_quiet & ~self.hold):
                m.d.sync += unit.start.eq(1)
                look_at(0, "compute")
            with m.State("compute"):
                m.d.sync += progress.computing.eq(unit.start | ~unit.finished)
                m.d.sync += progress.stalled.eq(unit.stalled)
                with m.If(doomed | passage.faulted):
                    m.d.sync += [aborted.eq(1), word.eq(passage.address)]
                    look_at(0, "abandon")
                with m.Elif(finished & ripe & is_quiet):
                    m.next = "judge"
            with m.State("abandon"):
                m.d.sync += self.resets.eq(1)
                with m.If(ripe & is_quiet):
                    with m.If(doomed):
                        m.next = "free"
                    with m.Else():
                        m.next = "store"

            with m.State("judge"):
                outcome = struct(OUTCOME)(word)
                m.d.sync += wanted.eq(outcome.signals << _FIRST_SLOT)
                with m.If(outcome.site.any()):
                    m.next = "store"
                with m.Else():
                    look_at(self._results - 1, "check")
            with m.State("check"), m.If(ripe):
                # Downwards, so that the first slot is at hand when all have been found good.
                with m.If(is_wanted & ~routes):
                    look_at(0, "store")
                with m.Elif(select <= _FIRST_SLOT):
                    m.next = "signal"
                with m.Else():
                    look_at(select - 1, "check")
            with m.State("signal"), m.If(ripe & may_send):
                with m.If(is_wanted):
                    send(Op.SIGNAL, stop, word)
                with m.If(is_last):
                    m.d.sync += progress.completes.eq(1)
                    m.next = "free"
                with m.Else():
                    look_at(select + 1, "signal")
            with m.State("free"), m.If(may_send):
                send(Op.FREE, window_core(frame), frame)
                m.next = "recover"

            with m.State("store"), m.If(ripe & may_send):
                value = Mux(aborted & (select == 0), OUTCOME.pack(site=BAD_ACCESS_SITE), word)
                send(Op.STORE, holder, place << 2, value)
                m.d.sync += place.eq(place + 1)
                with m.If(is_last):
                    m.d.sync += progress.hands_back.eq(1)
                    m.next = "resume"
                with m.Else():
                    look_at(select + 1, "store")
            with m.State("resume"), m.If(may_send):
                send(Op.RESUME, window_core(frame), frame, code)
                m.next = "recover"
        m.d.sync += self.working.eq(own.valid | ~(state.ongoing("ready") | state.ongoing("recover")))
        return m

    def _connect(self, m: Module) -> tuple[Any, Passage, Uplink]:
        """The socket's `own` orders wait in a register. It has none while the unit makes accesses."""
        m.submodules.passage = passage = Passage(self._config)
        m.submodules.uplink = uplink = Uplink()
        own = stream.Signature(ORDER).create(path=("own",))
        wiring.connect(m, wiring.flipped(self.unit.memory), passage.memory)
        wiring.connect(m, uplink.answer, passage.answer)
        wiring.connect(m, uplink.port, wiring.flipped(self.port))
        m.d.comb += [
            passage.limits.eq(self.limits),
            passage.abandon.eq(self.resets),
            passage.settled.eq(uplink.settled),
            passage.order.ready.eq(uplink.order.ready),
            own.ready.eq(uplink.order.ready),
            uplink.order.valid.eq(own.valid | passage.order.valid),
            uplink.order.payload.eq(Mux(own.valid, own.payload, passage.order.payload)),
            uplink.run.eq(self.run),
        ]
        with m.If(own.ready):
            m.d.sync += own.valid.eq(0)
        return own, passage, uplink

    def _pass_arguments(self, m: Module, answer: Any) -> Signal:
        """Gives the word that follows them, which is the code of the task that takes the call back."""
        count, code = Signal(range(self._arguments + 1)), Signal(CODE_BITS, reset_less=True)
        arrives, is_code = (
            answer.valid & (answer.payload.purpose == Purpose.ARGUMENT),
            count == self._arguments,
        )
        m.d.sync += self.unit.argument.valid.eq(arrives & ~is_code)
        with m.If(self.job.ready):
            m.d.sync += count.eq(0)
        with m.Elif(arrives & is_code):
            m.d.sync += code.eq(answer.payload.low)
        with m.Elif(arrives):
            m.d.sync += [
                count.eq(count + 1),
                self.unit.argument.payload.eq(pack(ARGUMENT, word=answer.payload.low, index=count)),
            ]
        return code
