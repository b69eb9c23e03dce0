"""The TP queue: a deque of tasks whose old end spills to global memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL, GLOBAL_BITS
from demac_runtime.fpga.records import MEMORY_STOP, SPILL_BITS, Op

from ..config import Config
from ..layouts import PORT, REQUEST, TASK, pack


class TpQueue(wiring.Component):
    """The core takes the `newest` task, and thieves the `oldest`.

    The newest `config.queue` tasks are on chip, where pushing and taking each cost a cycle; a task can be
    taken the cycle after its push. Older ones wait in a ring in global memory, which is interleaved with the
    other cores' rings. Spilling starts when the chip is nearly full and refilling when it is nearly empty,
    both in the background, so the order is always that of one long deque.

    `oldest` is on request: hold `steal` until `oldest.valid`, or until the queue is `empty`. `full` says that
    the ring is full too, so a push would wait until a task is taken.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "spill_base": In(GLOBAL_BITS),
                "spill_mask": In(SPILL_BITS),
                "push": In(stream.Signature(TASK)),
                "newest": Out(stream.Signature(TASK)),
                "steal": In(1),
                "oldest": Out(stream.Signature(TASK, always_ready=True)),
                "empty": Out(1),
                "several": Out(1),
                "full": Out(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        depth, bits = self._config.queue, self._config.queue_bits
        request, reply = self.port.request, self.port.reply

        m.submodules.tasks = tasks = Memory(shape=TASK.size, depth=depth, init=[])
        write, read_top, read_bottom = (
            tasks.write_port(),
            tasks.read_port(domain="comb"),
            tasks.read_port(domain="comb"),
        )
        bottom, held = Signal(bits), Signal(bits + 1)  # on chip: the oldest task's place, and how many
        first, spilled = Signal(SPILL_BITS), Signal(SPILL_BITS)  # the same for the ring
        ring_full = spilled == self.spill_mask
        arrived = Cat(reply.payload.low, reply.payload.high)

        spills, refills, robs_ring, robs_chip = (
            Signal(name=name) for name in ("spills", "refills", "robs_ring", "robs_chip")
        )
        with m.FSM() as state:
            with m.State("idle"):
                with m.If(self.steal & spilled.any()):
                    m.next = "ask for oldest"
                with m.Elif(self.steal & held.any()):
                    m.d.comb += robs_chip.eq(1)
                with m.Elif((held >= depth - depth // 8) & ~ring_full):
                    m.next = "write low"
                with m.Elif((held <= depth // 8) & spilled.any()):
                    m.next = "ask for newest"
            for name, after in (
                ("write low", "low written"),
                ("write high", "high written"),
                ("ask for newest", "get newest"),
                ("ask for oldest", "get oldest"),
            ):
                with m.State(name):
                    m.d.comb += request.valid.eq(1)
                    with m.If(request.ready):
                        m.next = after
            with m.State("low written"):
                with m.If(reply.valid):
                    m.next = "write high"
            for name, event in (("high written", spills), ("get newest", refills), ("get oldest", robs_ring)):
                with m.State(name):
                    with m.If(reply.valid):
                        m.d.comb += event.eq(1)
                        m.next = "idle"

        def during(*names: str) -> Any:
            return Cat(state.ongoing(name) for name in names).any()

        spilling = during("write low", "low written", "write high", "high written")
        refilling = during("ask for newest", "get newest")
        high = state.ongoing("write high")
        position = (first + Mux(spilling, spilled, Mux(refilling, spilled - 1, 0))) & self.spill_mask
        entry = Cat(self.index[: self._config.core_bits], position)
        address = (self.spill_base + (entry << 3))[:GLOBAL_BITS] | high << 2 | GLOBAL

        # A refill reserves a place, and a spill or a thief the bottom task.
        pushes, pops = self.push.valid & self.push.ready, self.newest.valid & self.newest.ready
        top = bottom + held
        m.d.comb += [
            request.payload.eq(
                pack(
                    REQUEST,
                    address=address,
                    data=Mux(high, read_bottom.data[32:], read_bottom.data[:32]),
                    op=Mux(spilling, Op.STORE, Op.LOAD),
                    mask=0b1111,
                    stop=MEMORY_STOP,
                )
            ),
            self.push.ready.eq((held + refilling < depth) & ~refills),
            self.newest.valid.eq((held > (spilling | robs_chip)) & ~pushes),
            self.newest.payload.eq(read_top.data),
            self.oldest.valid.eq(robs_chip | robs_ring),
            self.oldest.payload.eq(Mux(state.ongoing("idle"), read_bottom.data, arrived)),
            self.empty.eq(~held.any() & ~spilled.any()),
            self.several.eq((held > 1) | spilled.any()),
            self.full.eq(ring_full & (held == depth)),
            read_top.addr.eq(top - 1),
            read_bottom.addr.eq(bottom),
            write.en.eq(pushes | refills),
            write.addr.eq(Mux(refills, bottom - 1, top)),
            write.data.eq(Mux(refills, arrived, self.push.payload)),
        ]
        leaves = spills | robs_chip
        m.d.sync += [
            bottom.eq(bottom + leaves - refills),
            held.eq(held + (pushes | refills) - pops - leaves),
            first.eq(first + robs_ring),
            spilled.eq(spilled + spills - (refills | robs_ring)),
        ]
        return m
