"""A whole slice, running random task trees for a modelled core and a modelled thief.

Each tree's value is computed through the frames, so a task that is lost, run twice or run early shows in
the result. The scratchpad has room for three frames and the queues for four tasks, so both spill.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

import cocotb

from demac_hdl.layouts import COMMAND, SETTINGS, TASK
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import END_FLAGS, Op
from tests.hdl.harness import Bench, Network, chance, get, put
from tests.hdl.language import Frame, Slot

CORE, CELL, SCRATCHPAD, FRAMES = 1, 32, 1024, 0x10000
LAUNCH, START, JOIN, TALLY = 0x100, 0x200, 0x300, 0x400


@dataclass(eq=False)
class Node:
    """A procedure that invokes its children, and joins them at once or with a firing for each."""

    children: list["Node"]
    rearms: bool
    parent: Slot | None = None
    returned: list[int] = field(default_factory=list)
    firings: int = 0
    sink: list[int] | None = None

    def nodes(self):
        return [self, *(node for child in self.children for node in child.nodes())]


def random_tree(depth):
    width = random.choice([0, 1, 2, 3, 9]) if depth else 0
    return Node([random_tree(depth - 1 if width < 9 else 0) for _ in range(width)], chance(0.3))


class World:
    """The slice's memories, and the program's state."""

    def __init__(self, dut):
        self.dut, self.scratchpad, self.memory = dut, {}, {}
        self.read, self.fresh = 0, FRAMES
        self.live, self.slots, self.roots = {}, {}, {}
        self.counts, self.cells = Counter(), Counter()

    def drive(self):
        self.dut.scratchpad_granted.value = chance(0.8)
        self.dut.scratchpad__read.value = self.read

    def sample(self):
        dut = self.dut
        offset = int(dut.scratchpad__address.value) % SCRATCHPAD
        self.read = self.scratchpad.get(offset, 0) if dut.scratchpad_granted.value else random.getrandbits(32)
        if dut.scratchpad_granted.value and int(dut.scratchpad__mask.value):
            self.scratchpad[offset] = int(dut.scratchpad__write.value)

    def store(self, address, word):
        offset = addresses.global_offset(address)
        if offset is None:
            self.scratchpad[address % SCRATCHPAD] = word
        else:
            self.memory[offset] = word

    def allocation(self, request):
        if request["address"] != addresses.FRESH_CELL:
            return {"low": self.memory[addresses.global_offset(request["address"])]}
        self.fresh += CELL
        return {"low": self.fresh - CELL}

    def execute(self, task):
        """A task's steps: commands, and None to ask for a cell, which is sent back."""
        run, pointer = task["run"], task["pointer"]
        if task["code"] == LAUNCH:
            yield from self._invoke(self.roots[run], run)
            yield Op.RETIRE, pointer, 0
            return
        self.counts[run, "fired"] += 1
        if task["code"] == START:
            frame, node = self.live[pointer]
            assert (frame.run, frame.slots) == (run, []), "a start task ran twice"
            if not node.children:
                del self.live[pointer]
                yield from self._return(node)
                yield Op.FREE, pointer, END_FLAGS.pack(fired=1)
                return
            shape = (TALLY, 1, 1) if node.rearms else (JOIN, len(node.children), 0)
            slot = self.slots[pointer + 8] = Slot(frame, pointer + 8, *shape)
            frame.slots.append(slot)
            frame.tasks += len(node.children) if node.rearms else 1  # every firing that is to come
            for address, word in slot.words().items():
                self.store(address, word)
            for child in node.children:
                child.parent, child.sink = slot, node.returned
                yield from self._invoke(child, run)
            last = False
        else:
            slot = self.slots[pointer]
            frame, node = self.live[slot.frame.address]
            assert task["code"] == slot.code and not slot.busy, "a codelet overlapped itself, or fired again"
            slot.busy, node.firings = True, node.firings + 1
            assert len(node.returned) >= (node.firings if node.rearms else len(node.children)), (
                "it fired early"
            )
            last = not node.rearms or node.firings == len(node.children)
            if last:
                yield from self._return(node)
            if node.rearms:
                slot.busy = False
                yield Op.REARM, pointer, 1
        # The model lets go no later than the hardware does, which is when the last task's END is done.
        if frame.end_task(last):
            del self.live[frame.address]
        yield Op.END, frame.address, END_FLAGS.pack(fired=1, gave_done=last)

    def _invoke(self, node, run):
        cell = yield None
        assert cell not in self.live, "a frame was given out twice"
        assert addresses.owner(cell) == CORE
        self.live[cell] = Frame(cell, run), node
        self.cells[addresses.global_offset(cell) is None] += 1
        self.counts[run, "invoked"] += 1
        yield Op.INVOKE, cell, addresses.GLOBAL | START

    def _return(self, node):
        node.sink.append(1 + sum(node.returned))
        if node.parent:
            yield Op.ADJUST, node.parent.address, 2**32 - 1


