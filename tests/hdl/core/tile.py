"""The rest of a tile, which gives the core its tasks and holds all that it does against the reference."""

import random
from collections import Counter, deque
from dataclasses import dataclass, field
from types import SimpleNamespace

from demac_hdl.layouts import ACTIVITY, COMMAND, FAULT, LIMITS, POSTED_STORES, SETTINGS, TASK
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import CONTROL_STOP, LINE_BYTES, MEMORY_STOP, POOL_STOP, RUNS, Op
from tests.hdl.core import fabric, isa, space
from tests.hdl.core.reference import Effect, Reference, stored
from tests.hdl.harness import Bench, chance, packed
from tests.hdl.ports import RATES, Ports, Sink, Source, decode

_ABORT = [isa.s_type(isa.SCHEDULE, Op.RETIRE, isa.A0, isa.SP), 0, isa.i_type(isa.JALR, 0, 0, isa.TP, 0)]
_FRAMES = (space.OWN, space.REMOTE, space.ALIAS)


@dataclass
class Task:
    """`last` is the offset at which it spins, or has a `fault`: a cause, and a detail unless that is None.

    What that instruction still sends is `stray`. The run is killed at the age `killed_at`, or else soon after
    a fault. The scratchpad has frames for as many allocations as there are `cells`.
    """

    code: int
    last: int | None = None
    fault: tuple | None = None
    stray: Op | None = None
    killed_at: int | None = None
    cells: int = field(default_factory=lambda: random.choice([0, 2, 1000]))
    run: int = field(default_factory=lambda: random.randrange(RUNS))
    pointer: int = field(default_factory=lambda: random.choice(_FRAMES) + 0x200 + 16 * random.randrange(8))


def stop_of(effect):
    if effect.op == Op.ALLOCATE:
        return POOL_STOP
    if effect.address & -space.PAGE == addresses.CONTROL:
        return CONTROL_STOP
    is_global = effect.op >= Op.LOAD and addresses.global_offset(effect.address) is not None
    return MEMORY_STOP if is_global else addresses.owner(effect.address)


