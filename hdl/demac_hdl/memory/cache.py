"""A core's data cache."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL_BITS
from demac_runtime.fpga.records import MEMORY_STOP, Op

from ..config import Config
from ..fifo import BLOCK_RAM
from ..layouts import LINE_BITS, PORT, REQUEST, flow, pack
from ..network.routing import global_offset

SNOOPED = data.StructLayout({"address": 32, "fills": 1, "writes": 1})
"""A request on its way to global memory: this cache's own LINE, or a write that it has not been given."""

STORE = data.StructLayout({"data": 32, "mask": 4})


class DataCache(wiring.Component):
    """A direct-mapped, write-through cache of global memory, kept coherent by watching the network.

    The cache takes a new `address` when it `advance`s. From the next cycle on it says whether that is a
    `hit`, and gives its `word`. A `store` updates that word if it is here. Storing takes the RAM's port, so
    the `word` of the next address is `late` by a cycle.

    Hold a `miss`, without advancing or storing, until it is ready: `word` is then the missed one. Requests
    reach global memory in the order in which they are `snooped`. So a line counts as here from when its own
    request passes, until three cycles after another's write does. `forget` empties the cache, a line a cycle.
    """

    def __init__(self, config: Config) -> None:
        self._index_bits = config.cache_bits - LINE_BITS
        super().__init__(
            {
                "address": In(32),
                "advance": In(1),
                "hit": Out(1),
                "word": Out(32),
                "late": Out(1),
                "storing": In(1),
                "store": In(flow(STORE)),
                "miss": In(stream.Signature(32)),
                "snooped": In(SNOOPED),
                "forget": In(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        missed, request, reply = global_offset(self.miss.payload), self.port.request, self.port.reply
        wanted, current = Signal(GLOBAL_BITS), Signal(GLOBAL_BITS, reset_less=True)
        m.d.comb += wanted.eq(Mux(self.advance, global_offset(self.address), current))
        m.d.sync += [current.eq(wanted), self.late.eq(self.storing & self.advance)]
        self._keep_tags(m, wanted, current)

        beat = Signal(LINE_BITS - 3)
        with m.FSM() as state:
            with m.State("idle"), m.If(self.miss.valid & request.ready):
                m.next = "receive"
            with m.State("receive"), m.If(reply.valid):
                m.d.sync += beat.eq(beat + 1)
                with m.If(beat.all()):
                    m.next = "reread"
            with m.State("reread"):
                m.next = "answer"
            with m.State("answer"):
                m.next = "idle"
        m.d.comb += [
            request.valid.eq(state.ongoing("idle") & self.miss.valid),
            request.payload.eq(pack(REQUEST, address=self.miss.payload, op=Op.LINE, stop=MEMORY_STOP)),
            self.miss.ready.eq(state.ongoing("answer")),
        ]

        # A bank for each half of a reply. Fills have a port to themselves.
        old = Mux(state.ongoing("reread"), self._place(missed), self._place(current))
        place, odd = Signal(self._index_bits + LINE_BITS - 2), Signal(reset_less=True)
        m.d.comb += place.eq(Mux(self.advance & ~self.storing, self._place(global_offset(self.address)), old))
        m.d.sync += odd.eq(place[0])
        words = []
        for number, half in enumerate((reply.payload.low, reply.payload.high)):
            bank = Memory(shape=32, depth=1 << len(place) - 1, init=[], attrs=BLOCK_RAM)
            m.submodules[f"bank_{number}"] = bank
            read, store, fill = bank.read_port(), bank.write_port(granularity=8), bank.write_port()
            stores = self.store.valid & self.hit & (current[2] == number)
            m.d.comb += [
                read.addr.eq(place[1:]),
                store.addr.eq(place[1:]),
                store.data.eq(self.store.payload.data),
                store.en.eq(Mux(stores, self.store.payload.mask, 0)),
                fill.addr.eq(Cat(beat, self._index(missed))),
                fill.data.eq(half),
                fill.en.eq(reply.valid),
            ]
            words.append(read.data)
        m.d.comb += self.word.eq(Mux(odd, words[1], words[0]))
        return m

    def _keep_tags(self, m: Module, wanted: Value, current: Value) -> None:
        """Lookups and snooping each have a copy of the tags. Only the first says which lines are valid."""
        lines, width = 1 << self._index_bits, len(self._tag(current))
        m.submodules.tags = tags = Memory(shape=width + 1, depth=lines, init=[], attrs=BLOCK_RAM)
        m.submodules.copies = copies = Memory(shape=width, depth=lines, init=[], attrs=BLOCK_RAM)
        look_up, update = tags.read_port(), tags.write_port()
        check, copy = copies.read_port(), copies.write_port()

        passing, seen = global_offset(self.snooped.address), Signal(GLOBAL_BITS, reset_less=True)
        fills, writes = Signal(), Signal()
        m.d.sync += [seen.eq(passing), fills.eq(self.snooped.fills), writes.eq(self.snooped.writes)]

        forgotten, trusted = Signal(self._index_bits + 1), Signal()
        forgetting = ~forgotten[-1]
        m.d.sync += trusted.eq(~forgetting)
        with m.If(self.forget):
            m.d.sync += forgotten.eq(0)
        with m.Elif(forgetting):
            m.d.sync += forgotten.eq(forgotten + 1)

        # Dropping a line changes only its valid bit, so a lookup that collides with that is right either way.
        m.d.comb += [
            check.addr.eq(self._index(passing)),
            copy.addr.eq(check.addr),
            copy.data.eq(self._tag(passing)),
            copy.en.eq(self.snooped.fills),
            update.addr.eq(Mux(forgetting, forgotten, self._index(seen))),
            update.data.eq(Cat(self._tag(seen), fills & ~forgetting)),
            update.en.eq(forgetting | fills | (writes & (check.data == self._tag(seen)))),
            look_up.addr.eq(self._index(wanted)),
            self.hit.eq(trusted & (look_up.data == Cat(self._tag(current), 1))),
        ]

    def _tag(self, offset: Value) -> Value:
        return offset[LINE_BITS + self._index_bits :]

    def _index(self, offset: Value) -> Value:
        """The tag is folded in, so that a column of a matrix spreads over the whole cache."""
        return (offset[LINE_BITS:] ^ self._tag(offset))[: self._index_bits]

    def _place(self, offset: Value) -> Value:
        return Cat(offset[2:LINE_BITS], self._index(offset))
