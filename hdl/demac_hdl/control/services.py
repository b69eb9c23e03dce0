"""What the control unit does for cores."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import RUN_BITS, RUNS, Op
from demac_runtime.fpga.registers import STAMP_BITS

from ..config import Config
from ..fifo import Fifo
from ..layouts import MANAGER_REQUESTS, OP_BITS, REPLY, SENDER, TARGET, UNIT_REQUESTS, pack

_JOB = data.StructLayout({"address": 5, "op": OP_BITS, "negative": 1, "run": RUN_BITS, "sender": SENDER})


class Services(wiring.Component):
    """Answers for the control unit's addresses, one request every other cycle.

    Cores read the clock and their run's number here. The host's slot is here too. From an EXPECT on it, or a
    store of 1, the run is `timed`; a signal, or a store of -1, ends that and pulses `done`. `stamp` is the
    cycle of the `select`ed run's start or end, a cycle later. `finished` pulses for a store to FINISHED.
    If the machine has accelerators, cores also read their `backlog`, and with links the grace `periods`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "cycles": In(64),
                **({"backlog": In(MAX_UNITS)} if config.units else {}),
                **({"periods": In(32)} if config.links else {}),
                "timed": Out(RUNS),
                "done": Out(RUNS),
                "finished": Out(1),
                "select": In(RUN_BITS + 1),
                "stamp": Out(STAMP_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        others = UNIT_REQUESTS * self._config.units + MANAGER_REQUESTS * bool(self._config.links)
        m.submodules.jobs = jobs = Fifo(_JOB, self._config.cores + 1 + others)
        m.submodules.stamps = stamps = Memory(shape=STAMP_BITS, depth=2 * RUNS, init=[])
        write, read = stamps.write_port(), stamps.read_port()
        arriving, job, reply = self.target.request.payload, jobs.output.payload, self.target.reply
        fields = {name: arriving[name] for name in ("address", "op", "run", "sender")}
        signals = job.negative | (job.op == Op.SIGNAL)
        m.d.comb += [
            jobs.input.valid.eq(self.target.request.valid),
            jobs.input.payload.eq(pack(_JOB, negative=arriving.data[31], **fields)),
            jobs.output.ready.eq(~reply.valid),
            write.addr.eq(Cat(signals, job.run)),
            write.data.eq(self.cycles),
            read.addr.eq(self.select),
            self.stamp.eq(read.data),
        ]

        def answer(low: Any = 0, error: Any = 0) -> None:
            m.d.sync += [
                reply.valid.eq(1),
                reply.payload.eq(pack(REPLY, low=low, error=error, to=job.sender)),
            ]

        def asks(address: int, *ops: Op) -> Any:
            return job.op.matches(*ops) & (job.address == address - addresses.CONTROL)

        with m.If(reply.valid):
            m.d.sync += reply.valid.eq(~reply.ready)
        with m.Elif(jobs.output.valid):
            with m.If(asks(addresses.HOST_SLOT, Op.SIGNAL, Op.ADJUST, Op.STORE)):
                m.d.comb += [write.en.eq(1), self.done.eq(signals << job.run)]
                m.d.sync += self.timed.bit_select(job.run, 1).eq(~signals)
                answer()
            with m.Elif(asks(addresses.FINISHED, Op.STORE)):
                m.d.comb += self.finished.eq(1)
                answer()
            for address, value in (
                (addresses.CYCLES_LOW, self.cycles[:32]),
                (addresses.CYCLES_HIGH, self.cycles[32:]),
                (addresses.CURRENT_RUN, job.run),
                *([(addresses.BACKLOG, self.backlog)] if self._config.units else []),
                *([(addresses.ORDERS, self.periods)] if self._config.links else []),
            ):
                with m.Elif(asks(address, Op.LOAD)):
                    answer(value)
            with m.Else():
                answer(error=1)
        return m
