"""The control unit's services, with a request outstanding from every core and the host."""

import random
from collections import Counter, deque
from types import SimpleNamespace

import cocotb

from demac_hdl.config import Config
from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import RUNS, Op
from demac_runtime.fpga.registers import STAMP_BITS
from tests.hdl.harness import chance, packed
from tests.hdl.ports import RATES, Ports, Sink, decode, require, reset, shuffle_rates, soak

CONFIG = Config(cores=3, scratchpad=2048, data_cache=512, queue=8)

SERVICES = {
    (Op.SIGNAL, addresses.HOST_SLOT, 0): "end",
    (Op.ADJUST, addresses.HOST_SLOT, 1): "start",
    (Op.STORE, addresses.HOST_SLOT, -1): "end",
    (Op.STORE, addresses.HOST_SLOT, 1): "start",
    (Op.STORE, addresses.FINISHED, 0): "finish",
    (Op.LOAD, addresses.CYCLES_LOW, 0): "low",
    (Op.LOAD, addresses.CYCLES_HIGH, 0): "high",
    (Op.LOAD, addresses.CURRENT_RUN, 0): "run",
}
UNKNOWN = [
    (op, address, 0)
    for op in (Op.SIGNAL, Op.ADJUST, Op.END, Op.LOAD, Op.STORE, Op.ADD)
    for address in range(addresses.CONTROL, addresses.CONTROL + 32, 2)
    if (op, address) not in [case[:2] for case in SERVICES]
]


class Cores:
    def __init__(self, dut):
        self.ports, self.reached, self.rate = Ports(dut, "services"), Counter(), 1
        self.network, self._jobs = Sink(self.ports, "target.reply", self._on_reply), deque()
        self._cycles = random.getrandbits(32) << 32 | (1 << 32) - 1000
        self._timed, self._stamps, self._pulses, self._selected = 0, {}, [], None

    def vary(self):
        self.rate = random.choice(RATES)
        shuffle_rates(self.network)

    def drive(self):
        self._cycles += 1
        request = None
        if len(self._jobs) <= CONFIG.cores and chance(self.rate):
            op, address, data = case = random.choice(list(SERVICES) if chance(0.7) else UNKNOWN)
            sender = {"stop": random.randrange(18), "unit": random.randrange(8), "posted": 0}
            job = SimpleNamespace(
                does=SERVICES.get(case), run=random.randrange(RUNS), sender=sender, at=self._cycles
            )
            request = packed(REQUEST, op=op, address=address, data=data, run=job.run, sender=sender)
            self._jobs.append(job)
        self._select = random.randrange(RUNS), random.choice(["start", "end"])
        self.ports.offer("target.request", request)
        self.ports.set(cycles=self._cycles, select=2 * self._select[0] + (self._select[1] == "end"))
        self.network.drive()

    def sample(self):
        ports = self.ports
        if self._selected:
            assert ports["stamp"] in (cycle % (1 << STAMP_BITS) for cycle in self._selected)
            self.reached["stamp"] += 1
        is_changing = any((job.run, job.does) == self._select for job in self._jobs)
        self._selected = not is_changing and self._stamps.get(self._select)
        self.network.sample()
        self._pulses += [("done", ports["done"])] * bool(ports["done"]) + ["finished"] * ports["finished"]
        assert not self._jobs or self._cycles - self._jobs[0].at < 500

    def _on_reply(self, word):
        reply, job = decode(REPLY, word), self._jobs.popleft()
        meanwhile = range(job.at, self._cycles)
        assert (reply.to, reply.error) == (job.sender, job.does is None)
        assert self._pulses == {"end": [("done", 1 << job.run)], "finish": ["finished"]}.get(job.does, [])
        if job.does in ("start", "end"):
            self._timed = self._timed & ~(1 << job.run) | (job.does == "start") << job.run
            self._stamps[job.run, job.does] = meanwhile
        elif job.does in ("low", "high"):
            assert reply.low in (divmod(cycle, 1 << 32)[job.does == "low"] for cycle in meanwhile)
        elif job.does == "run":
            assert reply.low == job.run
        assert self.ports["timed"] == self._timed
        self._pulses = []
        self.reached[job.does] += 1


@cocotb.test()
async def answer_in_order_and_refuse_what_they_do_not_know(dut):
    cores = Cores(dut)
    await soak(dut, cores, rounds=40, cycles=80)
    require(cores.reached, *SERVICES.values(), None, "stamp")


@cocotb.test()
async def answer_every_other_cycle(dut):
    cores = Cores(dut)
    bench = await reset(dut, cores)
    await bench.until(lambda: cores.reached.total() - cores.reached["stamp"] == 20, 2 * 20 + 2)
