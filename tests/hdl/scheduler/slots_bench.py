"""The slot unit against the language's rules."""

import random
from collections import Counter

import cocotb

from demac_hdl.layouts import COMMAND, TASK, WORD_ACCESS
from demac_hdl.scheduler.slots import EVENT
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import END_FLAGS, HEADER, START, Op
from tests.hdl.harness import chance, packed
from tests.hdl.language import Frame, Slot
from tests.hdl.ports import Ports, Sink, Source, decode, require
from tests.hdl.scheduler.surroundings import PATTERNS, Together, start

CORE = 5


class Story(Together):
    """Sends commands one by one, and checks each one's effects against the model's."""

    def __init__(self, dut):
        self.ports = ports = Ports(dut, "slots")
        self.commands = Source(ports, "command", lambda _: setattr(self, "is_complete", True))
        self.parts = (
            self.commands,
            Sink(ports, "memory.access", self._access),
            Sink(ports, "task", self._queue),
        )
        self.memory, self.answer, self.frames_made, self.reached = {}, None, 0, Counter()

    def pace(self, offers, takes):
        self.commands.rate = offers
        self.takes = self.parts[1].rate = self.parts[2].rate = takes

    def drive(self):
        super().drive()
        answers = self.answer is not None and chance(self.takes)
        self.ports["memory.word.valid"] = answers
        self.ports["memory.word.payload"] = self.answer if answers else random.getrandbits(32)
        self.answer = None if answers else self.answer
        self.ports["dismiss"] = chance(0.3)

    def sample(self):
        self.cycles += self.commands.item is not None
        if self.ports["event.valid"]:
            event = self.ports.read("event.payload", EVENT)
            self.effects.append(("ends" if event.ended else "begins", event.run))
        self.fault = Fault(self.ports["fault"]) or self.fault
        super().sample()

    def _access(self, bits):
        access = decode(WORD_ACCESS, bits)
        assert self.answer is None, "an access while a read is outstanding"
        if access.frees:
            self.effects.append(("frees", access.address))
        if access.write:
            self.memory[access.address] = access.data
        else:
            self.answer = self.memory[access.address]

    def _queue(self, bits):
        task, self.queued_in = decode(TASK, bits), self.cycles
        self.effects.append(("queues", task.pointer, task.code, task.run, self.ports["urgent"]))

    async def send(self, op, address, data, run, *effects, cycles=None, fault=Fault.NONE):
        self.effects, self.fault, self.cycles, self.is_complete = [], Fault.NONE, 0, False
        self.commands.items.append(packed(COMMAND, op=op, address=address, data=data, run=run))
        await self.bench.until(lambda: self.is_complete, 2000)
        assert (Counter(self.effects), self.fault) == (Counter(effects), fault)
        if cycles and self.takes == 1:
            assert self.cycles == cycles

    async def invoke(self, shapes, *, extended=False):
        """A new frame with slots of these counts and resets. Those of an extended one are an `each`."""
        self.frames_made += 1
        place, code = 128 * self.frames_made, 4 * random.getrandbits(22)
        home = random.choice([addresses.scratchpad(CORE), addresses.window(CORE)])
        frame = Frame(home + place, run := random.randrange(16), extended)
        effects = ("queues", frame.address, code, run, False), ("begins", run)
        await self.send(Op.INVOKE, frame.address, addresses.GLOBAL | code, run, *effects, cycles=3)
        assert self.takes < 1 or self.queued_in == 1
        assert self.memory[frame.address + 4] == START.pack(code=code, run=run)
        for index, shape in enumerate(shapes, 1):
            first = addresses.GLOBAL + place + CORE if extended else frame.address
            frame.slots.append(Slot(frame, first + 16 * index, 4 * random.getrandbits(22), *shape))
            self.memory.update(frame.slots[-1].words())
        return frame

    async def adjust(self, slot, amount):
        self.reached["a signal during a firing"] += slot.busy
        if amount == -1 and chance(0.8):
            return await self._count(Op.SIGNAL, slot, random.getrandbits(32), slot.adjust(amount))
        return await self._count(Op.ADJUST, slot, amount, slot.adjust(amount))

    async def rearm(self, slot):
        return await self._count(Op.REARM, slot, slot.reset, slot.rearm())

    async def _count(self, op, slot, data, enables):
        run = slot.frame.run
        effects = [("queues", slot.address, slot.code, run, True), ("begins", run)] * enables
        await self.send(op, slot.address, data, run, *effects, cycles=11 if enables else 3)
        assert not enables or self.takes < 1 or self.queued_in == 6
        self.reached[op, enables] += 1
        return enables

    async def end(self, frame, *, gave_done=False):
        last, run = frame.end_task(gave_done), frame.run
        flagged = frame.address + END_FLAGS.pack(
            fired=chance(0.5), extended=frame.extended, gave_done=gave_done
        )
        release = ("frees", frame.address), ("ends", run)
        if not last:
            await self.send(Op.END, flagged, 0, run, ("ends", run), cycles=3)
            self.reached["done while a codelet runs"] += frame.done
            self.reached["no task before done"] += not frame.tasks
        elif frame.extended:
            cleanup = "queues", flagged, addresses.CLEANUP_VECTOR, run, True
            await self.send(Op.END, flagged, 0, run, cleanup, cycles=4)
            await self.send(Op.FREE, frame.address, 0, run, *release, cycles=2)
        else:
            await self.send(Op.END, flagged, 0, run, *release, cycles=3)
        self.reached["release", frame.extended] += last
        assert HEADER.unpack(self.memory[frame.address])["live"] != last
        return last


