"""The gateway from the network to global memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL_BITS, WINDOW_BITS
from demac_runtime.fpga.records import Op

from ..axi import AXI
from ..config import Config
from ..fifo import Fifo
from ..layouts import LINE_BEATS, POSTED_STORES, REPLY, REQUEST, SENDER, TARGET, pack
from ..network.routing import in_window
from .atomics import AtomicUnit
from .writes import WriteTracker

BOUNDS = data.StructLayout(
    {"base": 64, "size": GLOBAL_BITS + 1, "writable": GLOBAL_BITS, "frames_next": GLOBAL_BITS}
)

_READ = data.StructLayout({"sender": SENDER, "odd": 1, "atomic": 1})
_READS_IN_FLIGHT = 32
# The core and the slot unit each post stores and then wait for a load. Fetch, spilling and allocation wait.
_REQUESTS_PER_TILE = 2 * POSTED_STORES + 1 + 3


class Gateway(wiring.Component):
    """Turns requests into AXI transactions, one a cycle, and puts all accesses to global memory in one order.

    A store is acknowledged as it is issued: from then on no read can miss it. Reads overlap. An atomic holds
    up the requests behind it for one read. An access outside `bounds` is refused and never reaches the bus.

    The gateway has no soft reset, since AXI transactions cannot be abandoned. Wait until it is not `busy`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "bounds": In(BOUNDS),
                "axi": Out(AXI),
                "busy": Out(1),
                "bus_error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, bounds = self.axi, self.bounds
        entry = data.StructLayout({"request": REQUEST, "refused": 1})
        m.submodules.queue = queue = Fifo(entry, _REQUESTS_PER_TILE * self._config.cores + 1)
        m.submodules.reads = reads = Fifo(_READ, _READS_IN_FLIGHT)
        m.submodules.writes = writes = WriteTracker()
        m.submodules.atomics = atomics = AtomicUnit(self._config)

        arriving = self.target.request.payload
        limit = Mux(
            arriving.op == Op.LINE,
            bounds.writable,
            Mux(in_window(arriving.address), bounds.frames_next, bounds.size),
        )
        reads_only = arriving.op.matches(Op.LOAD, Op.LINE)
        offset = _offset(arriving.address)
        refused = ((offset >= limit) | (~reads_only & (offset < bounds.writable))) & (arriving.op != Op.FLUSH)
        m.d.comb += [
            queue.input.valid.eq(self.target.request.valid),
            queue.input.payload.eq(Cat(arriving, refused)),
        ]

        # The oldest request waits in a register, since the checks on it take most of a cycle.
        head, offset = stream.Signature(entry).create(path=("head",)), Signal(GLOBAL_BITS, reset_less=True)
        request = head.payload.request
        m.d.comb += queue.output.ready.eq(~head.valid | head.ready)
        with m.If(queue.output.ready):
            m.d.sync += [
                head.valid.eq(queue.output.valid),
                head.payload.eq(queue.output.payload),
                offset.eq(_offset(queue.output.payload.request.address)),
            ]
        is_line = request.op == Op.LINE
        address = Cat((bounds.base[:32] + (offset[3:] << 3))[:32], bounds.base[32:])
        old = Signal(32, reset_less=True)
        m.d.comb += [
            writes.offset.eq(offset),
            atomics.request.eq(request),
            atomics.old.eq(old),
            reads.input.payload.eq(
                pack(_READ, sender=request.sender, odd=offset[2], atomic=request.op >= Op.ADD)
            ),
        ]
        for channel in ("aw", "ar"):
            constants = {"size": 3, "burst": 1, "cache": 0b0011}
            m.d.comb += [getattr(axi, channel + name).eq(value) for name, value in constants.items()]
        m.d.comb += [axi.wlast.eq(1), axi.bready.eq(1)]

        # Acknowledgements and read data wait in a register each, and take turns on the network.
        ack, beat = (stream.Signature(REPLY).create(path=(name,)) for name in ("ack", "beat"))
        reply, ack_first = self.target.reply, Signal()
        sends_ack = ack.valid & (ack_first | ~beat.valid)
        m.d.comb += [
            reply.valid.eq(ack.valid | beat.valid),
            reply.payload.eq(Mux(sends_ack, ack.payload, beat.payload)),
            ack.ready.eq(~ack.valid | (reply.ready & sends_ack)),
            beat.ready.eq(~beat.valid | (reply.ready & ~sends_ack)),
        ]
        with m.If(reply.valid & reply.ready):
            m.d.sync += ack_first.eq(~sends_ack)
        for valid, ready in (
            (ack.valid, ack.ready),
            (beat.valid, beat.ready),
            (axi.awvalid, axi.awready),
            (axi.wvalid, axi.wready),
            (axi.arvalid, axi.arready),
        ):
            with m.If(ready):
                m.d.sync += valid.eq(0)

        can_write = (~axi.awvalid | axi.awready) & (~axi.wvalid | axi.wready) & writes.room & ack.ready
        can_read = (~axi.arvalid | axi.arready) & reads.input.ready & ~writes.hazard

        def acknowledge(low: Any = 0, error: Any = 0, *, last: Any = 1) -> None:
            m.d.comb += head.ready.eq(last)
            m.d.sync += [
                ack.valid.eq(1),
                ack.payload.eq(pack(REPLY, low=low, error=error, to=request.sender)),
            ]

        def write(word: Any, mask: Any) -> None:
            m.d.comb += writes.issued.eq(1)
            m.d.sync += [
                axi.awvalid.eq(1),
                axi.awaddr.eq(address),
                axi.wvalid.eq(1),
                axi.wdata.eq(word.replicate(2)),
                axi.wstrb.eq(Mux(offset[2], mask << 4, mask)),
            ]

        reading, arrives = reads.output.payload, axi.rvalid & axi.rready
        word = Mux(reading.odd, axi.rdata[32:], axi.rdata[:32])
        refused_beats = Signal(range(LINE_BEATS))
        with m.FSM():
            with m.State("issue"):
                with m.If(head.valid & head.payload.refused):
                    with m.If(ack.ready):
                        acknowledge(request.address, 1, last=~is_line | refused_beats.all())
                        m.d.sync += refused_beats.eq(refused_beats + is_line)
                with m.Elif(head.valid):
                    with m.Switch(request.op):
                        with m.Case(Op.STORE):
                            with m.If(can_write):
                                write(request.data, request.mask)
                                acknowledge()
                        with m.Case(Op.COMPARE, Op.FLUSH):
                            with m.If(ack.ready & (writes.idle | (request.op == Op.COMPARE))):
                                m.d.comb += atomics.commit.eq(1)
                                acknowledge()
                        with m.Default():
                            with m.If(can_read):
                                m.d.comb += [
                                    reads.input.valid.eq(1),
                                    head.ready.eq(request.op < Op.ADD),
                                ]
                                m.d.sync += [
                                    axi.arvalid.eq(1),
                                    axi.araddr.eq(address),
                                    axi.arlen.eq(Mux(is_line, LINE_BEATS - 1, 0)),
                                ]
                                with m.If(request.op >= Op.ADD):
                                    m.next = "read"
            with m.State("read"):
                with m.If(arrives & reading.atomic):
                    m.d.sync += old.eq(word)
                    m.next = "update"
            with m.State("update"):
                with m.If(can_write):
                    with m.If(atomics.mask.any()):
                        write(atomics.new, atomics.mask)
                    acknowledge(old)
                    m.next = "issue"

        m.d.comb += [axi.rready.eq(beat.ready), reads.output.ready.eq(arrives & axi.rlast)]
        with m.If(arrives & ~reading.atomic):
            m.d.sync += [
                beat.valid.eq(1),
                beat.payload.eq(pack(REPLY, low=word, high=axi.rdata[32:], to=reading.sender)),
            ]
        m.d.sync += [
            writes.completed.eq(axi.bvalid),
            self.bus_error.eq((axi.bvalid & axi.bresp[1]) | (arrives & axi.rresp[1])),
            self.busy.eq(queue.output.valid | head.valid | reads.output.valid | ~writes.idle | reply.valid),
        ]
        return m


def _offset(address: Any) -> Any:
    return Mux(in_window(address), address[:WINDOW_BITS], address[:GLOBAL_BITS])