class Runner:
    """Carries out one task's steps at a time, through a command port."""

    def __init__(self, world, port):
        self.world, self.dut = world, world.dut
        self._port = [getattr(world.dut, f"{port}__{name}") for name in ("valid", "ready", "payload")]
        self.steps, self.step, self.run, self.offering, self.tasks_run = None, None, 0, False, 0

    def begin(self, task):
        assert self.steps is None
        self.steps, self.run = self.world.execute(task), task["run"]
        self.tasks_run += 1
        self.advance()

    def advance(self, cell=None):
        self.offering = False
        try:
            self.step = self.steps.send(cell)
        except StopIteration:
            self.steps = None

    def drive(self):
        valid, _, payload = self._port
        self.offering |= bool(self.steps and self.step) and chance(0.6)
        valid.value = self.offering
        if self.offering:
            op, address, data = self.step
            put(payload, COMMAND, op=op, address=address, data=data, run=self.run)

    def sample(self):
        if self.offering and self._port[1].value:
            self.advance()


class Core(Runner):
    def drive(self):
        super().drive()
        self.dut.core_running.value = self.steps is not None
        self.dut.next_task__ready.value = self.steps is None
        self.dut.cell__ready.value = bool(self.steps) and self.step is None

    def sample(self):
        dut = self.dut
        super().sample()
        if dut.cell__ready.value and dut.cell__valid.value:
            self.advance(int(dut.cell__payload.value))
        if dut.next_task__ready.value and dut.next_task__valid.value:
            self.begin(get(dut.next_task__payload, TASK))


class Thief(Runner):
    """Another core, and the host. It runs the stolen tasks that invoke nothing, and puts the others back."""

    def __init__(self, world, rate):
        super().__init__(world, "remote")
        self.rate, self.stealing, self.launches = rate, False, []

    def drive(self):
        if self.steps is None and not self.stealing:
            if self.launches:
                self._send(
                    Op.LAUNCH,
                    {"pointer": addresses.GLOBAL | CORE, "code": LAUNCH, "run": self.launches.pop()},
                )
            else:
                self.stealing = chance(self.rate)
        self.dut.steal.value = self.stealing
        super().drive()

    def sample(self):
        dut = self.dut
        super().sample()
        if dut.loot__valid.value:
            assert self.stealing
            task = get(dut.loot__payload, TASK)
            if task["code"] == LAUNCH or (
                task["code"] == START and self.world.live[task["pointer"]][1].children
            ):
                self._send(Op.RESUME, task)
            else:
                self.begin(task)
        self.stealing &= not (dut.loot__valid.value or dut.nothing.value)

    def _send(self, op, task):
        self.steps, self.run = (step for step in [(op, task["pointer"], task["code"])]), task["run"]
        self.advance()


async def tally(bench, run, fired):
    bench.dut.select.value = 2 * run + fired
    await bench.step()
    return int(bench.dut.tally.value)


@cocotb.test()
@cocotb.parametrize(steal_rate=[0, 0.1])
async def runs_every_task_once_and_in_order(dut, steal_rate):
    dut.index.value, dut.killed.value, dut.victim__valid.value = CORE, 0, 0
    put(dut.settings, SETTINGS, spill_base=0x1000, spill_mask=255, cell=CELL, stack_top=SCRATCHPAD - 3 * CELL)
    world = World(dut)
    core, thief = Core(world, "local"), Thief(world, steal_rate)
    ports = [
        Network(dut, f"ports__{n}", world.memory, world.allocation if n == 1 else None) for n in range(4)
    ]
    bench = Bench(dut, world, core, thief, *ports)
    await bench.reset()
    runs = random.sample(range(16), 3)
    before = {(run, fired): await tally(bench, run, fired) for run in runs for fired in (0, 1)}

    for _ in range(6):
        for run in runs:
            world.roots[run] = random_tree(4)
            world.roots[run].sink = []
        thief.launches = list(runs)
        pending, seen_active = set(runs), set()
        for _ in range(100_000):
            await bench.step()
            assert not int(dut.fault.value) >> 32
            active = {run for run in runs if int(dut.active.value) >> run & 1}
            for run in (pending & seen_active) - active:
                # The ledger may say that a run is over only when it is.
                assert world.roots[run].sink == [len(world.roots[run].nodes())]
                pending.remove(run)
            seen_active |= active
            if not pending:
                break
        assert not pending and not world.live

    for (run, fired), start in before.items():
        assert await tally(bench, run, fired) - start == world.counts[run, "fired" if fired else "invoked"]
    assert min(world.cells[True], world.cells[False], ports[2].requests) > 0, "something never spilled"
    assert world.fresh - FRAMES < CELL * world.cells[False], "cells of global memory were never reused"
    assert bool(thief.tasks_run) == bool(steal_rate)

    # Nothing has leaked: the scratchpad's cells and every one of global memory come out again, each once.
    cells, made = set(), (world.fresh - FRAMES) // CELL
    bench.models.remove(core)
    dut.cell__ready.value = 0
    for _ in range(3 + made):
        await bench.step()
        await bench.until(lambda: dut.cell__valid.value, 200)
        cells.add(int(dut.cell__payload.value))
        dut.cell__ready.value = 1
        await bench.step()
        dut.cell__ready.value = 0
    on_chip = {addresses.scratchpad(CORE) + SCRATCHPAD - CELL * n for n in (1, 2, 3)}
    assert cells == on_chip | {addresses.window(CORE) + FRAMES + CELL * n for n in range(made)}
