"""What Vivado is given: the block design that the Tcl builds, the wrapper and the clock."""

import json
import re
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from demac_hdl import verilog
from demac_hdl.boards import description
from demac_hdl.boards.flow import Design
from demac_hdl.boards.zynq import project, wrapper
from demac_hdl.boards.zynq.system import Clock
from demac_hdl.config import Config
from demac_runtime.errors import RequestError
from demac_toolchain import yosys
from tests.boards.stand_in import Vivado, tclsh

# The clock, reset, interrupt, master, slave, first address and memory, as Xilinx names them.
ZYNQ7 = ("FCLK_CLK0", "FCLK_RESET0_N", "IRQ_F2P", "M_AXI_GP0", "S_AXI_HP0", 0x4000_0000, ["HP0_DDR_LOWOCM"])
ZYNQMP = (
    *("pl_clk0", "pl_resetn0", "pl_ps_irq0", "M_AXI_HPM0_FPD", "S_AXI_HP0_FPD", 0xA000_0000),
    ["HP0_DDR_LOW", "HP0_DDR_HIGH"],
)
OTHER_PORTS = {"control_port": 1, "memory_port": 2}


@pytest.fixture
def vivado(tmp_path):
    return Vivado.install(tmp_path / "tools")


@pytest.fixture
def written(tmp_path):
    def write(name, megahertz=50, **changes):
        board = description.find(name)
        system, folder = replace(board.zynq, **changes), tmp_path / "bundle"
        folder.mkdir()
        design = Design(board, Config(cores=4), megahertz)
        project.write(folder, design, system, Clock.at_most(system.pll_mhz, megahertz))
        return folder

    return write


@pytest.mark.parametrize(
    ("board", "changes", "names"),
    [
        ("pynq-z2", {}, ZYNQ7),
        ("parallella", {}, ZYNQ7),
        ("kv260", {}, ZYNQMP),
        ("pynq-z2", {"board_part": "tul.com.tw:pynq-z2:part0", "settings": ()}, ZYNQ7),
        ("pynq-z2", OTHER_PORTS, (*ZYNQ7[:3], "M_AXI_GP1", "S_AXI_HP2", 0x8000_0000, ["HP2_DDR_LOWOCM"])),
        (
            "kv260",
            {**OTHER_PORTS, "board_part": None},
            (*ZYNQMP[:3], "M_AXI_HPM1_FPD", "S_AXI_HP2_FPD", 0xB000_0000, ["HP2_DDR_LOW"]),
        ),
    ],
)
def test_the_block_design_joins_the_machine_to_the_processor(vivado, written, board, changes, names):
    clock, reset, interrupt, master, slave, base, memory = names

    ended = vivado.by_hand(written(board, **changes))

    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ("machine", "xilinx.com:module_ref:demac_zynq:1.0") in vivado.recorded("cell")
    assert set(vivado.recorded("bus")) == {
        (f"ps/{master}", "control/S00_AXI"),
        ("control/M00_AXI", "machine/s_axi"),
        ("control/M01_AXI", "interrupts/s_axi"),
        ("machine/m_axi", "memory/S00_AXI"),
        ("memory/M00_AXI", f"ps/{slave}"),
    }
    drivers = {load: driver for driver, load in vivado.recorded("net")}
    assert drivers.pop("interrupts/intr") == "machine/irq"
    assert drivers.pop(f"ps/{interrupt}") == "interrupts/irq"
    assert drivers.pop("reset/ext_reset_in") == f"ps/{reset}"
    for load, driver in drivers.items():
        assert driver == (f"ps/{clock}" if load.lower().endswith("clk") else "reset/peripheral_aresetn")
    machine, controller, *segments = vivado.recorded("address")
    assert machine == ("ps/Data", "machine/s_axi/reg0", f"0x{base:X}", "0x8000")
    assert int(controller[2], 16) >= base + 0x8000
    assert [(space, name.split("/")[-1]) for space, name, *_ in segments] == [
        ("machine/m_axi", name) for name in memory
    ]


@pytest.mark.parametrize(
    ("file", "right", "wrong", "complaint"),
    [
        ("system.tcl", "save_bd_design", "save_design", 'invalid command name "save_design"'),
        ("system.tcl", "machine/irq", "core/irq", "no cell core"),
        ("system.tcl", " machine/aclk", "", "machine/aclk is left open"),
        ("processor.tcl", "PCW_IRQ_F2P_INTR", "PCW_IRQ_F2P", "no property PCW_IRQ_F2P"),
        ("demac_zynq.v", "wire aresetn", "wire resetn", "machine/aresetn"),
        ("machine.xdc", "PS7_i", "PS8_i", "no pin"),
    ],
)
def test_the_stand_in_notices_mistakes(vivado, written, file, right, wrong, complaint):
    path = written("pynq-z2") / file
    path.write_text(path.read_text().replace(right, wrong))

    ended = vivado.by_hand(path.parent)

    assert ended.returncode == 1 and complaint in ended.stdout


