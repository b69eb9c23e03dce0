"""Words on a link's pins: framing, the CRC, alignment and the change of clock.

A link sends words of 36 bits without a pause, high bits first, with its own clock beside them. A frame is a
packet's words and then a trailer, or a trailer alone. The CRC covers the whole frame.

| word    | 3 bits | 33 bits                            |
|---------|--------|------------------------------------|
| payload | 011    | a zero, and a word of a packet     |
| trailer | 100    | 9 bits of control, and 24 of CRC   |
"""

from enum import IntEnum
from typing import Any

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import LINK_WORD_BITS, PACKET_WORDS

from ..layouts import flow

PAYLOAD_TAG, TRAILER_TAG, TAG_BITS = 0b011, 0b100, 3
CONTROL_BITS, CRC_BITS = 9, 24
POLYNOMIAL = 0x5D6DCB
"""FlexRay's. In a frame of this length it finds any five wrong bits."""
CRC_START = 0xFEDCBA
STRIKES = 8
"""After so many damaged frames in a row, a receiver tries another alignment."""


class Heard(IntEnum):
    PAYLOAD = 0
    END = 1  # the trailer of a sound frame that had a packet
    IDLE = 2  # a sound trailer alone
    DAMAGE = 3  # the end of a frame that is not sound


def spoken(width: int = 32) -> data.StructLayout:
    """A word of a packet, or else a trailer's control bits."""
    return data.StructLayout({"bits": width, "is_payload": 1})


def heard(width: int = 32) -> data.StructLayout:
    return data.StructLayout({"bits": width, "what": 2})


def _advanced(crc: Value, symbol: Value) -> Value:
    """The CRC after one more symbol, as a sum of columns, so that no bit waits for another."""
    lanes = len(symbol)
    total, column = Cat(Const(0, lanes), crc[:-lanes]), POLYNOMIAL
    for bit in crc[-lanes:] ^ symbol:
        total ^= Mux(bit, Const(column, CRC_BITS), 0)
        column = (column << 1 ^ POLYNOMIAL * (column >> CRC_BITS - 1)) % (1 << CRC_BITS)
    return total


class Serialiser(wiring.Component):
    """Takes a `word` whenever it `takes`, which is once in 36 / `lanes` cycles. `pins` is a register."""

    def __init__(self, lanes: int) -> None:
        super().__init__({"word": In(spoken()), "takes": Out(1), "pins": Out(lanes)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, word = len(self.pins), self.word
        left, shifting = Signal(range(LINK_WORD_BITS // lanes)), Signal(LINK_WORD_BITS)
        crc, is_trailer = Signal(CRC_BITS, init=CRC_START), Signal()
        symbol = Signal(lanes)
        payload = Cat(word.bits, Const(0, 1), Const(PAYLOAD_TAG, TAG_BITS))
        trailer = Cat(Const(0, CRC_BITS), word.bits[:CONTROL_BITS], Const(TRAILER_TAG, TAG_BITS))
        m.d.comb += symbol.eq(Mux(is_trailer & (left < CRC_BITS // lanes), crc[-lanes:], shifting[-lanes:]))
        m.d.sync += [
            self.pins.eq(symbol),
            crc.eq(_advanced(crc, symbol)),
            shifting.eq(shifting << lanes),
            left.eq(left - 1),
            self.takes.eq(left == 1),
        ]
        with m.If(self.takes):
            m.d.sync += [
                shifting.eq(Mux(word.is_payload, payload, trailer)),
                is_trailer.eq(~word.is_payload),
                left.eq(LINK_WORD_BITS // lanes - 1),
            ]
            with m.If(is_trailer):
                m.d.sync += crc.eq(CRC_START)
        return m


class Deserialiser(wiring.Component):
    """Reads `pins` at each rise of the sender's `clock`, and gives each `word` about four cycles after it.

    It trains itself: it slips by a symbol until frames are sound. What runs on the sender's clock recovers
    from any state, so it has no reset. A word rests in a register while a toggle crosses over, for which
    the sender's clock may be up to twice as fast as ours.
    """

    def __init__(self, lanes: int) -> None:
        super().__init__({"clock": In(1), "pins": In(lanes), "word": Out(flow(heard()))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.far = far = ClockDomain(reset_less=True, local=True)
        m.d.comb += far.clk.eq(self.clock)
        lanes, resting, toggle = len(self.pins), Signal(heard()), Signal()
        symbols = LINK_WORD_BITS // lanes
        symbol, shifting, crc = Signal(lanes), Signal(LINK_WORD_BITS), Signal(CRC_BITS)
        left, is_whole = Signal(range(symbols + 1)), Signal()
        words, strikes = Signal(range(PACKET_WORDS + 1)), Signal(range(STRIKES))
        tag, starts = shifting[-TAG_BITS:], Signal()
        is_payload = (tag == PAYLOAD_TAG) & (words < PACKET_WORDS)
        m.d.far += [
            symbol.eq(self.pins),
            shifting.eq(Cat(symbol, shifting)),
            crc.eq(_advanced(Mux(starts, CRC_START, crc), symbol)),
            left.eq(left - 1),
            is_whole.eq(left == 1),
        ]
        with m.If(is_whole):
            m.d.comb += starts.eq(~is_payload)
            m.d.far += [toggle.eq(~toggle), left.eq(symbols - 1), resting.bits.eq(shifting)]
            with m.If(is_payload):
                m.d.far += [resting.what.eq(Heard.PAYLOAD), words.eq(words + 1)]
            with m.Elif((tag == TRAILER_TAG) & (crc == 0)):
                m.d.far += [
                    resting.what.eq(Mux(words == 0, Heard.IDLE, Heard.END)),
                    resting.bits[:CONTROL_BITS].eq(shifting[CRC_BITS:]),
                    words.eq(0),
                    strikes.eq(0),
                ]
            with m.Else():
                # A frame that is too long stays so, or a misread idle word could pass for one without end.
                m.d.far += [resting.what.eq(Heard.DAMAGE), strikes.eq(strikes + 1)]
                with m.If(tag != PAYLOAD_TAG):
                    m.d.far += words.eq(0)
                with m.If(strikes == STRIKES - 1):
                    m.d.far += left.eq(symbols)

        crossed, before = Signal(), Signal(reset_less=True)
        m.submodules.crossing = FFSynchronizer(toggle, crossed)
        taken = Signal(heard(), reset_less=True)
        m.d.comb += self.word.payload.eq(taken)
        m.d.sync += [before.eq(crossed), self.word.valid.eq(crossed != before)]
        with m.If(crossed != before):
            m.d.sync += taken.eq(resting)
        return m
