"""The pool against a stack of tasks and a set of frames."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.layouts import POSTED_STORES, REPLY, REQUEST, TASK
from demac_hdl.scheduler.frame_memory import POSTED_WRITES
from demac_hdl.scheduler.pool import SPACE
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import POOL_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Sink, Source, decode, require
from tests.hdl.scheduler.surroundings import Network, Together, under_every_pattern

POOL_CORES, TASKS, FRAMES, CELL = 3, 12, 6, 48
STACK = range(0x1008, 0x1008 + 8 * TASKS, 8)
CELLS = range(0x2000, 0x2000 + CELL * FRAMES, CELL)
OUTSTANDING = (2 + POSTED_WRITES) * POOL_CORES + 1


class PoolModel(Together):
    """Requests take effect when they are answered. The owner of a frame writes to it in every cycle."""

    def __init__(self, ports):
        self.ports, self.reached, self.fresh = ports, Counter(), CELLS.start
        self.memory = {offset + word: 0xBAD for offset in (*STACK, *CELLS) for word in (0, 4)}
        self.network = Network(ports, "port", self.memory, self._give)
        self.thieves = Source(ports, "victim.thief", lambda thief: self.robbing.append(thief))
        self.parts = self.network, Sink(ports, "target.reply", self._answer), self.thieves
        self.asked, self.robbing, self.stack, self.held, self.owned = deque(), deque(), [], set(), {}
        self.has_overflowed = self.is_refused = self.is_out_of_reset = False
        self.is_asking, self.waited, self.bias = True, 0, 0.5

    def pace(self, offers, takes):
        self.offers, self.network.rate, self.parts[1].rate = offers, takes, max(takes, random.choice([0, 1]))

    def drive(self):
        if chance(0.005):
            self.bias = 1 - round(self.bias)
        is_asking = self.is_asking and self.is_out_of_reset
        if is_asking and not self.thieves.items and not self.robbing and chance(0.2 * (1 - self.bias)):
            self.thieves.items.append(random.randrange(POOL_CORES))
        asks = is_asking and len(self.asked) < OUTSTANDING and chance(self.offers)
        self.ports.offer("target.request", self._ask() if asks else None)
        space = {"tasks_start": STACK.start, "tasks_end": STACK.stop, "frames_end": CELLS.stop}
        self.ports["space"] = packed(SPACE, **space, frames_next=self.fresh, cell=CELL)
        super().drive()

    def sample(self):
        self.is_out_of_reset = True
        for cell in self.owned:
            self.memory[cell] = self.owned[cell] = random.getrandbits(32)
        scribbled = dict(self.owned)
        self.fresh += CELL * self.ports["takes_fresh"]
        self.waited = self.waited + 1 if self.asked or self.robbing else 0
        assert self.waited < 1000, "the pool is stuck"
        self._check_loot()
        super().sample()
        assert all(self.memory[cell] == word for cell, word in scribbled.items()), "a held frame was written"
        assert self._posted() <= POSTED_STORES
        self.reached["queue full"] += len(self.asked) == OUTSTANDING

    def _check_loot(self):
        """A thief's answer is judged when it appears, since the pool goes on to other work meanwhile."""
        bits = self.ports.offered("port.request")
        if bits is not None and not self.is_refused:
            request = decode(REQUEST, bits)
            if request.op == Op.GIFT:
                assert _task(request) == self.stack.pop()
            assert request.op != Op.NOTHING or not self.stack
        self.is_refused = bits is not None and not self.network.ready

    def _posted(self):
        return sum(reply["to"]["posted"] for _, reply in self.network.replies)

    def _ask(self):
        core = random.randrange(POOL_CORES)
        ops = {Op.GIFT: 1 + 3 * self.bias, Op.ALLOCATE: 2, Op.FREE: 4 * bool(self.owned), Op.FLUSH: 0.3}
        (op,) = random.choices(list(ops), list(ops.values()))
        address, sender = (
            random.getrandbits(32),
            {"stop": core, "unit": random.randrange(5), "posted": op == Op.FREE},
        )
        if op == Op.FREE:
            del self.owned[cell := random.choice(list(self.owned))]
            address = addresses.window(core) + cell
        fields = {"op": op, "address": address, "data": random.getrandbits(24), "run": random.randrange(16)}
        self.asked.append(decode(REQUEST, bits := packed(REQUEST, **fields, stop=POOL_STOP, sender=sender)))
        return bits

    def _answer(self, bits):
        reply, request, self.waited = decode(REPLY, bits), self.asked.popleft(), 0
        assert reply.to == request.sender
        self.reached[Op(request.op), reply.error] += 1
        if request.op == Op.GIFT:
            assert reply.error == (len(self.stack) == TASKS)
            self.stack += [_task(request)] * (not reply.error)
            self.has_overflowed |= reply.error
            assert self.ports["overflow"] == self.has_overflowed
        elif request.op == Op.FREE:
            self.held.remove(addresses.global_offset(request.address))
        elif request.op == Op.FLUSH:
            assert reply.error and not self._posted() and not self.ports["port.request.valid"]
        elif reply.error:
            assert len(self.held) == FRAMES
        else:
            cell = reply.low - addresses.window(request.sender["stop"])
            assert cell in CELLS and cell not in self.held
            self.held.add(cell)
            self.owned[cell] = 0

    def _give(self, request):
        assert (request.stop, request.sender["posted"]) == (self.robbing.popleft(), 1)
        self.reached["gives", Op(request.op)] += 1


def _task(request):
    return packed(TASK, pointer=request.address, code=request.data, run=request.run)


@cocotb.test()
async def the_pool_keeps_tasks_in_order_and_gives_no_frame_twice(dut):
    model = PoolModel(Ports(dut, "pool"))
    bench = await under_every_pattern(dut, model, 1200)
    model.is_asking = False
    await bench.until(lambda: not (model.asked or model.robbing or model.thieves.item is not None), 5000)

    assert model.ports["victim.offering"] == bool(model.stack)
    require(model.reached, *((op, error) for op in (Op.GIFT, Op.ALLOCATE) for error in (0, 1)))
    require(
        model.reached, (Op.FREE, 0), (Op.FLUSH, 1), ("gives", Op.GIFT), ("gives", Op.NOTHING), "queue full"
    )
