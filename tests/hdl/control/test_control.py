"""The control unit, counters, tracing, and a machine through its AXI ports. DEMAC_SEED picks another seed."""

from dataclasses import replace

import pytest

from demac_hdl.control.services import Services
from demac_hdl.counters import Counters
from demac_hdl.machine import CodeletMachine
from demac_hdl.tracing import TraceUnit
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.control import machine_bench, tracing_bench
from tests.hdl.control.counters_bench import COUNTERS
from tests.hdl.control.host import Controller
from tests.hdl.control.services_bench import CONFIG


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        **{name: Counters(finds_peak=finds_peak) for name, finds_peak in COUNTERS.items()},
        services=Services(CONFIG),
        tracing=TraceUnit(tracing_bench.DEPTH, time_bits=tracing_bench.TIME_BITS),
        control=Controller(CONFIG),
        plain_control=Controller(replace(CONFIG, scheduled=False)),
    )

    assert (
        blocks.run("control", ["counters", "tracing", "services", "registers", "requests"], tmp_path, effort)
        == 16
    )


@pytest.mark.slow
def test_driver_runs_a_program_through_the_axi_ports(tmp_path):
    machine = Assembly(machine=CodeletMachine(machine_bench.CONFIG))

    assert machine.run("control", ["machine"], tmp_path, 1) == 1
