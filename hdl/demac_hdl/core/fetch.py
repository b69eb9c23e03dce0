"""The fetch stage and its instruction cache."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import MEMORY_STOP, Op

from ..config import Config
from ..layouts import LINE_BEATS, PORT, REQUEST, flow, pack


class Fetch(wiring.Component):
    """A direct-mapped cache of 32-byte lines. `instruction` is the one at `pc`, on a `hit`.

    `jump` and `advance` move `pc` in a cycle, and neither may come while the cache is `busy`. On a miss,
    `fill` fetches the line, and `failed` pulses if it is not code. After reset the cache is busy for a cycle
    a line, as it forgets them.
    """

    def __init__(self, config: Config) -> None:
        self._lines = config.instruction_cache // (8 * LINE_BEATS)
        super().__init__(
            {
                "jump": In(flow(CODE_BITS)),
                "advance": In(1),
                "pc": Out(CODE_BITS),
                "instruction": Out(32),
                "hit": Out(1),
                "fill": In(1),
                "busy": Out(1),
                "failed": Out(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        index_bits = self._lines.bit_length() - 1
        parts = data.StructLayout(
            {"byte": 2, "word": 1, "beat": 2, "line": index_bits, "tag": CODE_BITS - 5 - index_bits}
        )
        following = Signal(CODE_BITS)
        wanted, current = parts(following), parts(self.pc)

        # Nothing uses what is read while a line is written, so block RAM needs no bypass.
        plain = {"no_rw_check": 1}
        m.submodules.words = words = Memory(shape=64, depth=self._lines * LINE_BEATS, init=[], attrs=plain)
        m.submodules.tags = tags = Memory(shape=1 + len(current.tag), depth=self._lines, init=[], attrs=plain)
        read_words, write_words = words.read_port(), words.write_port()
        read_tag, write_tag = tags.read_port(), tags.write_port()

        beat, forgotten, broken = Signal(2), Signal(index_bits), Signal()
        request, reply = self.port.request, self.port.reply
        # `advance` comes late in the cycle, so it only enables the RAMs, and does not choose their address.
        moves = self.jump.valid | self.advance | self.busy
        with m.If(moves):
            m.d.sync += self.pc.eq(following[2:] << 2)
        m.d.comb += [
            following.eq(Mux(self.jump.valid, self.jump.payload, self.pc + Mux(self.busy, 0, 4))),
            read_words.en.eq(moves),
            read_tag.en.eq(moves),
            read_words.addr.eq(Cat(wanted.beat, wanted.line)),
            read_tag.addr.eq(wanted.line),
            self.instruction.eq(Mux(current.word, read_words.data[32:], read_words.data[:32])),
            self.hit.eq(~self.busy & (read_tag.data == Cat(current.tag, 1))),
            request.payload.eq(
                pack(REQUEST, address=self.pc[5:] << 5 | GLOBAL, op=Op.LINE, stop=MEMORY_STOP)
            ),
            write_words.addr.eq(Cat(beat, current.line)),
            write_words.data.eq(Cat(reply.payload.low, reply.payload.high)),
            write_words.en.eq(reply.valid),
        ]

        with m.FSM(init="forget") as state:
            forgetting = state.ongoing("forget")
            m.d.comb += [
                self.busy.eq(~state.ongoing("ready")),
                request.valid.eq(state.ongoing("ask")),
                self.failed.eq(state.ongoing("reread") & broken),
                write_tag.en.eq(forgetting | reply.valid),
                write_tag.addr.eq(Mux(forgetting, forgotten, current.line)),
                write_tag.data.eq(Cat(current.tag, ~forgetting & ~broken & ~reply.payload.error)),
            ]
            with m.State("forget"):
                m.d.sync += forgotten.eq(forgotten + 1)
                with m.If(forgotten.all()):
                    m.next = "reread"
            with m.State("ready"):
                with m.If(self.fill & ~self.hit):
                    m.d.sync += broken.eq(0)
                    m.next = "ask"
            with m.State("ask"):
                with m.If(request.ready):
                    m.next = "receive"
            with m.State("receive"):
                with m.If(reply.valid):
                    m.d.sync += [beat.eq(beat + 1), broken.eq(broken | reply.payload.error)]
                    with m.If(beat.all()):
                        m.next = "reread"
            with m.State("reread"):
                m.next = "ready"
        return m
