"""The slot unit against the language's rules."""

import random
from collections import Counter

import cocotb

from demac_hdl.layouts import COMMAND, TASK, WORD_ACCESS
from demac_hdl.scheduler.slots import EVENT
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import END_FLAGS, Op
from tests.hdl.harness import Bench, chance, get, put
from tests.hdl.language import Frame, Slot

CORE = 5


class Surroundings:
    """Memory, queues and an allocator that all stall at random, and a record of what the unit gave them."""

    def __init__(self, dut):
        self.dut, self.memory = dut, {}
        self.command, self.answer, self.room = None, None, True
        self.tasks, self.released, self.fault, self.events = [], [], Fault.NONE, Counter()

    def drive(self):
        dut = self.dut
        dut.command__valid.value = self.command is not None
        if self.command:
            put(dut.command__payload, COMMAND, **self.command)
        answers = self.answer is not None and chance(0.6)
        dut.memory__word__valid.value = answers
        dut.memory__word__payload.value = self.answer if answers else random.getrandbits(32)
        self.answer = None if answers else self.answer
        dut.memory__access__ready.value = chance(0.7)
        dut.task__ready.value = self.room and chance(0.7)
        dut.no_room.value = not self.room
        dut.release__ready.value = chance(0.7)
        dut.link.value = 0
        dut.dismiss.value = bool(self.fault) and chance(0.3)

    def sample(self):
        dut = self.dut
        if dut.memory__access__valid.value and dut.memory__access__ready.value:
            access = get(dut.memory__access__payload, WORD_ACCESS)
            assert self.answer is None, "an access while a read is outstanding"
            if access["write"]:
                self.memory[access["address"]] = access["data"]
            else:
                self.answer = self.memory[access["address"]]
        if dut.task__valid.value and dut.task__ready.value:
            self.tasks.append(get(dut.task__payload, TASK))
        if dut.release__valid.value:
            assert dut.release__ready.value
            self.released.append(int(dut.release__payload.value))
        if dut.event__valid.value:
            event = get(dut.event__payload, EVENT)
            self.events.update(
                {(event["run"], name): event[name] for name in ("queued", "ended", "invoked", "fired")}
            )
        self.fault = Fault(int(dut.fault.value)) or self.fault
        if dut.command__ready.value:
            self.command = None


class Story:
    """Sends commands, and checks each one's effects against the model's."""

    def __init__(self, dut):
        self.world = Surroundings(dut)
        self.bench = Bench(dut, self.world)
        self.frames_made, self.expected = 0, Counter()

    async def send(self, op, address, data, run, *, tasks=(), released=(), fault=Fault.NONE):
        world = self.world
        world.tasks, world.released, world.fault = [], [], Fault.NONE
        world.command = {"op": op, "address": address, "data": data % 2**32, "run": run}
        await self.bench.until(lambda: world.command is None, 500)
        queued = [{"pointer": pointer, "code": code, "run": run} for pointer, code in tasks]
        assert (world.tasks, world.released, world.fault) == (queued, list(released), fault)

    async def invoke(self, shapes, *, extended=False):
        """A new frame with slots of these counts and resets. Those of an extended one are an `each`."""
        self.frames_made += 1
        home = random.choice([addresses.scratchpad(CORE), addresses.window(CORE)])
        frame = Frame(home + 64 * self.frames_made, random.randrange(16), extended)
        code = 4 * random.getrandbits(22)
        await self.send(
            Op.INVOKE, frame.address, addresses.GLOBAL | code, frame.run, tasks=[(frame.address, code)]
        )
        self.expected.update([(frame.run, "queued"), (frame.run, "invoked")])
        for index, (count, reset) in enumerate(shapes):
            member = addresses.GLOBAL + 64 * self.frames_made + 16 * index + CORE
            slot = Slot(
                frame,
                member if extended else frame.address + 8 + 8 * index,
                4 * random.getrandbits(22),
                count,
                reset,
            )
            frame.slots.append(slot)
            self.world.memory.update(slot.words())
        return frame

    async def adjust(self, slot, amount):
        return await self._count(Op.ADJUST, slot, amount, slot.adjust(amount))

    async def rearm(self, slot):
        return await self._count(Op.REARM, slot, slot.reset, slot.rearm())

    async def end(self, frame, *, gave_done=False, fired=True):
        last = frame.end_task(gave_done)
        flags = END_FLAGS.pack(fired=fired, extended=frame.extended, gave_done=gave_done)
        cleans = last and frame.extended
        tasks = [(frame.address, addresses.CLEANUP_VECTOR)] * cleans
        await self.send(
            Op.END,
            frame.address,
            flags,
            frame.run,
            tasks=tasks,
            released=[frame.address] * (last and not cleans),
        )
        if cleans:
            await self.send(Op.FREE, frame.address, 0, frame.run, released=[frame.address])
        self.expected.update({(frame.run, "ended"): 1, (frame.run, "fired"): fired})
        return last

    async def _count(self, op, slot, amount, enables):
        await self.send(op, slot.address, amount, slot.frame.run, tasks=[(slot.address, slot.code)] * enables)
        self.expected[slot.frame.run, "queued"] += enables
        return enables


