"""A whole slice, running random trees for a modelled core, thief and pool.

The scratchpad has room for three frames and the queues for four tasks, so both spill.
"""

from collections import Counter

import cocotb

from demac_hdl.config import Config
from demac_hdl.layouts import COMMAND, TASK
from demac_hdl.network.inbox import LOCAL_COMMANDS
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import POOL_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Source, decode, require
from tests.hdl.scheduler import trees
from tests.hdl.scheduler.surroundings import PATTERNS, Network, Scratchpad, Together, run, start

CONFIG = Config(cores=4, queue=4, scratchpad=1024)
CORE, THIEF, CELL = 1, 2, 32
ON_CHIP = range(CONFIG.scratchpad - 3 * CELL, CONFIG.scratchpad, CELL)
OFF_CHIP = range(0x10000, 0x10000 + 300 * CELL, CELL)


class Runner:
    """Carries out one task at a time, a step in some of the cycles."""

    def __init__(self, world):
        self.world, self.steps, self.step = world, None, None

    def begin(self, task):
        self.steps, self.run = self.world.program.execute(task), task.run
        self.advance()

    def advance(self, cell=None):
        try:
            self.step = self.steps.send(cell)
        except StopIteration:
            self.steps = self.step = None

    def give_command(self):
        """Says which operation it put in the slice's queue, if any."""
        commands = self.world.commands.items
        if (
            self.step in (None, trees.ALLOCATE)
            or len(commands) >= LOCAL_COMMANDS
            or not chance(self.world.offers)
        ):
            return None
        self.world.command(*self.step, self.run)
        op = self.step[0]
        self.advance()
        return op


class Core(Runner):
    unqueued = 0

    def drive(self):
        ports, self.is_free = self.world.ports, self.steps is None
        self.announces = self.give_command() == Op.INVOKE
        ports.set(core_running=not self.is_free, announced=self.announces)
        ports["next_task.ready"], ports["cell.ready"] = self.is_free, self.step == trees.ALLOCATE

    def sample(self):
        world, ports = self.world, self.world.ports
        if self.step == trees.ALLOCATE and ports["cell.valid"]:
            assert ports["cell.payload"] in ON_CHIP and ports["cell.payload"] < ports["cells_end"]
            self.advance(addresses.scratchpad(CORE) + ports["cell.payload"])
        elif self.step == trees.ALLOCATE and ports["cells_exhausted"]:
            world.reached["a frame in global memory"] += 1
            self.advance(addresses.window(CORE) + world.free_frames.pop())
        if ports["next_task.valid"]:
            task = ports.read("next_task.payload", TASK)
            assert task.code != trees.START or not self.unqueued, "a TP is offered before a newer one"
            if self.is_free:
                self.begin(task)
        is_announced = self.announces or self.unqueued
        self.unqueued = is_announced and any(
            decode(COMMAND, it).op == Op.INVOKE for it in world.commands.items
        )


class Thief(Runner):
    """Another core. It runs the stolen tasks that invoke nothing, and hands the others back."""

    is_promised = False

    def drive(self):
        self.give_command()
        self.asks = self.steps is None and not self.is_promised and chance(self.world.steals)
        self.world.ports.offer("trader.thief", THIEF if self.asks else None)

    def sample(self):
        self.is_promised |= self.asks and self.world.ports["trader.thief.ready"]

    def receive(self, task):
        assert self.is_promised
        self.is_promised = False
        if task and self.world.program.invokes(task):
            self.world.command(Op.GIFT, task.pointer, task.code, task.run)
        elif task:
            self.begin(task)


