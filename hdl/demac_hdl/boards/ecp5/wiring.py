"""The `[ecp5]` table of a board's file."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from demac_runtime.errors import RequestError

from ..tables import Word
from .headers import Header, Pin, connectors

Nanoseconds = Annotated[float, 0, 1000]
_MOST_LEDS = 3


@dataclass(frozen=True)
class Uart:
    """`rx` is the pin on which the FPGA receives."""

    rx: Pin
    tx: Pin
    baud: Annotated[int, 9600, 100_000_000] = 3_000_000


@dataclass(frozen=True)
class Chip:
    """A 16-bit SDR SDRAM with four banks, and its datasheet's least times. `refresh_ms` is for all rows."""

    row_bits: Annotated[int, 11, 13]
    column_bits: Annotated[int, 8, 10]
    t_rp: Nanoseconds
    t_rcd: Nanoseconds
    t_ras: Nanoseconds
    t_rc: Nanoseconds
    t_rfc: Nanoseconds
    t_wr: Nanoseconds
    refresh_ms: Annotated[float, 8, 64] = 64

    @property
    def size(self) -> int:
        return 8 << self.row_bits + self.column_bits


@dataclass(frozen=True)
class Sdram:
    """A board that ties `cke`, `cs_n` or both to a level leaves them out."""

    chip: Chip
    clk: Pin
    ras_n: Pin
    cas_n: Pin
    we_n: Pin
    a: tuple[Pin, ...]
    ba: tuple[Pin, ...]
    dqm: tuple[Pin, ...]
    dq: tuple[Pin, ...]
    cke: Pin | None = None
    cs_n: Pin | None = None

    def __post_init__(self) -> None:
        for name, count in {"a": self.chip.row_bits, "ba": 2, "dqm": 2, "dq": 16}.items():
            if len(getattr(self, name)) != count:
                raise RequestError(f"`ecp5.sdram.{name}` has {len(getattr(self, name))} pins, not {count}")


@dataclass(frozen=True)
class Ecp5:
    """`loader` is openFPGALoader's name for the board. `pulled_high` are pins that get a pull-up.

    Links to other boards take their pins from the `headers`.
    """

    device: Annotated[str, r"12k|(um-|um5g-)?(25|45|85)k"]
    package: Annotated[str, r"[A-Z0-9]{1,16}"]
    speed: Annotated[int, 6, 8]
    loader: Word
    oscillator: Pin
    oscillator_mhz: Annotated[float, 8, 400]
    uart: Uart
    sdram: Sdram
    reset_n: Pin | None = None
    leds: tuple[Pin, ...] = ()
    pulled_high: tuple[Pin, ...] = ()
    headers: tuple[Header, ...] = ()

    def __post_init__(self) -> None:
        if len(self.leds) > _MOST_LEDS:
            raise RequestError(f"`ecp5.leds` has {len(self.leds)} pins, and only {_MOST_LEDS} are used")
        free = (each.sends + each.receives for each in self.headers)
        pin, uses = Counter(pin for pins in (*self.pins().values(), *free) for pin in pins).most_common(1)[0]
        if uses > 1:
            raise RequestError(f"the pin `{pin}` is given {uses} times")

    @property
    def chip(self) -> str:
        """Lattice's name for `device`."""
        family, _, size = self.device.upper().rpartition("-")
        return f"LFE5{family or 'U'}-{size[:-1]}F"

    def pins(self, links: int = 0, lanes: int = 4) -> dict[str, tuple[str, ...]]:
        """The top level's ports, with so many links."""
        sdram = {f"sdram_{name}": pins for name, pins in vars(self.sdram).items() if name != "chip"}
        own = {name: getattr(self, name) for name in ("oscillator", "reset_n", "leds", "pulled_high")}
        given = {**own, "uart_rx": self.uart.rx, "uart_tx": self.uart.tx, **sdram}
        for port, part in enumerate(connectors(self.headers, lanes)[:links]):
            for way, (clock, *data) in (("tx", part.sends), ("rx", part.receives)):
                given |= {f"link{port}_{way}_clock": clock, f"link{port}_{way}": tuple(data)}
        return {name: (pins,) if isinstance(pins, str) else pins for name, pins in given.items() if pins}
