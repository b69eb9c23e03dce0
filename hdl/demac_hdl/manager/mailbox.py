"""The host's own packets, and the answers to them."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.array_registers import MAIL, MAIL_WORDS

from ..fifo import BLOCK_RAM, Fifo
from ..layouts import flow
from .sender import LETTER


class Mailbox(wiring.Component):
    """Offers what the host has `written` as `letters`, each once it is whole, and keeps the `mail` in a ring.

    The host sees to it that neither overflows. `word` is the ring's at `place`, a cycle later.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "written": In(flow(LETTER)),
                "letters": Out(stream.Signature(LETTER)),
                "sending": Out(1),
                "mail": In(flow(32)),
                "received": Out(MAIL.widths["received"]),
                "place": In(range(MAIL_WORDS)),
                "word": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.outbox = outbox = Fifo(LETTER, MAIL_WORDS, block=True)
        m.submodules.ring = ring = Memory(shape=32, depth=MAIL_WORDS, init=[], attrs=BLOCK_RAM)
        write, read, letters = ring.write_port(), ring.read_port(), self.letters
        whole, completes = Signal(range(MAIL_WORDS + 1)), Signal()
        m.d.comb += [
            outbox.input.valid.eq(self.written.valid),
            outbox.input.payload.eq(self.written.payload),
            letters.valid.eq(outbox.output.valid & whole.any()),
            letters.payload.eq(outbox.output.payload),
            outbox.output.ready.eq(letters.valid & letters.ready),
            self.sending.eq(~outbox.empty),
            write.en.eq(self.mail.valid),
            write.addr.eq(self.received),
            write.data.eq(self.mail.payload),
            read.addr.eq(self.place),
            self.word.eq(read.data),
        ]
        m.d.sync += [
            completes.eq(self.written.valid & self.written.payload.is_last),
            whole.eq(whole + completes - (outbox.output.ready & letters.payload.is_last)),
            self.received.eq(self.received + self.mail.valid),
        ]
        return m