@pytest.mark.parametrize(
    ("board", "asked", "pll", "prefix"),
    [
        ("pynq-z2", 70, 1000, "PCW_FCLK{}_PERIPHERAL_"),
        ("pynq-z2", 10, 1000, "PCW_FCLK{}_PERIPHERAL_"),
        ("kv260", 100, 999.99, "PSU__CRL_APB__PL{}_REF_CTRL__"),
    ],
)
def test_pynq_would_set_the_clock_that_was_timed(vivado, written, board, asked, pll, prefix):
    folder = written(board, asked)

    assert vivado.by_hand(folder).returncode == 0

    handoff = ElementTree.parse(folder / "machine.hwh").iter("PARAMETER")
    values = {each.get("NAME"): float(each.get("VALUE")) for each in handoff}
    first, second = (values[f"{prefix.format(0)}DIVISOR{index}"] for index in (0, 1))
    ((_, period),) = vivado.recorded("clock")
    assert min(first, second) >= 1 and max(first, second) <= 63
    assert 0.9 * asked < pll / first / second <= asked
    assert 0 <= 1000 * first * second / pll - float(period) < 0.001
    assert pytest.approx(pll / first / second, abs=0.001) in values.values()
    assert values[f"{prefix.format(1)}DIVISOR0"] == 8


@pytest.mark.parametrize(
    ("asked", "made"), [(50, 50), (66.67, 66.667), (33.33, 33.333), (99, 90.909), (14.93, 14.706), (1, 1)]
)
def test_the_clock_is_the_fastest_that_is_not_too_fast(asked, made):
    assert Clock.at_most(1000, asked).megahertz == made  # 14.93 would need a divisor of 67, a prime


def test_a_clock_beyond_the_processor_is_refused():
    with pytest.raises(RequestError, match=r"to 250 MHz, so `--clock` cannot be 300"):
        Clock.at_most(1000, 300)


def test_a_setting_reaches_vivado_as_text(vivado, written):
    value = r'a=b [exit 3] $x "} {\ ;#'

    ended = vivado.by_hand(written("pynq-z2", settings=(f"PCW_UIPARAM_DDR_PARTNO={value}",)))

    assert ended.returncode == 0
    assert ("cell:ps", "CONFIG.PCW_UIPARAM_DDR_PARTNO", value) in vivado.recorded("property")


def test_tcl_reads_back_whatever_is_quoted():
    words = [*map(chr, range(1, 128)), "", "é1", "a\\\nb", "{*}$a(b)", "\\u0041"]
    show = "binary scan [encoding convertto utf-8 $word] H* bytes; puts $bytes"
    script = f"foreach word {project.quote(words)} {{{show}}}"

    ended = subprocess.run([tclsh()], input=script + "\n", capture_output=True, text=True, timeout=60)

    assert [bytes.fromhex(line).decode() for line in ended.stdout.splitlines()] == words


@pytest.mark.parametrize(("board", "address_bits"), [("pynq-z2", 32), ("kv260", 49)])
def test_the_wrapper_passes_on_every_port_of_the_machine(written, board, address_bits):
    folder = written(board)
    read = f"read_verilog -lib {verilog.TOP}.v; read_verilog -noautowire {wrapper.TOP}.v"

    yosys.run(f"{read}; hierarchy -check -top {wrapper.TOP}; write_json ports.json", cwd=folder)

    modules = json.loads((folder / "ports.json").read_text())["modules"]
    outer, inner = modules[wrapper.TOP], modules[verilog.TOP]["ports"]
    assert outer["ports"].keys() == inner.keys()
    for name, port in outer["ports"].items():
        connected = outer["cells"]["machine"]["connections"][name]
        assert (port["direction"], len(connected)) == (inner[name]["direction"], len(inner[name]["bits"]))
        assert port["bits"] == (connected[:address_bits] if re.match("m_axi_a.addr", name) else connected)
        if bus := re.fullmatch(r"([sm]_axi)_(\w+)", name):
            role = outer["netnames"][name]["attributes"]["X_INTERFACE_INFO"]
            assert role == f"xilinx.com:interface:aximm:1.0 {bus[1]} {bus[2].upper()}"
