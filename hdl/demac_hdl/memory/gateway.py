"""The gateway from the network to global memory."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import LINE_BYTES, SOCKET_STOPS, Op

from ..accelerators.interface import LINES_IN_FLIGHT
from ..axi import AXI
from ..config import Config
from ..fifo import Fifo
from ..layouts import (
    LIMITS,
    LINE_BITS,
    MANAGER_REQUESTS,
    MERGED_BITS,
    POSTED_STORES,
    REPLY,
    REQUEST,
    SENDER,
    TARGET,
    UNIT_STORES,
    pack,
)
from ..network.routing import global_offset, out_of_bounds
from ..scheduler.frame_memory import POSTED_WRITES
from .atomics import AtomicUnit
from .writes import WriteTracker

_READ = data.StructLayout({"sender": SENDER, "odd": 1, "atomic": 1, "by_words": 1, "refused": 1})
_READS_IN_FLIGHT = 32
_MOST_MERGED = (1 << MERGED_BITS) - 1
# The core and the slot unit each post stores and then wait for a load. So do the two caches.
_REQUESTS_PER_TILE = POSTED_STORES + POSTED_WRITES + 4


class Gateway(wiring.Component):
    """Turns requests into AXI transactions, and puts all accesses to global memory in one order.

    A store takes a cycle, and is acknowledged as it is issued: from then on no read can miss it. Reads take
    two, and overlap. One that is under way may see a later store. An atomic holds up the requests behind it
    for one read. An accelerator's stores in a row share an acknowledgement while read data wants the network.

    Global memory starts at `base`, a multiple of 4 KB. An access outside the `limits` never gets there, and
    is answered with an error. What it reads is zero, which is an illegal instruction.

    The gateway has no soft reset, since AXI transactions cannot be abandoned. Wait until it is not `busy`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "base": In(64),
                "limits": In(LIMITS),
                "axi": Out(AXI),
                "busy": Out(1),
                "bus_error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi = self.axi
        m.submodules.reads = reads = Fifo(_READ, _READS_IN_FLIGHT)
        m.submodules.writes = writes = WriteTracker(streams=bool(self._config.units))
        m.submodules.atomics = atomics = AtomicUnit(self._config)
        head, refused, queue = self._queue_requests(m)
        request, offset = head.payload, head.payload.address
        is_line, is_atomic = (
            request.op.matches(Op.LINE, Op.CODE),
            request.op.matches(Op.ADD, Op.SWAP, Op.EXCHANGE),
        )
        place = Cat(Mux(is_line, 0, offset[3:LINE_BITS])[: LINE_BITS - 3], offset[LINE_BITS:]) << 3
        address = Cat((self.base[:32] + place)[:32], self.base[32:])
        old, checked = Signal(32, reset_less=True), Signal()
        reading = {"odd": offset[2] & ~is_line, "atomic": is_atomic, "by_words": request.op == Op.CODE}
        m.d.comb += [
            writes.offset.eq(offset),
            writes.whole_line.eq(is_line),
            atomics.request.eq(request),
            atomics.old.eq(old),
            reads.input.payload.eq(pack(_READ, sender=request.sender, refused=refused, **reading)),
        ]
        for channel in ("aw", "ar"):
            constants = {"size": 3, "burst": 1, "cache": 0b0011}
            m.d.comb += [getattr(axi, channel + name).eq(value) for name, value in constants.items()]
            with m.If(getattr(axi, channel + "ready")):
                m.d.sync += getattr(axi, channel + "valid").eq(0)
        m.d.comb += [axi.wlast.eq(1), axi.bready.eq(1)]
        with m.If(axi.wready):
            m.d.sync += axi.wvalid.eq(0)

        gathering = Signal()
        ack, word_arrives, word = self._reply(m, reads.output, gathering)
        count, is_units = ack.payload.low[:MERGED_BITS], Const(0)
        if self._config.units:
            is_units = request.sender.stop.matches(SOCKET_STOPS, SOCKET_STOPS + 1)
        joins = is_units & (ack.payload.to == request.sender) & (count != _MOST_MERGED)
        m.d.sync += gathering.eq(0)
        can_write = ~axi.awvalid & ~axi.wvalid | (axi.awready & axi.wready)
        can_write &= writes.room
        can_read = (~axi.arvalid | axi.arready) & reads.input.ready & checked
        m.d.sync += checked.eq(head.valid & ~head.ready & ~writes.hazard)
        with m.If(~axi.arvalid | axi.arready):
            m.d.sync += [axi.araddr.eq(address), axi.arlen.eq(Mux(is_line, LINE_BYTES // 8 - 1, 0))]

        def acknowledge(low: Any = 0, error: Any = 0) -> None:
            m.d.comb += head.ready.eq(1)
            m.d.sync += [
                ack.valid.eq(1),
                ack.payload.eq(pack(REPLY, low=low, error=error, to=request.sender)),
            ]

        def write(value: Any, mask: Any) -> None:
            m.d.comb += writes.issued.eq(1)
            m.d.sync += [
                axi.awvalid.eq(1),
                axi.awaddr.eq(address),
                axi.wvalid.eq(1),
                axi.wdata.eq(value.replicate(2)),
                axi.wstrb.eq(Mux(offset[2], mask << 4, mask)),
            ]

        with m.FSM():
            with m.State("issue"), m.If(head.valid):
                with m.If(request.op.matches(Op.LOAD, Op.LINE, Op.CODE) | (is_atomic & ~refused)):
                    with m.If(can_read):
                        m.d.comb += [reads.input.valid.eq(1), head.ready.eq(~is_atomic)]
                        m.d.sync += axi.arvalid.eq(1)
                        with m.If(is_atomic):
                            m.next = "read"
                with m.Elif((request.op == Op.STORE) & ~refused):
                    with m.If(can_write & (ack.ready | joins)):
                        write(request.data, request.mask)
                        acknowledge(Mux(ack.ready, 0, count + 1) if self._config.units else old)
                        m.d.sync += gathering.eq(is_units & (ack.ready | (count != _MOST_MERGED - 1)))
                with m.Elif(ack.ready & (writes.idle | (request.op != Op.FLUSH))):
                    m.d.comb += atomics.commit.eq(1)
                    acknowledge(old, refused)
            with m.State("read"), m.If(word_arrives & reads.output.payload.atomic):
                m.d.sync += old.eq(word)
                m.next = "update"
            with m.State("update"), m.If(can_write & ack.ready):
                write(atomics.new, atomics.mask)
                acknowledge(old)
                m.next = "issue"

        m.d.sync += [
            writes.completed.eq(axi.bvalid),
            self.bus_error.eq((axi.bvalid & axi.bresp[1]) | (axi.rvalid & axi.rresp[1])),
            self.busy.eq(
                ~queue.empty | head.valid | reads.output.valid | ~writes.idle | self.target.reply.valid
            ),
        ]
        return m

    def _queue_requests(self, m: Module) -> tuple[Any, Signal, Fifo]:
        """The oldest request, with an offset for its address, and whether it is refused."""
        entry = data.StructLayout({"request": REQUEST, "refused": 1})
        per_tile = _REQUESTS_PER_TILE + POSTED_STORES * bool(self._config.trace)
        depth = per_tile * self._config.cores + POSTED_STORES + 2
        depth += (UNIT_STORES + LINES_IN_FLIGHT) * self._config.units + bool(self._config.units)
        depth += (MANAGER_REQUESTS + POSTED_STORES * bool(self._config.trace)) * bool(self._config.links)
        m.submodules.queue = queue = Fifo(entry, depth, block=True)
        arriving = self.target.request.payload
        offset = global_offset(arriving.address)
        refused = out_of_bounds(
            self.limits, arriving.address, writes=~arriving.op.matches(Op.LOAD, Op.LINE, Op.CODE)
        )
        refused |= (arriving.op == Op.CODE) & (offset[LINE_BITS:] >= self.limits.constant_lines)
        fields = {name: arriving[name] for name in ("data", "op", "mask", "sender")}
        m.d.comb += [
            queue.input.valid.eq(self.target.request.valid),
            queue.input.payload.eq(
                Cat(pack(REQUEST, address=offset, **fields), refused & (arriving.op != Op.FLUSH))
            ),
        ]

        # It waits in a register, since the checks on it take most of a cycle.
        head, oldest = stream.Signature(REQUEST).create(path=("head",)), queue.output.payload
        is_refused = Signal()
        m.d.comb += queue.output.ready.eq(~head.valid | head.ready)
        with m.If(queue.output.ready):
            m.d.sync += [
                head.valid.eq(queue.output.valid),
                head.payload.eq(oldest.request),
                is_refused.eq(oldest.refused),
            ]
            # A refused read is made at the start of memory instead, so that it has the right number of beats.
            with m.If(oldest.refused):
                m.d.sync += head.payload.address.eq(0)
        return head, is_refused, queue

    def _reply(self, m: Module, reading: Any, gathering: Signal) -> tuple[Any, Any, Any]:
        """Acknowledgements and read data wait in a register each, and take turns on the network.

        Gives the first of those, and the word that a read brings, with when it does. While it is
        `gathering`, an acknowledgement lets read data go first.
        """
        axi, reply, read = self.axi, self.target.reply, reading.payload
        ack, beat = (stream.Signature(REPLY).create(path=(name,)) for name in ("ack", "beat"))
        ack_first = Signal()
        sends_ack = ack.valid & ((ack_first & ~gathering) | ~beat.valid)
        m.d.comb += [
            reply.valid.eq(ack.valid | beat.valid),
            reply.payload.eq(Mux(sends_ack, ack.payload, beat.payload)),
            reply.payload.high.eq(beat.payload.high),
            ack.ready.eq(~ack.valid | (reply.ready & sends_ack)),
            beat.ready.eq(~beat.valid | (reply.ready & ~sends_ack)),
        ]
        with m.If(reply.valid & reply.ready):
            m.d.sync += ack_first.eq(~sends_ack)
        for register in (ack, beat):
            with m.If(register.ready):
                m.d.sync += register.valid.eq(0)

        # A beat of code stays on the bus until both of its words have been taken.
        second_word = Signal()
        arrives, word = axi.rvalid & beat.ready, Mux(read.odd | second_word, axi.rdata[32:], axi.rdata[:32])
        m.d.comb += [
            axi.rready.eq(beat.ready & reading.valid & (~read.by_words | second_word)),
            reading.ready.eq(axi.rvalid & axi.rready & axi.rlast),
        ]
        with m.If(arrives):
            m.d.sync += [
                second_word.eq(read.by_words & ~second_word),
                beat.valid.eq(~read.atomic),
                beat.payload.eq(
                    pack(REPLY, low=word, high=axi.rdata[32:], error=read.refused, to=read.sender)
                ),
            ]
            with m.If(read.refused):
                m.d.sync += [beat.payload.low.eq(0), beat.payload.high.eq(0)]
        return ack, arrives, word