async def start(dut):
    story = Story(dut)
    await story.bench.reset()
    return story


@cocotb.test()
async def enables_and_releases_as_the_language_says(dut):
    story = await start(dut)
    frames, running, releases = [], [], 0
    for _ in range(2500):
        open_slots = [slot for frame in frames for slot in frame.slots if not slot.spent]
        if len(frames) < 3 or not (running or open_slots):
            shapes = [(random.randint(1, 3), random.randint(0, 3)) for _ in range(random.randint(1, 4))]
            frames.append(await story.invoke(shapes, extended=chance(0.3)))
            running.append((frames[-1], None))
        elif open_slots and (not running or chance(0.6)):
            slot = random.choice(open_slots)
            if await story.adjust(slot, random.choice([-1, -1, -1, -1, -3, 1, 2])):
                running.append((slot.frame, slot))
        else:
            frame, slot = running.pop(random.randrange(len(running)))
            if slot and slot.reset and await story.rearm(slot):
                running.append((frame, slot))
            last_chance = frame.tasks == 1 and all(other.spent for other in frame.slots)
            gives = not frame.done and (last_chance or chance(0.2))
            if await story.end(frame, gave_done=gives, fired=bool(slot) or chance(0.5)):
                frames.remove(frame)
                releases += 1

    assert +story.world.events == +story.expected
    assert releases > 50


@cocotb.test()
async def a_slot_with_no_reset_cannot_be_touched_again(dut):
    story = await start(dut)
    for amount in (-1, 1):
        for has_ended in (False, True):
            frame = await story.invoke([(1, 0)])
            assert await story.adjust(frame.slots[0], -1)
            if has_ended:
                await story.end(frame)
            await story.send(Op.ADJUST, frame.slots[0].address, amount, frame.run, fault=Fault.SLOT_OVERRUN)


@cocotb.test()
async def done_twice_is_a_fault(dut):
    story = await start(dut)
    frame = await story.invoke([(1, 0)])
    await story.adjust(frame.slots[0], -1)
    await story.end(frame, gave_done=True)
    await story.send(Op.END, frame.address, END_FLAGS.pack(gave_done=1), frame.run, fault=Fault.DONE_TWICE)

    # The dismissed task still counts as ended, or its run would never drain.
    assert story.world.events[frame.run, "ended"] == 2


@cocotb.test()
async def a_count_cannot_wrap(dut):
    story = await start(dut)
    frame = await story.invoke([(2**29 - 2, 1)])
    await story.adjust(frame.slots[0], 1)
    await story.send(Op.ADJUST, frame.slots[0].address, 1, frame.run, fault=Fault.BAD_COUNT)


@cocotb.test()
async def a_full_queue_is_a_fault_and_not_a_hang(dut):
    story = await start(dut)
    story.world.room = False
    await story.send(Op.INVOKE, addresses.scratchpad(CORE), 0, 3, fault=Fault.QUEUE_EXHAUSTED)

    assert not +story.world.events
