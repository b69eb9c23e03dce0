"""An ECP5 board's top level: the machine and its shell, with the PLL, the reset and the pins."""

from functools import partial
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Instance, IOPort, Module, ResetSignal, Signal, Value
from amaranth.back import verilog as backend
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In

from ... import verilog
from ...config import Config
from ...machine import MACHINE, signature_of
from ..flow import Design
from ..shell.sdram import Controller
from ..shell.shell import Shell
from .pll import Pll
from .wiring import Ecp5

TOP = "top"
_RESET_BITS = 6


class _MachineInstance(wiring.Component):
    def __init__(self, config: Config) -> None:
        super().__init__(signature_of(config))

    def elaborate(self, platform: Any) -> Instance:
        ports = [
            ("i" if member.flow == In else "o", "_".join(path), Value.cast(value))
            for path, member, value in self.signature.flatten(self)
        ]
        return Instance(verilog.TOP, ("i", "aclk", ClockSignal()), ("i", "aresetn", ~ResetSignal()), *ports)


def export(design: Design, wired: Ecp5, pll: Pll) -> str:
    """The Verilog of TOP, whose ports are those of `Ecp5.pins`. The machine's own is apart."""
    m, config = Module(), design.config
    widths = {name: len(pins) for name, pins in wired.pins(config.links, config.lanes).items()}
    dq = IOPort(widths.pop("sdram_dq"), name="sdram_dq")
    pins = {name: Signal(width, name=name) for name, width in widths.items()}
    _clock_and_reset(m, pins, pll)

    m.submodules.machine = machine = _MachineInstance(config)
    m.submodules.sdram = sdram = Controller(wired.sdram.chip, pll.megahertz)
    m.submodules.shell = shell = Shell(
        name=design.board.name,
        clock_hz=round(pll.megahertz * 1e6),
        baud=wired.uart.baud,
        memory_bytes=wired.sdram.chip.size,
    )
    buses = MACHINE.create()
    vars(buses).update({name: getattr(machine, name) for name in MACHINE.members})
    wiring.connect(m, buses, shell.machine)
    for name in (f"link{port}" for port in range(config.links)):
        _link_pins(m, getattr(machine, name), pins, name)
    wiring.connect(m, shell.memory, sdram.port)
    m.d.comb += [shell.rx.eq(pins["uart_rx"]), pins["uart_tx"].eq(shell.tx)]
    if "leds" in pins:
        m.d.sync += pins["leds"].eq(Cat(1, shell.greeted, machine.m_axi.arvalid | machine.m_axi.awvalid))
    _sdram_pins(m, sdram, pins, dq)

    return backend.convert(m, name=TOP, ports=[*pins.values(), dq], emit_src=False)


def constraints(wired: Ecp5, config: Config, megahertz: float) -> str:
    """The pins as an LPF file. nextpnr works out the PLL's output from the oscillator."""
    lines = [
        "SYSCONFIG CONFIG_IOVOLTAGE=3.3 COMPRESS_CONFIG=ON MASTER_SPI_PORT=ENABLE;",
        f'FREQUENCY PORT "oscillator" {wired.oscillator_mhz:g} MHZ;',
        *(f'FREQUENCY PORT "link{port}_rx_clock" {megahertz:g} MHZ;' for port in range(config.links)),
    ]
    for name, sites in wired.pins(config.links, config.lanes).items():
        # A port with no cable must not pick up noise.
        pull = "DOWN" if name.startswith("link") and "_rx" in name else "NONE"
        pull = "UP" if name in ("reset_n", "uart_rx", "pulled_high") else pull
        style = f"PULLMODE={pull}" + " SLEWRATE=FAST" * name.startswith("sdram")
        for bit, site in enumerate(sites):
            port = f"{name}[{bit}]" if len(sites) > 1 else name
            lines += [
                f'LOCATE COMP "{port}" SITE "{site}";',
                f'IOBUF PORT "{port}" IO_TYPE=LVCMOS33 {style};',
            ]
    return "\n".join(lines) + "\n"


