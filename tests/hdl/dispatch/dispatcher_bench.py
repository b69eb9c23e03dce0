"""The dispatcher, between cores that submit and units that take their time."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.accelerators.dispatcher import JOB, ON_CHIP_JOBS
from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import CONTROL_STOP, HEADER, RUNS, Op
from tests.hdl.dispatch.stops import BOUNDS, CONFIG, CONSTANTS, MEMORY_BYTES, Stops, home
from tests.hdl.harness import chance, packed
from tests.hdl.ports import RATES, Ports, Sink, decode, require, soak

QUEUES = 3
SUBMITTERS = (*range(CONFIG.cores), CONTROL_STOP)
NOT_FRAMES = (
    0,
    addresses.GLOBAL + CONSTANTS,
    addresses.window(0),
    addresses.window(1) + MEMORY_BYTES,
    addresses.window(CONFIG.cores) + CONSTANTS,
    addresses.scratchpad(CONFIG.cores),
    addresses.scratchpad(2) + CONFIG.scratchpad,
)


class Story:
    """Each submitter has one submission outstanding, as a core has."""

    def __init__(self, dut):
        self.ports, self.reached, self.rate = Ports(dut, "dispatcher"), Counter(), 1
        self.stops = Stops(self.ports, self._adopt)
        self.units = [
            Sink(self.ports, f"jobs.{q}", lambda job, q=q: self._run(q, job)) for q in range(QUEUES)
        ]
        self._answers = Sink(self.ports, "target.reply", self._answer)
        cores = range(CONFIG.cores)
        self._free = [addresses.scratchpad(core) + 16 * cell for core in cores for cell in range(64)]
        self._free += [addresses.window(cell % 3) + CONSTANTS + 16 * cell for cell in range(200)]
        self.unanswered, self.queued = {}, [deque() for _ in range(QUEUES)]
        self._unadopted, self._waiting = deque(), set()
        self.ports["limits"] = BOUNDS

    def vary(self):
        self.stops.vary()
        self.rate, self._answers.rate = random.choice(RATES), random.choice(RATES)
        for unit in self.units:
            unit.rate = random.choice([0, 0, 0.02, 0.3, 1])

    def drive(self):
        for model in (self.stops, self._answers, *self.units):
            model.drive()
        stop, request = random.choice(SUBMITTERS), None
        if stop not in self.unanswered and self._free and chance(self.rate):
            request = self._submit(stop)
        self.ports.offer("target.request", request)

    def sample(self):
        for model in (self.stops, self._answers, *self.units):
            model.sample()
        for address in self.stops.stored:
            assert address in self._waiting, "a link was written to a frame that is not waiting"
            assert not HEADER.unpack(self.stops.words[home(address)])["live"]
            self.reached[
                "linked in a scratchpad" if home(address)[0] < CONFIG.cores else "linked in memory"
            ] += 1
        self.stops.stored.clear()

    def _submit(self, stop):
        run, queue = random.randrange(RUNS), random.randrange(QUEUES)
        if chance(0.05):
            data = random.choice(
                [random.choice(NOT_FRAMES) + queue, self._free[0] + random.randint(QUEUES, 15)]
            )
            self.unanswered[stop] = None
        else:
            frame = self._free.pop(random.randrange(len(self._free)))
            data, self.unanswered[stop] = frame + queue, (frame, run)
            self._unadopted.append((frame, run))
            self._waiting.add(frame)
            self.queued[queue].append((frame, run))
            self.reached["long"] += len(self.queued[queue]) > 3 * ON_CHIP_JOBS
        return packed(
            REQUEST, address=addresses.SUBMIT, data=data, op=Op.STORE, run=run, sender={"stop": stop}
        )

    def _adopt(self, request):
        assert (request.op, request.stop) == (Op.ADOPT, addresses.owner(request.address))
        assert (request.address, request.run) == self._unadopted.popleft()

    def _answer(self, word):
        reply = decode(REPLY, word)
        call = self.unanswered.pop(reply.to["stop"])
        assert reply.error == (call is None)
        assert call not in self._unadopted, "a core was answered before its call was counted"
        self.reached["refused"] += reply.error

    def _run(self, queue, word):
        job = decode(JOB, word)
        call = frame, _ = addresses.WINDOWS | job.cell << 4, job.run
        assert call == self.queued[queue].popleft() and call not in self._unadopted
        self._waiting.remove(frame)
        self.stops.words.store(frame, random.getrandbits(32))  # the frame is freed, and used again
        self._free.append(frame)
        self.reached["ran"] += 1


async def drain(bench, story):
    story.rate = 0
    for unit in story.units:
        unit.rate = 1
    await bench.until(lambda: not any(story.queued) and not story.unanswered, 50_000)


@cocotb.test()
async def every_call_is_counted_and_then_offered_once_and_in_order(dut):
    story = Story(dut)

    await drain(await soak(dut, story, rounds=25, cycles=300), story)

    require(story.reached, "ran", "long", "refused", "linked in a scratchpad", "linked in memory")
    assert set(story.stops.most.values()) == {1}, "targets have room for one request of the dispatcher's"


@cocotb.test()
async def cores_are_answered_while_no_unit_takes_anything(dut):
    story = Story(dut)
    bench = await soak(dut, story, rounds=0, cycles=0)
    for unit in story.units:
        unit.rate = 0

    await bench.until(lambda: min(map(len, story.queued)) > 5 * ON_CHIP_JOBS, 5000)
    assert story.ports["backlog"] == (1 << QUEUES) - 1

    await drain(bench, story)
    await bench.until(lambda: not story.ports["backlog"], 3)
