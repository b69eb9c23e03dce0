"""Every AXI4-Lite access is answered in bounded time, and reading changes nothing."""

from amaranth import Cat, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from demac_hdl.config import Config
from demac_hdl.control.lite import READ_DELAY, LiteSlave
from demac_hdl.control.unit import ControlUnit
from demac_runtime.fpga import registers
from demac_runtime.fpga.registers import Register
from tests.hdl.proofs.prover import Proof

LONGEST_WAIT = 20
"""Cycles until an access is taken, not counting those in which the master leaves an answer waiting."""
READ_CYCLES = 16

_OKAY, _SLAVE_ERROR = 0, 2


def _connect(proof, slave_design, unit_design, config):
    slave, unit = slave_design(), unit_design(config, build_id=0x1234_5678)
    insides = proof.add(slave), proof.add(unit)
    wiring.connect(proof.m, slave.bus, unit.bus)
    axi = slave.axi
    proof.assume(proof.is_steady(axi.awvalid, axi.awready, axi.awaddr))
    proof.assume(proof.is_steady(axi.wvalid, axi.wready, axi.wdata, axi.wstrb))
    proof.assume(proof.is_steady(axi.arvalid, axi.arready, axi.araddr))
    return slave, unit, *insides


def protocol(cores, *, design=LiteSlave):
    """The master keeps AXI's rules, and nothing is assumed of the rest of the machine."""
    proof = Proof()
    slave, _, inside, units_inside = _connect(proof, design, ControlUnit, Config(cores=cores))
    m, axi, bus, past, during = proof.m, slave.axi, slave.bus, proof.past, inside.during
    writes, reads = axi.awvalid & axi.awready, axi.arvalid & axi.arready
    writing, reading, age, address = (
        Signal(),
        Signal(),
        Signal(range(READ_CYCLES + 1)),
        Signal.like(axi.araddr),
    )
    m.d.sync += [
        writing.eq(writes | (writing & ~(axi.bvalid & axi.bready))),
        reading.eq(reads | (reading & ~(axi.rvalid & axi.rready))),
        age.eq(Mux(reads, 1, age + (age < READ_CYCLES))),
    ]
    with m.If(reads):
        m.d.sync += address.eq(axi.araddr[2:] << 2)

    proof.claim("address and data are taken together", writes == (axi.wvalid & axi.wready))
    proof.claim("one access at a time", reads + writes + reading + writing <= 1)
    proof.claim("a write is answered once, in the next cycle", axi.bvalid == writing)
    proof.claim("a read is answered once, after 16 cycles", axi.rvalid == (reading & (age == READ_CYCLES)))
    proof.claim("a write's answer is steady", proof.is_steady(axi.bvalid, axi.bready, axi.bresp))
    proof.claim("a read's answer is steady", proof.is_steady(axi.rvalid, axi.rready, axi.rdata, axi.rresp))
    proof.claim("only whole words are written, once", bus.write == past(writes & axi.wstrb.all()))
    with m.If(past(writes)):
        proof.claim("a partial write is refused", axi.bresp == Mux(bus.write, _OKAY, _SLAVE_ERROR))
        proof.claim(
            "a write arrives intact",
            Cat(bus.address, bus.data) == past(Cat(axi.awaddr[2:].shift_left(2), axi.wdata)),
        )
    proof.claim("a read asks for its own address", ~reading | (bus.address == address))
    identifies = reading & (address == Register.IDENTITY.value.offset)
    proof.claim("a read gives the register", ~(identifies & axi.rvalid) | (axi.rdata == registers.IDENTITY))

    stalls = (axi.bvalid & ~axi.bready) | (axi.rvalid & ~axi.rready)
    delay, wrote_last = inside["delay"], inside["wrote_last"]
    until_idle = Mux(
        during("read"), delay + 2, Mux(during("take read"), READ_DELAY + 3, 1 + during("take write"))
    )
    until_idle = Mux(during("idle"), 0, until_idle)
    write_is_next = during("take read") | (~wrote_last & ~during("take write"))
    waits = {}
    for name, asks, taken, is_next, other in (
        ("read", axi.arvalid, reads, ~write_is_next, 3),
        ("write", axi.awvalid & axi.wvalid, writes, write_is_next, READ_DELAY + 4),
    ):
        wait = waits[name] = Signal(range(LONGEST_WAIT + 2), name=f"{name}_wait")
        m.d.sync += wait.eq(Mux(asks & ~taken, wait + ~stalls, 0))
        proof.claim(f"a {name} is taken in bounded time", wait <= LONGEST_WAIT)
        to_come = Mux(during(f"take {name}"), 0, until_idle + 1 + Mux(is_next, 0, other))
        proof.lemma(f"time left for a {name}", (wait + to_come <= LONGEST_WAIT) & (asks | (wait == 0)))
        proof.lemma(f"a {name} is there to take", asks | ~during(f"take {name}"))

    proof.lemma("states", during(*inside.states) & (reading == during("read", "answer read")))
    proof.lemma("delay", ~during("read") | ((delay + age == READ_DELAY + 1) & (age != 0)))
    proof.lemma("turns", ~(reading & wrote_last) & (wrote_last | ~writing) & (age <= READ_CYCLES))
    proof.lemma("decoded", ~(identifies & (age > 1)) | (units_inside["chosen"] == 1))
    proof.lemma("identity", ~(identifies & (age > 2)) | (bus.value == registers.IDENTITY))

    proof.cover("a write is refused", axi.bvalid & (axi.bresp == _SLAVE_ERROR))
    proof.cover("the identity is read", identifies & axi.rvalid & axi.rready)
    proof.cover("the bound is reached", (waits["read"] == LONGEST_WAIT) | (waits["write"] == LONGEST_WAIT))
    return proof


