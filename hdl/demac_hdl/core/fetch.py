"""The fetch stage and its instruction cache."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import MEMORY_STOP, Op

from ..config import Config
from ..fifo import BLOCK_RAM
from ..layouts import LINE_BITS, PORT, REQUEST, flow, pack


class Fetch(wiring.Component):
    """A direct-mapped cache of code. `instruction` is the one at `pc`, on a `hit`.

    `jump` and `advance` move `pc` in a cycle, and neither may come while the cache is `busy`. On a miss,
    `fill` fetches the line. After reset the cache is busy for a cycle a line, as it forgets them.
    """

    def __init__(self, config: Config) -> None:
        self._lines = config.instruction_cache >> LINE_BITS
        super().__init__(
            {
                "jump": In(flow(CODE_BITS)),
                "advance": In(1),
                "pc": Out(CODE_BITS),
                "instruction": Out(32),
                "hit": Out(1),
                "fill": In(1),
                "busy": Out(1, init=1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        index_bits, word_bits = self._lines.bit_length() - 1, LINE_BITS - 2
        parts = data.StructLayout(
            {"byte": 2, "word": word_bits, "line": index_bits, "tag": CODE_BITS - LINE_BITS - index_bits}
        )
        following = Signal(CODE_BITS)
        wanted, current = parts(following), parts(self.pc)

        m.submodules.words = words = Memory(
            shape=32, depth=self._lines << word_bits, init=[], attrs=BLOCK_RAM
        )
        m.submodules.tags = tags = Memory(shape=1 + len(current.tag), depth=self._lines, init=[])
        read_words, write_words = words.read_port(), words.write_port()
        read_tag, write_tag = tags.read_port(domain="comb"), tags.write_port()

        count = Signal(max(index_bits, word_bits))  # of the lines forgotten, or the words received
        request, reply = self.port.request, self.port.reply
        # `advance` comes late in the cycle, so it only enables the RAM, and does not choose its address.
        moves = self.jump.valid | self.advance | self.busy
        with m.If(moves):
            m.d.sync += self.pc.eq(following[2:] << 2)
        m.d.comb += [
            following.eq(Mux(self.jump.valid, self.jump.payload, self.pc + Mux(self.busy, 0, 4))),
            read_words.en.eq(moves),
            read_words.addr.eq(Cat(wanted.word, wanted.line)),
            read_tag.addr.eq(current.line),
            self.instruction.eq(read_words.data),
            self.hit.eq(~self.busy & (read_tag.data == Cat(current.tag, 1))),
            request.payload.eq(
                pack(REQUEST, address=self.pc[LINE_BITS:] << LINE_BITS | GLOBAL, op=Op.CODE, stop=MEMORY_STOP)
            ),
            write_words.addr.eq(Cat(count[:word_bits], current.line)),
            write_words.data.eq(reply.payload.low),
            write_words.en.eq(reply.valid),
        ]

        with m.FSM(init="forget") as state:
            forgetting = state.ongoing("forget")
            m.d.comb += [
                request.valid.eq(state.ongoing("ask")),
                write_tag.en.eq(forgetting | reply.valid),
                write_tag.addr.eq(Mux(forgetting, count, current.line)),
                write_tag.data.eq(Cat(current.tag, ~forgetting)),
            ]
            with m.State("forget"), m.If(count.all()):
                m.next = "reread"
            with m.State("ready"), m.If(self.fill & ~self.hit):
                m.d.sync += self.busy.eq(1)
                m.next = "ask"
            with m.State("ask"), m.If(request.ready):
                m.next = "receive"
            with m.State("receive"), m.If(reply.valid & count[:word_bits].all()):
                m.next = "reread"
            with m.State("reread"):
                m.d.sync += self.busy.eq(0)
                m.next = "ready"
        with m.If(write_tag.en):
            m.d.sync += count.eq(count + 1)
        return m
