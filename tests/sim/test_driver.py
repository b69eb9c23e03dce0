"""The driver against the real RTL, with a bridge that misbehaves."""

from pathlib import Path

import pytest

import demac
from demac_hdl.config import Config
from demac_host.fpga.machine import FpgaMachine
from demac_runtime.fpga.registers import Register
from demac_sim import model
from demac_sim.bridge import VerilatorBridge

MEMORY = 1 << 20


class Tampered(VerilatorBridge):
    """Gives other values for some registers, or fails altogether once `unplugged`."""

    def __init__(self, lies=()):
        super().__init__(model.library(Config()), memory=MEMORY, latency=20)
        self.lies, self.unplugged = (
            {register.value.offset: value for register, value in dict(lies).items()},
            False,
        )

    def read(self, offset):
        if self.unplugged:
            raise OSError("the cable is out")
        return self.lies.get(offset, super().read(offset))


def connect(bridge, **options):
    return demac.Machine(FpgaMachine(bridge, target="board", memory=MEMORY, **options))


@pytest.fixture(scope="module")
def fib():
    return demac.load(Path(__file__).parents[2] / "examples" / "fib.c").fib


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (Register.IDENTITY, "not a demac machine"),
        (Register.VERSION, "version 99 of the register map.*Rebuild"),
        (Register.BUILD_ID, "build ID 00000063, not 00000007. Rebuild"),
    ],
)
def test_wrong_machine_is_refused(register, message):
    with pytest.raises(demac.ToolError, match=message):
        connect(Tampered({register: 99}), build_id=7)


def test_lost_bridge_fails_every_run(fib):
    bridge = Tampered()
    with connect(bridge) as machine:
        futures = [machine.submit(fib, n=40) for _ in range(20)]
        bridge.unplugged = True

        for future in futures:
            with pytest.raises(demac.ToolError, match="the cable is out"):
                future.result(timeout=30)
        assert machine.export() is None


def test_bus_error_fails_the_run(fib):
    bridge = Tampered()
    with connect(bridge) as machine:
        bridge.write(Register.MEMORY_BASE_HIGH.value.offset, 0)  # where nothing answers

        with pytest.raises(demac.FaultError, match="bus error"):
            machine.run(fib, n=5)


def test_cycles_are_repeatable_and_follow_the_latency(machines, fib):
    first, second = (machines("sim:cores=1").run(fib, n=10).stats.cycles for _ in range(2))
    slower = machines("sim:cores=1,latency=120").run(fib, n=10).stats.cycles

    assert first == second
    # Only instruction fetches reach memory here, and each waits exactly the latency longer.
    assert 0 < slower - first < 20 * 100 and (slower - first) % 100 == 0