class Tile:
    def __init__(self, dut):
        self.ports = ports = Ports(dut, "core")
        self.memory, self.reference, self.reached = space.Space(), Reference(), Counter()
        self.fabric = fabric.Fabric(ports, self.memory, self.reference.code, self._on_request)
        self.bench = Bench(dut, self.fabric, self)
        self.tasks, self.task, self.store_times = deque(), None, []
        self._offers, self._slice = (
            Source(ports, "next_task", self._start),
            Sink(ports, "command", self._on_command),
        )
        self._rate, self._hold, self._notes, self._free = 1, 0, Counter(), 0x100
        self._unanswered, self._read, self._cell, self._idle, self._bystanders = {}, 0, None, True, 0
        self._quiet, self._ended_at = 0, None
        self.reference.place(addresses.ABORT_VECTOR, _ABORT)
        lines = {"lines": space.DATA + space.DATA_BYTES, "constant_lines": space.DATA + LINE_BYTES}
        limits = packed(LIMITS, **{name: size // LINE_BYTES for name, size in lines.items()})
        ports.set(index=space.INDEX, settings=packed(SETTINGS, stack_top=space.STACK_TOP, limits=limits))

    def place(self, words, *, aligned=False):
        """Gives the offset of the code, which is new to the instruction cache."""
        start = (self._free + 2 * LINE_BYTES) & -LINE_BYTES
        start += 0 if aligned else 4 * random.randrange(16)
        self._free = start + 4 * len(words)
        self.reference.place(start, words)
        return start

    def change_weather(self):
        self._rate, self._slice.rate, self._offers.rate = random.choices(RATES, k=3)
        self.fabric.rate, self.fabric.latency = random.choice([0.3, 0.8, 1, 1]), random.choice([0, 0, 4, 25])
        self.fabric.noise, self._hold = random.choice([0, 0.02, 0.2]), random.choice([0, 0, 0, 0.2])

    async def run(self, tasks, *, calm=False, patience=3000):
        self.tasks += tasks
        self._offers.items += [packed(TASK, pointer=t.pointer, code=t.code, run=t.run) for t in tasks]
        while self.tasks or self.task:
            if not calm and self.bench.cycle % 200 == 0:
                self.change_weather()
            await self.bench.step()
            self._quiet += 1
            assert self._quiet < patience, f"{self.task} makes no progress"
        for _ in range(2):
            await self.bench.step()
        assert not self.ports["running"]
        assert not any(self._notes.values()), f"the activity is off by {self._notes}"

    def drive(self):
        ports, task = self.ports, self.task
        self._offers.drive()
        self._slice.drive()
        self._idle = self._idle or chance(self._rate / 2)
        if chance(0.02):
            self._bystanders = random.getrandbits(RUNS)
        killed = self._bystanders
        if task:
            self._age += 1
            killed = killed & ~(1 << task.run) | self._is_killed() << task.run
            if self._cell is None and self._allocated < task.cells and chance(self._rate):
                self._cell = space.cell(self._allocated)
        ports.offer("cell", self._cell)
        ports["scratchpad.read"] = self._read
        ports.set(killed=killed, local_idle=self._idle, hold=chance(self._hold))
        ports["cells_exhausted"] = bool(task) and self._allocated >= task.cells

    def sample(self):
        ports = self.ports
        address, mask = (
            space.OWN + ports["scratchpad.address"] % space.CONFIG.scratchpad,
            ports["scratchpad.mask"],
        )
        self._read = self.memory.load(address)
        if mask:
            self._on_store(stored(address, ports["scratchpad.write"], mask))
        if self._cell is not None and ports["cell.ready"]:
            self._cell, self._allocated = None, self._allocated + 1
            self._notes["frame"] += 1
        if notes := ports["activity"] % (1 << ACTIVITY["notes"].width):
            self._notes.subtract(decode(ACTIVITY, notes).notes)
        if self.task:
            self._watch()
        self._slice.sample()
        self._offers.sample()

    def _is_killed(self):
        return self._killed_at is not None and self._age >= self._killed_at

    def _start(self, _):
        assert self.task is None, "a task started before the last one ended"
        self.task = self.tasks.popleft()
        self._trace = self.reference.run(self.task, self.memory)
        self._age = self._own = self._sent = self._allocated = 0
        self._killed_at, self._halted, self._cell = self.task.killed_at, False, None
        self.reached["back to back"] += self._ended_at == self.bench.cycle

    def _watch(self):
        task, fault = self.task, self.ports["fault"]
        if fault >> FAULT["cause"].offset:
            fault = decode(FAULT, fault)
            assert task.fault, f"{fault} at {self.ports['pc']:#x}"
            cause, detail = task.fault
            assert (fault.cause, self.ports["pc"]) == (cause, task.last) and detail in (None, fault.detail)
            self._halted = True
            if self._killed_at is None:
                self._killed_at = self._age + random.randint(1, 12)
        else:
            assert not self._halted or self._is_killed(), "a halted core went on by itself"
        if self._age == self._killed_at:
            assert self.ports["running"] and self.ports.read("task", TASK).code == task.code
            states = {"halted": self._halted, "shielded": self.ports["shielded"], "asking": self._unanswered}
            states |= {name: self.fabric.is_fetching(port) for name, port in (("code", 1), ("data", 2))}
            self.reached.update(f"killed: {name}" for name, holds in states.items() if holds)

    def _on_store(self, effect):
        expected = self._trace.own[self._own : self._own + 1] if self.task else []
        assert [effect] == expected, f"store {self._own} of {self.task}"
        fenced, atomic = self._trace.barriers[self._own]
        assert self._sent >= max(fenced, atomic), "a store passed a fence or an atomic"
        assert not any(number in range(fenced) or number + 1 == atomic > 0 for number in self._unanswered)
        self.memory.store(effect.address, effect.data, effect.mask)
        self.store_times.append(self.bench.cycle)
        self._own, self._quiet = self._own + 1, 0

    def _on_command(self, word):
        command = decode(COMMAND, word)
        self._leave(Effect(command.op, command.address, command.data), command.run, space.INDEX, posted=False)
        self._idle = False

    def _on_request(self, request):
        effect = {
            Op.STORE: stored(request.address, request.data, request.mask),
            Op.LOAD: Effect(Op.LOAD, request.address & -4),
            Op.ALLOCATE: Effect(Op.ALLOCATE),
        }.get(request.op, Effect(request.op, request.address, request.data))
        assert request.op >= Op.LOAD or request.stop != space.INDEX, "a command took the network"
        assert request.sender["posted"] == (request.op == Op.STORE and request.stop == MEMORY_STOP)
        assert self._idle or not Op.END <= request.op <= Op.RETIRE, "a task ended ahead of its invokes"
        changes = SimpleNamespace()
        if request.op == Op.ALLOCATE:
            changes.low, changes.error = space.pooled(self._allocated), self._sent == len(self._trace.sent)
            self._allocated += 1
            self._notes.update(["spill", "frame"])
        number = self._sent
        self._leave(effect, request.run, request.stop, posted=request.sender["posted"])
        number = number if self.task else -1  # the end of the last task
        self._unanswered[number] = request.sender["posted"]
        self.reached["out of credit"] += sum(self._unanswered.values()) == POSTED_STORES

        def finish(reply):
            del self._unanswered[number]
            return reply | vars(changes)

        return finish

    def _leave(self, effect, run, stop, *, posted):
        task, sent, self._quiet = self.task, self._trace.sent, 0
        assert task, f"{effect} belongs to no task"
        assert (run, stop) == (task.run, stop_of(effect))
        if posted:
            assert sum(self._unanswered.values()) < POSTED_STORES
        else:
            assert all(self._unanswered.values()), f"{effect} passed an unanswered request"
        self._notes["invoke"] += effect.op == Op.INVOKE
        if effect == Effect(Op.RETIRE, task.pointer, space.OWN + space.STACK_TOP):
            assert self._is_killed(), "a task was abandoned, and its run is alive"
            assert (self._own, min(self._sent, len(sent))) in self._trace.stops, (
                "it stopped in the wrong place"
            )
            assert self._halted or task.killed_at is not None
            self.reached["abandoned"] += 1
        elif self._sent == len(sent):
            assert effect.op == task.stray, f"{effect} comes after the last of {task}"
        else:
            assert effect == sent[self._sent], f"effect {self._sent} of {task}"
        self._sent += 1
        if Op.END <= effect.op <= Op.RETIRE:
            self._end(effect, stop)

    def _end(self, effect, stop):
        assert not self._unanswered, "a task ended before its stores had landed"
        if effect.address != self.task.pointer or self._halted:
            assert self._own == len(self._trace.own)
            assert self.memory.contents() == self._trace.memory
        self.reached["ended though killed"] += effect.address != self.task.pointer and self._is_killed()
        self._notes.update(steal=stop != space.INDEX, firing=effect.op != Op.RETIRE and effect.address & 1)
        self.task, self._ended_at = None, self.bench.cycle


async def start(dut):
    tile = Tile(dut)
    await tile.bench.reset()
    return tile