def _clock_and_reset(m: Module, pins: dict[str, Signal], pll: Pll) -> None:
    """The reset lasts until the PLL has been locked, and the button up, for a good many cycles."""
    m.domains.sync = domain = ClockDomain()
    m.domains.raw = raw = ClockDomain(reset_less=True)
    locked, is_steady, steady_for = Signal(), Signal(), Signal(_RESET_BITS + 1)
    m.submodules.pll = pll.instance(pins["oscillator"], domain.clk, locked)
    m.submodules.steadiness = FFSynchronizer(locked & pins.get("reset_n", 1), is_steady, o_domain="raw")
    m.d.comb += [raw.clk.eq(domain.clk), domain.rst.eq(~steady_for[-1])]
    with m.If(~is_steady):
        m.d.raw += steady_for.eq(0)
    with m.Elif(~steady_for[-1]):
        m.d.raw += steady_for.eq(steady_for + 1)


def _register(
    m: Module,
    d: Value,
    q: Value,
    direction: str,
    *,
    init: str = "RESET",
    edge: str = "CLK",
    clock: Value | None = None,
) -> None:
    """Registers in the I/O cells make the pins' timing the same whatever the placement."""
    for bit in range(len(q)):
        m.submodules += Instance(
            "TRELLIS_FF",
            a_syn_useioff=1,
            a_ioff_dir=direction,
            a_keep=1,
            p_GSR="DISABLED",
            p_CEMUX="1",
            p_CLKMUX=edge,
            p_REGSET=init,
            i_CLK=ClockSignal() if clock is None else clock,
            i_LSR=0,
            i_DI=d[bit],
            o_Q=q[bit],
        )


def _inverted_clock(m: Module, pin: Signal) -> None:
    m.submodules += Instance("ODDRX1F", i_SCLK=ClockSignal(), i_RST=0, i_D0=0, i_D1=1, o_Q=pin)


def _link_pins(m: Module, link: Any, pins: dict[str, Signal], name: str) -> None:
    """Each side samples in the middle of a symbol, on the clock that came with it."""
    _register(m, link.tx, pins[f"{name}_tx"], "output")
    _inverted_clock(m, pins[f"{name}_tx_clock"])
    _register(m, pins[f"{name}_rx"], link.rx, "input", clock=pins[f"{name}_rx_clock"])
    m.d.comb += link.clock.eq(pins[f"{name}_rx_clock"])


def _sdram_pins(m: Module, sdram: Controller, pins: dict[str, Signal], dq: IOPort) -> None:
    register = partial(_register, m)
    commands = Cat(pins[f"sdram_{name}"] for name in ("we_n", "cas_n", "ras_n"))
    leaving, arriving, taken = (Signal(len(dq), name=name) for name in ("leaving", "arriving", "taken"))
    register(sdram.command, commands, "output", init="SET")
    register(sdram.dqm, pins["sdram_dqm"], "output", init="SET")
    register(Cat(sdram.a, sdram.ba), Cat(pins["sdram_a"], pins["sdram_ba"]), "output")
    register(sdram.dq_out, leaving, "output")
    register(arriving, taken, "input", edge="INV")
    # nextpnr takes every I/O cell's clock for a rising one, so the half-cycle step must be in the fabric.
    m.domains.falling = falling = ClockDomain(clk_edge="neg", reset_less=True)
    m.d.comb += falling.clk.eq(ClockSignal())
    m.d.falling += sdram.dq_in.eq(taken)
    for bit in range(len(dq)):
        m.submodules += Instance("BB", io_B=dq[bit], i_I=leaving[bit], i_T=~sdram.drives, o_O=arriving[bit])
    _inverted_clock(m, pins["sdram_clk"])
    m.d.comb += [
        pins[name].eq(level) for name, level in (("sdram_cke", 1), ("sdram_cs_n", 0)) if name in pins
    ]
