"""A link's transmitter and receiver deliver every packet once and in order, whatever the wire does."""

from itertools import pairwise

from amaranth import Cat, Mux, Signal
from amaranth.lib import data

from demac_hdl.links.delivery import Transmitter, receipt
from demac_hdl.links.shelf import Sizes
from demac_hdl.links.wire import Heard
from tests.hdl.proofs.prover import Proof

SPACING = 4


def delivery(slots, words, delay, patience, *, design=Transmitter):
    """Neither block looks at a packet's words, so here they hold its number, with a bit more than a link's.

    The wire holds `delay` words each way. It may damage any, and the CRC is taken to find that out. The
    receiver is the one in the module of `design`, which may be a variant.
    """
    sizes = Sizes(slots=slots, words=words, width=slots.bit_length() + 1)
    proof, near = Proof(), design(sizes, patience=patience)
    far = design.elaborate.__globals__["Receiver"](sizes)
    sending, taking, m = proof.add(near), proof.add(far), proof.m
    near_shelf, far_shelf = sending.part("shelf"), taking.part("queue").part("shelf")
    short, long = proof.any_constant(range(words + 1), "short"), proof.any_constant(range(words + 1), "long")
    proof.assume(Cat((each >= 1) & (each <= words) for each in (short, long)).all())

    def length_of(number):
        return Mux(number[0] ^ number[1], long, short)

    def word_of(number, index):
        return (number ^ index * 5)[: sizes.width]

    written, writes, filling = (
        Signal(sizes.width),
        proof.anything() & near.writer.room.any(),
        near_shelf["filled"],
    )
    m.d.comb += [
        near.writer.write.eq(writes),
        near.writer.word.eq(word_of(written, filling)),
        near.writer.commit.eq(writes & (filling + 1 == length_of(written))),
        near.writer.abort.eq(0),
    ]
    m.d.sync += written.eq(written + near.writer.commit)

    def since(later, earlier):
        return (later - earlier)[: sizes.count_bits]

    rested, index = Signal(range(SPACING)), sending["position"]
    m.d.comb += near.takes.eq(proof.anything() & (rested == SPACING - 1))
    m.d.sync += rested.eq(Mux(near.takes, 0, rested + (rested != SPACING - 1)))
    fields = {"word": sizes.width, "number": sizes.count_bits, "is_payload": 1, "ends": 1}
    layout = data.StructLayout(
        {**fields, "index": len(index), "packet": sizes.width}
    )  # the last two are ghosts
    packet = (written - since(written, near.number))[: sizes.width]
    leaving = Cat(Mux(near.is_payload, near.word, 0), near.number, near.is_payload, near.ends, index, packet)
    wire = [layout(each) for each in _stages(m, leaving, near.takes, delay)]
    receipts = [receipt(sizes)(each) for each in _stages(m, far.receipt.as_value(), proof.anything(), delay)]
    word = wire[-1]

    # From a wrong bit until the next true trailer, the receiver hears anything but a sound frame.
    is_tainted, is_damaged, as_payload = Signal(name="is_tainted"), Signal(), proof.anything()
    truly = Mux(word.is_payload, Heard.PAYLOAD, Mux(word.ends, Heard.END, Heard.IDLE))
    m.d.comb += [
        is_damaged.eq(is_tainted | proof.anything()),
        far.heard.valid.eq(near.takes),
        far.heard.payload.eq(Mux(is_damaged, Mux(as_payload, Heard.PAYLOAD, Heard.DAMAGE), truly)),
        far.word.eq(Mux(is_damaged, proof.anything(sizes.width), word.word)),
        far.number.eq(Mux(is_damaged, proof.anything(sizes.count_bits), word.number)),
        near.receipt.payload.eq(receipts[-1]),
    ]
    with m.If(near.takes):
        m.d.sync += is_tainted.eq(is_damaged & (as_payload | word.is_payload))

    reader, read, taken, room = far.reader, Signal(sizes.width), far.receipt.taken, far_shelf["writer__room"]
    m.d.sync += read.eq(read + (reader.has & reader.release))
    place = proof.any_constant(range(words), "place")
    was_read = proof.past(reader.has & (reader.index == place) & (place < reader.length))
    is_right = reader.word == proof.past(word_of(read, place))
    is_whole = ~reader.has | (reader.length == length_of(read))
    proof.claim("packets come once, whole and in order", (~was_read | is_right) & is_whole)
    proof.claim("none is made up", ~reader.has | (read != written))
    proof.claim("a new packet finds room", ~(word.is_payload & (word.number == taken)) | room.any())
    is_awaited = near.takes & word.ends & (word.number == taken) & ~is_damaged
    proof.claim("a new packet that is sound is taken", ~proof.past(is_awaited) | (taken != proof.past(taken)))
    retried = Signal()
    m.d.sync += retried.eq(retried | near.retries)
    proof.cover("a packet is read", reader.has & reader.release)
    if patience < slots:
        proof.cover("a packet is sent again, and read", retried & reader.has & reader.release)

    # Every count as its distance behind `written`, which is at most twice the slots.
    known, released = receipt(sizes)(sending["known"]), sending["acknowledged"]
    seen = [far.receipt, *receipts, known]

    def behind(count):
        return since(written, count)

    def freed_behind(each):
        return behind(each.taken) + since(each.taken, each.freed)

    unsent = Signal(range(slots + 1), name="unsent")  # those that have never begun to leave
    begins = near.takes & near.is_payload & (index == 0) & (behind(near.number) == unsent)
    m.d.sync += unsent.eq(unsent + near.writer.commit - begins)
    proof.lemma("the shelf counts", near_shelf["written"] == written[:-1])
    proof.lemma("the reader counts", (written - read)[: sizes.width] == freed_behind(far.receipt))
    takens = [unsent, *(behind(each.taken) for each in seen), behind(released), slots]
    proof.lemma("acknowledgements lag", Cat(a <= b for a, b in pairwise(takens)).all())
    freeds = [*map(freed_behind, seen), unsent + slots]
    proof.lemma("credits lag", Cat(a <= b for a, b in pairwise(freeds)).all())
    position = behind(near.number)
    proof.lemma("the window", (position >= unsent + index.any()) & (position <= behind(released)))
    proof.lemma("a frame ends", index <= length_of(packet))
    proof.lemma(
        "a packet is being written",
        (filling < length_of(written)) & (~filling.any() | near.writer.room.any()),
    )
    proof.lemma("a word was just taken", ~sending["took"] | (rested == 0))
    may_start = (position > 0) & (position + slots > freed_behind(known))
    with m.If(rested >= SPACING - 2):
        proof.lemma("a start is allowed", ~sending["may_start"] | index.any() | may_start)
        with m.If((rested == SPACING - 1) & near.is_payload & (index == place)):
            proof.lemma("the word is fetched", near.word == word_of(packet, place))

    def holds(shelf, number):
        stored = shelf.part("words").word(Cat(place, [0] * (len(index) - len(place)), number))
        return stored == word_of(number, place)

    for ahead in range(slots):
        for name, shelf, number, count in (
            ("sender", near_shelf, (written - 1 - ahead)[: sizes.width], behind(released)),
            ("receiver", far_shelf, (read + ahead)[: sizes.width], since(taken, far.receipt.freed)),
        ):
            is_kept = (shelf.part("lengths").word(number) == length_of(number)) & (
                (place >= length_of(number)) | holds(shelf, number)
            )
            proof.lemma(f"the {name} keeps packet {ahead}", (ahead >= count) | is_kept)
    proof.lemma("the sender keeps what is written", (place >= filling) | holds(near_shelf, written))

    for stage, (each, following) in enumerate(zip(wire, [layout(leaving), *wire], strict=False)):
        age, length = (written - each.packet)[: sizes.width], length_of(each.packet)
        is_framed = Mux(
            each.is_payload, ~each.ends & (each.index < length), each.index == Mux(each.ends, length, 0)
        )
        goes_on = (following.index == each.index + 1) & (following.packet == each.packet)
        proof.lemma(
            f"word {stage} is framed", is_framed & Mux(each.is_payload, goes_on, following.index == 0)
        )
        with m.If(each.is_payload | each.ends):
            proof.lemma(
                f"word {stage} is recent",
                (each.number == each.packet[:-1]) & (age > unsent) & (age <= behind(taken) + slots),
            )
            for other, ahead in enumerate(wire[stage + 1 :], stage + 1):
                is_near = age < (written - ahead.packet)[: sizes.width] + slots
                proof.lemma(f"word {stage} is near word {other}", ~(ahead.is_payload | ahead.ends) | is_near)
            proof.lemma(
                f"word {stage} is right",
                ~each.is_payload | (each.index != place) | (each.word == word_of(each.packet, place)),
            )
    filled, spoilt = far_shelf["filled"], taking["spoilt"]
    proof.lemma("the receiver has room for what it holds", (filled <= words) & (~filled.any() | room.any()))
    with m.If(~is_tainted):
        proof.lemma("a frame starts afresh", word.index.any() | (~filled.any() & ~spoilt))
        with m.If(word.index.any() & (word.number == taken)):
            is_copied = (filled == word.index) & ~spoilt & ((place >= filled) | holds(far_shelf, word.packet))
            proof.lemma("a new packet is copied", is_copied)
    return proof


def _stages(m, value, advances, count):
    stages = []
    for _ in range(count):
        stages.append(later := Signal(len(value), name="stage"))
        with m.If(advances):
            m.d.sync += later.eq(value)
        value = later
    return stages
