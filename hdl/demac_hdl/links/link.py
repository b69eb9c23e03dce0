"""One end of a link: its pins, its packets, and the handshake that brings it up."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .delivery import Receiver, Transmitter, receipt
from .shelf import Sizes
from .wire import CONTROL_BITS, Deserialiser, Heard, Serialiser

SIZES = Sizes()
SILENCE = 1024
"""A link goes down after so many words' time without a sound frame. Retraining takes a quarter of that."""
RETRIES = 64
"""It also goes down when it has gone back so often in a row, in vain."""
_SOUND_FRAMES = 8

_CONTROL = data.StructLayout({"receipt": receipt(SIZES), "number": SIZES.count_bits})
"""A trailer alone has its sender's `State` in place of a packet's number. To UP it adds its board's level."""
assert _CONTROL.size == CONTROL_BITS

PORT = wiring.Signature({"up": In(1), "writer": Out(SIZES.writer), "reader": Out(SIZES.reader)})
"""A link as the router sees it."""


def pins(lanes: int) -> wiring.Signature:
    """`tx` changes as the board's clock rises, and is sent with that clock inverted, the other's `clock`."""
    return wiring.Signature({"tx": Out(lanes), "clock": In(1), "rx": In(lanes)})


class State(IntEnum):
    DOWN = 0
    LISTENING = 1
    UP = 2


LEVELS = (1 << SIZES.count_bits) - State.UP


class Link(wiring.Component):
    """Carries packets both ways while it is up, at a word in 36 / `lanes` cycles and one more for each.

    Going down drops all that it holds and restarts its counts. It leaves DOWN only on hearing that the other
    end is not UP, so both always restart together, whichever was reset or unplugged. `retries` and `damaged`
    pulse for the counters. Between packets it tells the other end its `level`, which is `their_level` there.
    """

    def __init__(self, lanes: int, *, silence: int = SILENCE) -> None:
        self._lanes, self._silence = lanes, silence
        super().__init__(
            {
                "pins": Out(pins(lanes)),
                "port": In(PORT),
                "retries": Out(1),
                "damaged": Out(1),
                "level": In(range(LEVELS)),
                "their_level": Out(range(LEVELS)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        state, is_down = Signal(2), Signal(init=1)
        m.submodules.serialiser = mouth = Serialiser(self._lanes)
        m.submodules.deserialiser = ear = Deserialiser(self._lanes)
        transmitter, receiver = Transmitter(SIZES), Receiver(SIZES)
        m.submodules.transmitter = ResetInserter(is_down)(transmitter)
        m.submodules.receiver = ResetInserter(is_down)(receiver)
        wiring.connect(m, wiring.flipped(self.port.writer), transmitter.writer)
        wiring.connect(m, wiring.flipped(self.port.reader), receiver.reader)

        what, theirs = ear.word.payload.what, _CONTROL(ear.word.payload.bits[:CONTROL_BITS])
        is_sound = ear.word.valid & what.matches(Heard.END, Heard.IDLE)
        ours = Cat(
            receiver.receipt,
            Mux(transmitter.ends, transmitter.number, Mux(self.port.up, State.UP + self.level, state)),
        )
        m.d.comb += [
            self.pins.tx.eq(mouth.pins),
            ear.clock.eq(self.pins.clock),
            ear.pins.eq(self.pins.rx),
            mouth.word.is_payload.eq(transmitter.is_payload),
            mouth.word.bits.eq(transmitter.word),
            transmitter.takes.eq(mouth.takes),
            transmitter.enable.eq(self.port.up),
            transmitter.receipt.valid.eq(is_sound),
            transmitter.receipt.payload.eq(theirs.receipt),
            receiver.heard.valid.eq(ear.word.valid),
            receiver.heard.payload.eq(what),
            receiver.word.eq(ear.word.payload.bits),
            receiver.number.eq(theirs.number),
            self.retries.eq(transmitter.retries),
            self.port.up.eq(state == State.UP),
            self.damaged.eq(self.port.up & ear.word.valid & (what == Heard.DAMAGE)),
        ]
        with m.If(~transmitter.is_payload):
            m.d.comb += mouth.word.bits[:CONTROL_BITS].eq(ours)
        m.d.sync += is_down.eq(state == State.DOWN)

        silent, retried = Signal(range(self._silence + 1)), Signal(range(RETRIES + 1))
        sound = Signal(range(_SOUND_FRAMES + 1))
        m.d.sync += [
            silent.eq(Mux(is_sound | is_down, 0, silent + mouth.takes)),
            retried.eq(Mux(transmitter.progresses | is_down, 0, retried + transmitter.retries)),
        ]
        with m.If(ear.word.valid & (what == Heard.IDLE)), m.Switch(state):
            with m.Case(State.DOWN):
                m.d.sync += sound.eq(Mux(theirs.number >= State.UP, 0, sound + 1))
            with m.Case(State.LISTENING), m.If(theirs.number != State.DOWN):
                m.d.sync += state.eq(State.UP)
            with m.Case(State.UP), m.If(theirs.number == State.DOWN):
                m.d.sync += state.eq(State.DOWN)
        with m.If(ear.word.valid & (what == Heard.IDLE)):
            m.d.sync += self.their_level.eq(Mux(theirs.number < State.UP, 0, theirs.number - State.UP))
        with m.If(sound == _SOUND_FRAMES):
            m.d.sync += [sound.eq(0), state.eq(State.LISTENING)]
        with m.If((silent == self._silence) | (retried == RETRIES)):
            m.d.sync += state.eq(State.DOWN)
        return m