class World(Together):
    """All that a slice is connected to. The pool gives a task back whenever the slice is low."""

    def __init__(self, dut):
        self.ports = ports = Ports(dut, "slice")
        ports.set(cell_size=CELL, cells_start=ON_CHIP.start, killed=0)
        self.memory = dict.fromkeys(range(OFF_CHIP.start, OFF_CHIP.stop, 4), 0)
        self.free_frames, self.spilled, self.steals = list(OFF_CHIP), [], 0
        self.program, self.reached = trees.Program(self._store), Counter()
        self.scratchpad, self.commands = Scratchpad(ports), Source(ports, "command")
        self.core, self.thief = Core(self), Thief(self)
        self.networks = (
            Network(ports, "ports.1", self.memory, self._free),
            Network(ports, "ports.0", {}, self._give),
        )
        self.parts = self.commands, self.core, self.thief, self.scratchpad, *self.networks

    def pace(self, offers, takes):
        self.offers = offers
        for network in self.networks:
            network.rate = takes

    def command(self, op, address, data, run):
        self.commands.items.append(packed(COMMAND, op=op, address=address, data=data, run=run))
        self.reached[op] += 1

    def sample(self):
        super().sample()
        for name in ("spilled", "freed", "trader.served"):
            self.reached[name] += self.ports[name]
        if (
            self.spilled
            and self.ports["trader.low"]
            and self.reached[Op.GIFT] == self.reached["trader.served"]
        ):
            task = self.spilled.pop()
            self.command(Op.GIFT, task.pointer, task.code, task.run)

    def _store(self, address, word):
        offset = addresses.global_offset(address)
        if offset is None:
            self.scratchpad.words[address % CONFIG.scratchpad] = word
        else:
            self.memory[offset] = word

    def _free(self, request):
        offset = addresses.global_offset(request.address)
        assert (request.op, request.stop) == (Op.FREE, POOL_STOP)
        assert request.address not in self.program.live and offset not in self.free_frames
        self.free_frames.append(offset)
        return {}

    def _give(self, request):
        bits = packed(TASK, pointer=request.address, code=request.data, run=request.run)
        task = decode(TASK, bits) if request.op == Op.GIFT else None
        self.reached[request.stop, bool(task)] += 1
        if request.stop == THIEF:
            return self.thief.receive(task)
        self.spilled += [task] * bool(task)
        return {"error": not task}


@cocotb.test()
@cocotb.parametrize(steals=[0, 0.1])
async def runs_every_task_once_and_in_order(dut, steals):
    world = World(dut)
    ports, roots, reached, world.steals = world.ports, world.program.roots, world.reached, steals
    bench = await start(dut, world)
    for number, pattern in enumerate(PATTERNS):
        world.pace(*pattern)
        pending, seen = {number % 16, (number + 5) % 16}, set()
        for each in pending:
            roots[each] = trees.random_tree(4)
            world.command(Op.LAUNCH, addresses.GLOBAL | CORE, trees.LAUNCH, each)
        deadline = bench.cycle + 1000 * sum(roots[each].size for each in pending)
        while pending:
            await bench.step()
            assert not ports["fault"] and bench.cycle < deadline
            active = {each for each in pending if ports["active"] >> each & 1}
            for each in pending & seen - active:
                assert roots[each].sink == [roots[each].size], "the ledger ended a run early"
            pending, seen = pending - (seen - active), seen | active
        assert not world.program.live

    world.steals = 0
    await run(bench, 200)
    states = {name: ports[name] for name in ("working", "trader.offering", "trader.hungry", "trader.low")}
    assert list(states.values()) == [0, 0, 1, 1], states
    assert (reached["freed"], reached["spilled"]) == (reached[Op.INVOKE], reached[POOL_STOP, True])
    assert reached["trader.served"] == reached[Op.GIFT]
    require(
        reached, "spilled", "a frame in global memory", Op.REARM, *[(THIEF, 0), (THIEF, 1)] * bool(steals)
    )

    assert sorted(world.free_frames) == list(OFF_CHIP)
    bench.models, ports["cell.ready"], cells = [], 1, []
    for _ in range(10):
        cells.append(ports.offered("cell"))
        await bench.step()
    assert sorted(filter(None, cells)) == list(ON_CHIP), "a cell of the scratchpad has leaked"


@cocotb.test()
async def a_fault_holds_its_command_until_that_run_is_killed(dut):
    world = World(dut)
    ports, bench = world.ports, await start(dut, world)
    world.command(Op.SIGNAL, addresses.window(CORE) + 0x40, 0, 7)
    for killed, fault in ((0, Fault.SLOT_OVERRUN), (0xFF7F, Fault.SLOT_OVERRUN), (0x80, Fault.NONE)):
        ports["killed"] = killed
        await run(bench, 20)
        assert (ports["fault"], ports["working"], world.commands.item is not None) == (
            fault,
            *[bool(fault)] * 2,
        )
