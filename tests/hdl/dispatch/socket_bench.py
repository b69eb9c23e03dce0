"""A socket, between a model of a unit and the rest of the machine."""

import random
from collections import Counter

import cocotb

from demac_hdl.accelerators.dispatcher import JOB
from demac_hdl.accelerators.interface import LINES_IN_FLIGHT
from demac_hdl.accelerators.socket import PROGRESS
from demac_hdl.layouts import UNIT_REQUESTS, UNIT_STORES
from demac_runtime.accelerators import BAD_ACCESS_SITE, FIRST_ARGUMENT, OUTCOME
from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL, HOST_SLOT
from demac_runtime.fpga.records import CONTROL_STOP, RUNS, Op
from tests.hdl.dispatch.calls import FAR_SLOTS, Access, Call, Unit
from tests.hdl.dispatch.stops import BOUNDS, Stops, Words, home
from tests.hdl.harness import chance, packed
from tests.hdl.ports import EFFORT, RATES, Ports, Source, require, reset

SHAPES = {"socket": {"arguments": 6, "signals": 1}, "wide_socket": {"arguments": 19, "signals": 3}}


class Story:
    """Follows one call at a time. `commands` are those for slices and the host's slot, as they are served."""

    def __init__(self, dut, block):
        self.ports, self.reached, self.expected = Ports(dut, block), Counter(), Words()
        self.stops, self.jobs = Stops(self.ports, self._serve), Source(self.ports, "job")
        self.unit = Unit(self.ports, self.expected, self.reached)
        self.commands, self.progress, self.holding, self.killed = [], Counter(), 0, 0
        self.ports["limits"] = BOUNDS

    def drive(self):
        for model in (self.stops, self.jobs, self.unit):
            model.drive()
        self.ports.set(killed=self.killed, hold=chance(self.holding))

    def sample(self):
        for model in (self.stops, self.jobs, self.unit):
            model.sample()
        self.progress.update(vars(self.ports.read("progress", PROGRESS)))

    def _serve(self, request):
        assert request.stop == (
            CONTROL_STOP if request.address == HOST_SLOT else addresses.owner(request.address)
        )
        assert request.run == self.unit.call.run
        code = [request.data % (1 << CODE_BITS)] * (request.op == Op.RESUME)
        self.commands.append((Op(request.op), request.address, *code))
        if len(self.commands) == 1:
            self.seen = Words(self.stops.words)

    async def call(self, bench, call, *, kill_after=None):
        """Gives the cycles from the job's offer until its first command was served."""
        for place, word in enumerate([*call.arguments, call.code], FIRST_ARGUMENT):
            self.stops.words.store(call.frame + 4 * place, word)
        self.expected.clear()
        self.expected.update(self.stops.words)
        self.commands, self.progress, began, took = [], Counter(), bench.cycle, 0
        self.killed = random.getrandbits(RUNS) & ~(1 << call.run)
        self.unit.expect(call)
        self.jobs.items.append(packed(JOB, run=call.run, cell=call.frame >> 4))
        while not (self.commands and self.commands[-1][0] != Op.SIGNAL and self.stops.is_idle):
            assert bench.cycle - began < 20_000, "the call never ended"
            if bench.cycle - began == kill_after:
                self.killed |= 1 << call.run
            took += not self.commands
            await bench.step()
        await bench.until(lambda: not self.ports["working"], 3)
        return took

    def check(self, call):
        """A call either goes through all that its words say, or is dropped because its run was killed."""
        bad = next((access for access in call.accesses if access.is_bad), None)
        outcome, _, *slots = call.results
        wanted = [slot for place, slot in enumerate(slots) if outcome >> place & 1]
        ends = self.progress["completes"], self.progress["hands_back"]
        if ends == (0, 0):
            assert self.killed >> call.run & 1 and self.commands == [(Op.FREE, call.frame)]
            assert self.unit.was_reset == self.unit.starts
            self.reached["killed while it ran" if self.unit.starts else "killed before it started"] += 1
            return
        assert self.unit.starts == 1 and self.unit.was_reset == bool(bad)
        if bad or OUTCOME.unpack(outcome)["site"] or set(wanted) & set(FAR_SLOTS):
            assert (ends, self.commands) == ((0, 1), [(Op.RESUME, call.frame, call.code - GLOBAL)])
            first = call.frame + 4 * (FIRST_ARGUMENT + len(call.arguments) + 1)
            junk = [self.seen[home(first + 4 * place)] for place in range(2, len(call.results))]
            results = [OUTCOME.pack(site=BAD_ACCESS_SITE), bad.address, *junk] if bad else call.results
            for place, word in enumerate(results):
                self.expected.store(first + 4 * place, word)
            self.reached["bad access" if bad else "fault" if outcome >> 16 else "far slot"] += 1
        else:
            assert ends == (1, 0)
            assert self.commands == [*((Op.SIGNAL, slot) for slot in wanted), (Op.FREE, call.frame)]
            self.reached["signalled" if wanted else "never signalled"] += 1
        assert self.seen == self.expected, "the call's writes were not all there before its first command"


@cocotb.test()
@cocotb.parametrize(block=list(SHAPES))
async def calls_end_as_their_words_say_unless_they_are_killed(dut, block):
    story = Story(dut, block)
    bench = await reset(dut, story)

    for _ in range(90 * EFFORT):
        story.stops.vary()
        story.unit.rate, story.holding = random.choice(RATES), random.choice([0, 0.9])
        call = Call.random(**SHAPES[block])
        await story.call(bench, call, kill_after=int(random.expovariate(0.01)) if chance(0.2) else None)
        story.check(call)

    require(story.reached, "signalled", "never signalled", "bad access", "fault", "far slot")
    require(story.reached, "line of memory", "line on chip", "refused beat", "killed while it ran")
    limits = {"tile": UNIT_REQUESTS, "stores": UNIT_STORES, "reads": LINES_IN_FLIGHT}
    assert story.stops.most == limits, "targets have room for just so many"


@cocotb.test()
async def a_run_can_be_killed_in_any_cycle_of_a_call(dut):
    story = Story(dut, "socket")
    bench, near = await reset(dut, story), addresses.scratchpad(1) + 0x300
    accesses = [Access(GLOBAL + 0x800), Access(near), Access(near, True), Access(0, optional=True)]
    call = Call.simple(addresses.scratchpad(0), accesses=accesses, **SHAPES["socket"])

    for cycle in range(await story.call(bench, call) + 45):
        await story.call(bench, call, kill_after=cycle)
        story.check(call)

    require(story.reached, "killed before it started", "killed while it ran", "signalled")


@cocotb.test()
async def a_write_or_a_beat_takes_a_cycle(dut):
    story = Story(dut, "socket")
    bench = await reset(dut, story)

    async def cycles(accesses):
        call = Call.simple(addresses.scratchpad(0), accesses=accesses, **SHAPES["socket"])
        took = await story.call(bench, call)
        story.check(call)
        return took

    await cycles([])
    for accesses, each in (
        ([Access(GLOBAL + 0x2000 + 4 * word, True) for word in range(100)], 1),
        ([Access(GLOBAL + 0x2000 + 64 * line) for line in range(100)], 8),
    ):
        assert await cycles(accesses) - await cycles(accesses[:20]) == 80 * each
