"""The control unit behind its AXI4-Lite slave, and a host that reaches it through cocotbext-axi's master."""

import random
from collections import Counter, deque

import cocotb
from amaranth import Elaboratable, Module
from amaranth.lib import wiring
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp

from demac_hdl.control.lite import LiteSlave
from demac_hdl.control.unit import ControlUnit
from tests.hdl import buses
from tests.hdl.control.services_bench import CONFIG
from tests.hdl.ports import Ports, reset

BUILD_ID = 0xC0DE_1E75
REPORT_DELAY = 11
_INPUTS = ("offering", "memory_busy", "bus_error", "takes_fresh", "pool_overflow", "victim.ready")
_INPUTS += ("port.request.ready", "port.reply.valid", "target.request.valid")


class Controller(Elaboratable):
    """Has the ports of both blocks, but for the bus between them."""

    def __init__(self, config):
        self._blocks = LiteSlave(), ControlUnit(config, build_id=BUILD_ID)
        members = {}
        for block in self._blocks:
            for name in block.signature.members.keys() - {"bus"}:
                members[name] = block.signature.members[name]
                setattr(self, name, getattr(block, name))
        self.signature = wiring.Signature(dict(sorted(members.items())))

    def elaborate(self, platform):
        m = Module()
        m.submodules.lite, m.submodules.unit = lite, unit = self._blocks
        wiring.connect(m, lite.bus, unit.bus)
        return m


def report(core, select):
    return (core << 8 | select) * 0x9E37_79B1 % (1 << 32) | 1


class Host:
    """Also stands for the tiles, which are as slow to report as they may be, and counts what it sees."""

    def __init__(self, dut, name):
        self.ports = ports = Ports(dut, name)
        self.seen, self._clock, self._selects = Counter(), dut.clk, deque([0] * REPORT_DELAY, REPORT_DELAY)
        self._answers = buses.Channel(ports, "axi.b", "resp"), buses.Channel(ports, "axi.r", "resp", "data")
        ports.set(**dict.fromkeys(_INPUTS, 0), **{f"summaries.{core}": 0 for core in range(CONFIG.cores)})
        ports["target.reply.ready"] = 1

    def drive(self):
        for core in range(CONFIG.cores):
            self.ports[f"reports.{core}"] = report(core, self._selects[0])

    def sample(self):
        self._selects.append(self.ports["select"])
        self.seen.update(cycles=1, forget=self.ports["forget"])
        for channel in self._answers:
            channel.sample()

    async def read(self, register):
        answer = await self.master.read(_offset(register), 4)
        assert answer.resp == AxiResp.OKAY
        return int.from_bytes(answer.data, "little")

    async def write(self, register, word):
        answer = await self.master.write(_offset(register), word.to_bytes(4, "little"))
        assert answer.resp == AxiResp.OKAY
        await self.wait(2)

    async def write_part(self, register):
        first = random.randrange(4)
        length = random.randint(1, 4 - max(1, first))
        answer = await self.master.write(_offset(register) + first, random.randbytes(length))
        assert answer.resp == AxiResp.SLVERR

    async def wait(self, cycles):
        await ClockCycles(self._clock, cycles)

    async def pulse(self, **values):
        """Drives ports for one cycle, and lets that take effect."""
        await self.wait(1)
        for path, value in values.items():
            self.ports[path] = value
        await self.wait(1)
        for path in values:
            self.ports[path] = 0
        await self.wait(4)


def _offset(register):
    return register if isinstance(register, int) else register.value.offset


async def start(dut, name="control", *, pauses=6):
    host = Host(dut, name)
    bench = await reset(dut, host)
    host.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, f"{name}__axi_"), dut.clk)
    if pauses:
        buses.pause_at_random(host.master, pauses)
    cocotb.start_soon(bench.until(lambda: False, 500_000))
    return host
