"""The slot unit's way to frames, wherever they are."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import MEMORY_STOP, POOL_STOP, Op

from ..layouts import PORT, RAM_PORT, REQUEST, SENDER, WORD_PORT, pack
from ..network.routing import in_scratchpad

POSTED_WRITES = 3


class FrameMemory(wiring.Component):
    """Sends accesses to the scratchpad or to global memory, and a freed global frame to the pool.

    A scratchpad read takes a cycle. Global writes are posted. Global memory answers with two words, so an odd
    word costs a cycle too, but it must be read right after its even neighbour. A bad address reads as a slot
    that has fired, so a wild signal ends as a fault. An access must be held until it is ready.
    """

    def __init__(self) -> None:
        super().__init__({"user": In(WORD_PORT), "scratchpad": Out(RAM_PORT), "port": Out(PORT)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, request, reply = self.user.access, self.port.request, self.port.reply
        address, write, frees = access.payload.address, access.payload.write, access.payload.frees
        on_chip = in_scratchpad(address)
        is_neighbour = ~write & address[2]

        posted = Signal(range(POSTED_WRITES + 1))
        neighbour = Signal(32, reset_less=True)
        from_chip, from_neighbour = Signal(), Signal()
        answered = reply.valid & ~reply.payload.to.posted
        sent = request.valid & request.ready
        m.d.comb += [
            access.ready.eq(on_chip | is_neighbour | sent),
            self.scratchpad.address.eq(address),
            self.scratchpad.write.eq(access.payload.data),
            self.scratchpad.mask.eq(Mux(access.valid & on_chip & write, 0b1111, 0)),
            request.payload.eq(
                pack(
                    REQUEST,
                    address=address,
                    data=access.payload.data,
                    op=Mux(frees, Op.FREE, Mux(write, Op.STORE, Op.LOAD)),
                    mask=0b1111,
                    stop=Mux(frees, POOL_STOP, MEMORY_STOP),
                    sender=pack(SENDER, posted=write),
                )
            ),
            self.user.word.valid.eq(from_chip | from_neighbour | answered),
            self.user.word.payload.eq(
                Mux(
                    from_chip,
                    self.scratchpad.read,
                    Mux(from_neighbour, neighbour, reply.payload.low | reply.payload.error * 3),
                )
            ),
        ]
        m.d.sync += [
            request.valid.eq(access.valid & ~on_chip & ~is_neighbour & (posted != POSTED_WRITES) & ~sent),
            from_chip.eq(access.valid & on_chip & ~write),
            from_neighbour.eq(access.valid & is_neighbour),
            posted.eq(posted + (sent & write) - (reply.valid & reply.payload.to.posted)),
        ]
        with m.If(answered):
            m.d.sync += neighbour.eq(reply.payload.high)
        return m