def reading_changes_nothing(cores, *, scheduled=True, design=ControlUnit):
    """A twin of the control unit gets the same writes and the same machine, but any other reads, or none.

    The two stay alike in every flip-flop, word of memory and output, apart from the path to `rdata`.
    """
    proof, config = Proof(), Config(cores=cores, scheduled=scheduled)
    slave, unit, _, inside = _connect(proof, LiteSlave, design, config)
    m, axi, twin = proof.m, slave.axi, design(config, build_id=0x1234_5678)
    twins_inside = proof.add(twin)
    is_written = proof.past(axi.awvalid & axi.awready & axi.wstrb.all())

    outputs = []
    for (path, member, ours), (*_, theirs) in zip(
        *(each.signature.flatten(each) for each in (unit, twin)), strict=True
    ):
        if path[0] in ("bus", "select") or not isinstance(Value.cast(theirs), Signal):
            continue
        if member.flow == In:
            m.d.comb += theirs.eq(ours)
        else:
            outputs.append(Cat(ours) == Cat(theirs))
    m.d.comb += twin.bus.write.eq(is_written)
    for name in ("address", "data"):
        ours, theirs = getattr(unit.bus, name), getattr(twin.bus, name)
        m.d.comb += theirs.eq(Mux(is_written, ours, proof.anything(len(ours))))

    place = proof.any_constant(8, "place")

    def state(block, inside):
        read_path = (inside["chosen"], block.bus.value, block.select)
        return Cat(signal for signal in inside.registers() if not any(signal is each for each in read_path))

    def words(inside):
        """All of the queue of requests, and any one stamp and setting."""
        jobs, *others = inside.memories()
        return Cat(*(jobs.word(index) for index in range(jobs.depth)), *(each.word(place) for each in others))

    # Reset leaves memories alone, so the twins are given the same at first.
    same_words = words(inside) == words(twins_inside)
    proof.assume(proof.past(1) | same_words)
    proof.claim("outputs are alike", Cat(outputs).all())
    proof.claim("registers are alike", state(unit, inside) == state(twin, twins_inside))
    proof.claim("memories are alike", same_words)
    proof.lemma("a write is there to take", ~axi.awready | (axi.awvalid & axi.wvalid))
    proof.lemma("writes", slave.bus.write == is_written)

    differs = unit.bus.address != twin.bus.address
    status = unit.bus.address == Register.STATUS.value.offset
    proof.cover("only one twin has its status read", axi.rvalid & differs & status & axi.rdata.any())
    proof.cover("a request is made", unit.port.request.valid)
    return proof
