"""A link's transmitter and receiver deliver every packet once and in order, whatever the wire does."""

from amaranth import Cat, Mux, Signal
from amaranth.lib import data

from demac_hdl.links.delivery import Receiver, Transmitter
from demac_hdl.links.shelf import Sizes
from demac_hdl.links.wire import Heard
from tests.hdl.proofs.prover import Proof

WORDS, SPACING, PATIENCE = 2, 4, 2


def delivery(slots, delay, *, transmitter=Transmitter, receiver=Receiver):
    """Neither block looks at a packet's words, so here they hold its number, with a bit more than a link's.

    The wire holds `delay` words each way. It may damage any, and the CRC is taken to find that out.
    """
    sizes = Sizes(slots=slots, words=WORDS, width=slots.bit_length() + 1)
    proof, near, far = Proof(), transmitter(sizes, patience=PATIENCE), receiver(sizes)
    proof.add(near)
    room = proof.add(far).part("queue").part("shelf")["writer__room"]
    m = proof.m

    def length_of(number):
        return 1 + (number[0] ^ number[1])

    def word_of(number, index):
        return Mux(index, ~number, number)

    written, index, writes = Signal(sizes.width), Signal(), proof.anything() & near.writer.room.any()
    m.d.comb += [
        near.writer.write.eq(writes),
        near.writer.word.eq(word_of(written, index)),
        near.writer.commit.eq(writes & (index + 1 == length_of(written))),
        near.writer.abort.eq(0),
    ]
    with m.If(writes):
        m.d.sync += [index.eq(~near.writer.commit), written.eq(written + near.writer.commit)]

    rested = Signal(range(SPACING))
    m.d.comb += near.takes.eq(proof.anything() & (rested == SPACING - 1))
    m.d.sync += rested.eq(Mux(near.takes, 0, rested + (rested != SPACING - 1)))
    layout = data.StructLayout({"word": sizes.width, "number": sizes.count_bits, "is_payload": 1, "ends": 1})
    word = Cat(Mux(near.is_payload, near.word, 0), near.number, near.is_payload, near.ends)
    word = layout(_delayed(m, word, near.takes, delay))

    # From a wrong bit until the next true trailer, the receiver hears anything but a sound frame.
    is_tainted, is_damaged, as_payload = Signal(), Signal(), proof.anything()
    truly = Mux(word.is_payload, Heard.PAYLOAD, Mux(word.ends, Heard.END, Heard.IDLE))
    m.d.comb += [
        is_damaged.eq(is_tainted | proof.anything()),
        far.heard.valid.eq(near.takes),
        far.heard.payload.eq(Mux(is_damaged, Mux(as_payload, Heard.PAYLOAD, Heard.DAMAGE), truly)),
        far.word.eq(Mux(is_damaged, proof.anything(sizes.width), word.word)),
        far.number.eq(Mux(is_damaged, proof.anything(sizes.count_bits), word.number)),
        near.receipt.payload.eq(_delayed(m, far.receipt.as_value(), proof.anything(), delay)),
    ]
    with m.If(near.takes):
        m.d.sync += is_tainted.eq(is_damaged & (as_payload | word.is_payload))

    reader, read = far.reader, Signal(sizes.width)
    with m.If(reader.has & reader.release):
        m.d.sync += read.eq(read + 1)
    was_read = proof.past(reader.has & (reader.index < reader.length))
    is_right = reader.word == proof.past(word_of(read, reader.index[0]))
    proof.claim(
        "packets come once, whole and in order",
        (~was_read | is_right) & (~reader.has | (reader.length == length_of(read))),
    )
    proof.claim("none is made up", ~reader.has | (read != written))
    is_new = near.takes & word.is_payload & (word.number == far.receipt.taken)
    proof.claim("a new packet finds room", ~is_new | room.any())
    retried = Signal()
    m.d.sync += retried.eq(retried | near.retries)
    proof.cover("a packet is sent again, and read", retried & reader.has & reader.release)
    return proof


def _delayed(m, value, advances, stages):
    for _ in range(stages):
        later = Signal(len(value))
        with m.If(advances):
            m.d.sync += later.eq(value)
        value = later
    return value