async def begin(dut):
    story = Story(dut)
    story.bench = await start(dut, story)
    return story


@cocotb.test()
async def enables_and_releases_as_the_language_says(dut):
    story, frames, running = await begin(dut), [], []
    for pattern in PATTERNS:
        story.pace(*pattern)
        for _ in range(int(300 * min(pattern) ** 0.5)):
            open_slots = [slot for frame in frames for slot in frame.slots if not slot.spent]
            if len(frames) < 3:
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
                if await story.end(frame, gave_done=not frame.done and (last_chance or chance(0.2))):
                    frames.remove(frame)

    require(story.reached, *((op, enables) for op in (Op.SIGNAL, Op.ADJUST, Op.REARM) for enables in (0, 1)))
    require(story.reached, ("release", False), ("release", True), "a signal during a firing")
    require(story.reached, "done while a codelet runs", "no task before done")


@cocotb.test()
async def only_new_and_retired_tasks_are_counted(dut):
    story = await begin(dut)
    for pattern in PATTERNS:
        story.pace(*pattern)
        pointer, code, run = random.getrandbits(32), random.getrandbits(24), random.randrange(16)
        await story.send(Op.LAUNCH, pointer, code, run, ("queues", pointer, code, run, True), ("begins", run))
        await story.send(Op.RESUME, pointer, code, run, ("queues", pointer, code, run, True))
        await story.send(Op.GIFT, pointer, code, run, ("queues", pointer, code, run, False))
        await story.send(Op.ADOPT, pointer, code, run, ("begins", run), cycles=2)
        await story.send(Op.NOTHING, pointer, code, run)
        await story.send(Op.RETIRE, pointer, code, run, ("ends", run), cycles=2)
    assert not story.memory


@cocotb.test()
@cocotb.parametrize(op=[Op.SIGNAL, Op.ADJUST], has_ended=[False, True])
async def a_slot_with_no_reset_cannot_be_touched_again(dut, op, has_ended):
    story = await begin(dut)
    frame = await story.invoke([(1, 0)])
    assert await story.adjust(frame.slots[0], -1)
    if has_ended:
        await story.end(frame)
    await story.send(op, frame.slots[0].address, 1, frame.run, fault=Fault.SLOT_OVERRUN)


@cocotb.test()
async def done_twice_is_a_fault_and_the_task_still_ends(dut):
    story = await begin(dut)
    frame = await story.invoke([(1, 0)])
    await story.adjust(frame.slots[0], -1)
    await story.end(frame, gave_done=True)
    flagged = frame.address + END_FLAGS.pack(gave_done=1)
    await story.send(Op.END, flagged, 0, frame.run, ("ends", frame.run), fault=Fault.DONE_TWICE)


@cocotb.test()
@cocotb.parametrize(step=[1, -1])
async def a_count_cannot_wrap(dut, step):
    story = await begin(dut)
    frame = await story.invoke([(2**29 - 2 if step > 0 else 1 - 2**29, 1)])
    await story.adjust(frame.slots[0], step)
    await story.send(Op.ADJUST, frame.slots[0].address, step, frame.run, fault=Fault.BAD_COUNT)
