"""The inbox with as many requests as can ever be outstanding, against a model of its scratchpad."""

import random
from collections import Counter, deque
from types import SimpleNamespace

import cocotb

from demac_hdl.config import Config
from demac_hdl.layouts import COMMAND, REPLY, REQUEST
from demac_hdl.network.inbox import LOCAL_COMMANDS
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import CONTROL_STOP, POOL_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.memory.words import ATOMICS, Words
from tests.hdl.ports import RATES, Ports, Sink, Source, decode, require, reset, shuffle_rates, soak

# Each fills its queue to the last place.
INBOXES = {"inbox": Config(cores=2), "plain_inbox": Config(cores=3, scheduled=False)}
ACCESSES = (Op.LOAD, Op.STORE, *ATOMICS)


class Senders:
    """Each stop has one request at a time. The pool's is the answer to a thief, which is not replied to."""

    def __init__(self, dut, name):
        self.ports = ports = Ports(dut, name)
        self._config, self.reached, self.script = INBOXES[name], Counter(), deque()
        self._stops = [*range(self._config.cores), CONTROL_STOP, *[POOL_STOP] * self._config.scheduled]
        self.core = Source(ports, "local", self._on_local)
        self.slice, self.network = (
            Sink(ports, "command", self._on_command),
            Sink(ports, "target.reply", self._on_reply),
        )
        self.model, self.ram = Words(), Words()
        self._places = [4 * random.randrange(256) for _ in range(3)]
        self.ram.update({place: self.model[place] for place in self._places})
        self.commands, self.replies = deque(), deque()
        self._read = self._quiet = self.rate = 0

    def vary(self):
        shuffle_rates(self.core, self.slice, self.network)
        self.rate, self._ops = random.choice(RATES), random.choices([*ACCESSES, Op.SIGNAL, Op.END], k=4)
        self.core.rate *= self._config.scheduled

    def drive(self):
        busy = {job.stop for job in (*self.commands, *self.replies)}
        free, self._arriving = [stop for stop in self._stops if stop not in busy], None
        if self.script:
            self._arriving = self._request(0, self.script.popleft())
        elif free and chance(self.rate):
            self._arriving = self._request(random.choice(free), random.choice(self._ops))
        self.ports.offer("target.request", self._arriving)
        if not self.core.items:
            self.core.items.append(packed(COMMAND, **self._command(random.randrange(Op.ALLOCATE))))
        for end in (self.core, self.slice, self.network):
            end.drive()
        self.ports["scratchpad.read"] = self._read

    def sample(self):
        ports, queued = self.ports, sum(job.stop is None for job in self.commands)
        if self._config.scheduled:
            assert ports["local_idle"] == (queued == 0)
            assert ports["local.ready"] == (self._arriving is None and queued < LOCAL_COMMANDS)
            self.reached["full"] += len({*self.commands, *self.replies}) == len(self._stops) + LOCAL_COMMANDS
        self._read = random.getrandbits(32)
        if ports["uses_scratchpad"]:
            assert not ports["command.valid"]
            place = ports["scratchpad.address"] & -4
            self._read = self.ram.perform(
                Op.STORE, place, ports["scratchpad.write"], ports["scratchpad.mask"], 0
            )
        self._quiet = self._quiet + 1 if self.commands or self.replies else 0
        assert self._quiet < 300
        for end in (self.slice, self.network, self.core):
            end.sample()

    def _command(self, op):
        return {
            "op": op,
            "address": random.getrandbits(32),
            "data": random.getrandbits(32),
            "run": random.randrange(16),
        }

    def _request(self, stop, op):
        if stop == POOL_STOP:
            op = random.choice([Op.GIFT, Op.NOTHING])
        elif stop == CONTROL_STOP and op not in (Op.LOAD, Op.STORE):
            op = random.choice([Op.LAUNCH, Op.RESUME])
        op = op if op >= Op.LOAD or self._config.scheduled else Op.LOAD
        fields, mask = self._command(op), random.randint(1, 15)
        job = Job(
            stop=stop,
            sender={"stop": stop, "unit": random.randrange(8), "posted": stop == POOL_STOP},
            word=None,
        )
        if op in ACCESSES:
            place = random.choice(self._places)
            op, data = self.model.choose_operand(op, place, stop)
            old = self.model.perform(op, place, data, mask, stop)
            job.word = None if op in (Op.STORE, Op.COMPARE) else old
            fields |= {"op": op, "address": addresses.scratchpad(1) + place, "data": data}
        else:
            job.command = packed(COMMAND, **fields)
            self.commands.append(job)
        self.replies += [job] * (stop != POOL_STOP)
        self.reached[op] += 1
        return packed(REQUEST, **fields, mask=mask, sender=job.sender)

    def _on_local(self, command):
        self.commands.append(Job(stop=None, command=command))

    def _on_command(self, command):
        assert command == self.commands.popleft().command
        self._quiet = 0

    def _on_reply(self, word):
        reply, job = decode(REPLY, word), self.replies.popleft()
        assert (reply.to, reply.error) == (job.sender, 0) and job.word in (None, reply.low)
        assert job not in self.commands, "a command was acknowledged before it was carried out"
        self._quiet = 0


class Job(SimpleNamespace):
    """Two are the same only if they are one."""

    __eq__, __hash__ = object.__eq__, object.__hash__


@cocotb.test()
async def serves_requests_in_order_and_loses_none(dut):
    for name, config in INBOXES.items():
        senders = Senders(dut, name)
        bench = await soak(dut, senders, rounds=40, cycles=80)
        senders.rate = senders.core.rate = 0
        await bench.until(lambda senders=senders: not (senders.commands or senders.replies), 1000)
        assert all(senders.ram[place] == word for place, word in senders.model.items())
        require(senders.reached, *ACCESSES, *[Op.SIGNAL, Op.GIFT, Op.LAUNCH, "full"] * config.scheduled)


@cocotb.test()
async def takes_two_cycles_to_store_three_to_load_and_four_to_add(dut):
    senders = Senders(dut, "inbox")
    bench = await reset(dut, senders)
    senders.rate, senders.core.rate, senders.network.rate, senders.slice.rate = 0, 0, 1, 1
    for op, cost in ((Op.STORE, 2), (Op.LOAD, 3), (Op.ADD, 4)):
        senders.script += [op] * 6
        began = bench.cycle
        await bench.until(lambda: not (senders.script or senders.replies), 100)
        assert bench.cycle - began == 1 + 6 * cost
