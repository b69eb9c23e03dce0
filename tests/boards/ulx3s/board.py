"""A ULX3S, as far as demac can tell: its Verilated top level at the far end of a pseudo-terminal."""

import os
import pty
import select
import signal
import subprocess
import tempfile
import threading
import tty
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

from demac_hdl import boards
from demac_hdl.boards import description
from demac_hdl.boards.ecp5 import top
from demac_hdl.boards.ecp5.flow import Ecp5Flow
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config
from demac_hdl.identity import design_key
from demac_hdl.synthesis import ecp5
from demac_runtime import wire
from demac_sim import model
from demac_sim.verilated import Tools
from demac_toolchain import cache, yosys
from tests.boards.ulx3s import netlist

HERE = Path(__file__).parent
FAST, REAL = 12_500_000, 3_000_000
SMALL = Config(cores=1)


def program(config, baud, synthesised):
    tools, board = Tools(), description.find("ulx3s-85f")
    board = replace(board, ecp5=replace(board.ecp5, uart=replace(board.ecp5.uart, baud=baud)))

    def build(folder):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            work = Path(scratch)
            (work / "design.v").write_text(Ecp5Flow(Design(board, config, 50)).verilog())
            if synthesised:
                netlist.replace_design(work)
            flags = ("-O3", "--top-module", top.TOP, "--prefix", "Vboard", "--pins-inout-enables")
            hot, cold = tools.verilate(
                work / "design.v", work, *flags, *model.SHARED_TILES, HERE / "primitives.v", HERE / "blocks.v"
            )
            level = "-O1" if synthesised else "-O2"
            objects = [
                tools.compile(
                    "model", [*hot, HERE / "board.cpp"], work, level, *["-DPARTNER"] * config.links, once=cold
                ),
                tools.runtime(),
            ]
            tools.compiler.run(["-pthread", *objects, "-o", folder / "board"], cwd=work)

    shell = (Path(boards.__file__).parent / part for part in ("shell", "ecp5"))
    own = [path.read_bytes() for path in (*sorted(HERE.glob("*.*")), Path(wire.__file__))]
    flow = cache.tree_key(Path(ecp5.__file__).parent) + yosys.version() if synthesised else ""
    name = cache.key(flow, design_key(config), tools.key, repr(board), cache.tree_key(*shell), *own)
    return cache.entry("tests", name, build) / "board"


class Board:
    """`noise` is the chance of each byte being corrupted, and of being dropped. A `mute` cable loses all.

    A board with a link has a second one on it. `settings` go to the model. Unless `complaint` has been
    read, leaving checks that the SDRAM had none.
    """

    def __init__(self, config=SMALL, baud=FAST, /, synthesised=False, **settings):
        self.noise, self.is_mute, self.mishaps, self.bytes_in, self.bytes_out = 0.0, False, 0, 0, 0
        self._random, self._is_unplugged, self._is_excused = Random(1), False, False
        arguments = [f"{name}={value}" for name, value in {"mhz": 50, "baud": baud, **settings}.items()]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._process = subprocess.Popen([program(config, baud, synthesised), *arguments], bufsize=0, **pipes)
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self.target = f"serial:port={self.port}"
        self._cable = threading.Thread(target=self._carry, daemon=True)
        self._cable.start()

    def press_reset(self):
        self._process.send_signal(signal.SIGUSR1)

    def unplug(self):
        self._is_unplugged = True
        self._cable.join()

    def complaint(self):
        self._is_excused = True
        self._process.kill()
        return self._process.stderr.read().decode().strip()

    def _carry(self):
        inward, outward = self._process.stdin.fileno(), self._process.stdout.fileno()
        sinks, waiting = {self._master: inward, outward: self._master}, {inward: b"", self._master: b""}
        for sink in waiting:
            os.set_blocking(sink, False)
        with suppress(OSError):
            while not self._is_unplugged:
                sources = [source for source, sink in sinks.items() if not waiting[sink]]
                readable, writable, _ = select.select(sources, [s for s in waiting if waiting[s]], [], 0.05)
                for sink in writable:
                    waiting[sink] = waiting[sink][os.write(sink, waiting[sink]) :]
                for source in readable:
                    if not (data := os.read(source, 4096)):
                        raise BrokenPipeError
                    self.bytes_in += len(data) * (source == self._master)
                    self.bytes_out += len(data) * (source == outward)
                    waiting[sinks[source]] = b"" if self.is_mute else self._spoilt(data)
        os.close(self._master)

    def _spoilt(self, data):
        kept = bytearray()
        for byte in data if self.noise else ():
            luck = self._random.random() / self.noise
            self.mishaps += luck < 2
            if luck >= 1:
                kept.append(byte ^ self._random.randrange(1, 256) if luck < 2 else byte)
        return bytes(kept) if self.noise else data

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()
        os.close(self._slave)
        is_excused = self._is_excused
        with self._process:
            complaint = self.complaint()
        assert is_excused or not complaint, complaint
