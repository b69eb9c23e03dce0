"""Programs through pyserial and a pseudo-terminal, on the ULX3S's Verilated top level and a strict SDRAM."""

import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

import demac
from demac_hdl.config import Config
from demac_hdl.identity import build_id
from demac_host.serial import line, link
from demac_host.serial.bridge import SerialBridge
from demac_runtime import wire
from demac_runtime.fpga import registers
from demac_runtime.fpga.registers import Register
from tests.boards.ulx3s.board import FAST, REAL, SMALL, Board
from tests.boards.ulx3s.bundle import bundle_in
from tests.patience import PATIENCE, eventually
from tests.suite.test_programs import annotated, check, examples

EXAMPLES = Path(__file__).parents[2] / "examples"
CASES = [*examples(), *annotated()]
_QUICK = ("fib", "matmul", "heat", "wavefront", "atomics", "heap", "particles", "sections")
QUICK = [case for case in CASES if case.sources[0].stem in _QUICK]
NOISE = 0.0005


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[f"{c.sources[0].stem}-{c.entry}" for c in cases])


@pytest.fixture(scope="module")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


@pytest.fixture(scope="module")
def small():
    with Board() as board, demac.connect(board.target) as machine:
        yield board, machine


@pytest.fixture(scope="module")
def large():
    with Board(Config(cores=4)) as board, demac.connect(board.target) as machine:
        yield board, machine


@pytest.fixture
def board():
    with Board() as made:
        yield made


@pytest.mark.parametrize("noise", [0, NOISE])
@named(QUICK)
def test_part_of_the_suite_passes(small, case, noise):
    small[0].noise = noise
    check(small[1], case)


@pytest.mark.slow
def test_two_boards_work_together_through_their_header_pins(fib):
    with Board(Config(cores=1, ports=(1, 0, 0), lanes=2)) as board:
        with demac.connect(f"{board.target},boards=2") as machine:
            for case in (case for case in CASES if case.sources[0].stem in ("matmul", "halo_ring")):
                check(machine, case)
            together = machine.run(fib, n=17)
        with demac.connect(board.target) as machine:
            alone = machine.run(fib, n=17)

    assert together.outputs == alone.outputs == {"result": 1597}
    assert together.stats.cycles < 0.7 * alone.stats.cycles


@pytest.mark.slow
@named(CASES)
@pytest.mark.parametrize("noise", [0, NOISE])
def test_suite_passes(large, case, noise):
    large[0].noise = noise
    check(large[1], case)


@pytest.mark.slow
@pytest.mark.parametrize("error", [-0.02, 0.02])
def test_design_that_is_routed_runs_at_3_mbaud(error):
    with (
        Board(Config(cores=4), REAL, baud=REAL * (1 + error)) as board,
        demac.connect(board.target) as machine,
    ):
        board.noise = NOISE
        check(machine, CASES[0])


@pytest.mark.slow
def test_part_of_the_suite_passes_on_the_synthesised_netlist(monkeypatch):
    # Its line carries only a few hundred bytes a second.
    monkeypatch.setattr(link, "_SILENCE_SECONDS", 60)
    monkeypatch.setattr(link, "_STALL_SECONDS", 60)
    monkeypatch.setattr(line, "_STUCK_SECONDS", 60)
    with Board(synthesised=True) as board, demac.connect(board.target) as machine:
        for case in QUICK:
            check(machine, case)


def test_failures_are_explained_though_memory_starts_as_noise(board, fib):
    with demac.connect(board.target) as machine:
        with pytest.raises(demac.DeadlockError, match="`adder` in `stuck` still waits for 1 of 3"):
            machine.run(demac.load(EXAMPLES / "stuck.c").stuck, n=2)
        with pytest.raises(demac.RunTimeoutError):
            machine.run(fib, n=60, timeout=0.2)
        sent = board.bytes_in
        run = machine.run(fib, n=10)

    assert (run.outputs["result"], run.build_id) == (55, f"{build_id(SMALL):08x}")
    assert board.bytes_in - sent < 4000, "the code was sent again"


@pytest.mark.parametrize(
    ("noise", "error"), [(0.001, 0), *(pytest.param(0, e, marks=pytest.mark.slow) for e in (-0.02, 0.02))]
)
def test_every_write_lands_once_whatever_the_line_does(noise, error):
    random = Random(5)
    with Board(baud=FAST * (1 + error)) as board:
        board.noise = noise
        bridge = SerialBridge(board.port, REAL)
        memory, expected = bridge.allocate(bridge.memory), {}
        for offset in (0, 1 << 10, 1 << 12, 1 << 24, bridge.memory - 1024):
            data = (
                bytes(random.choices(b"\x7e\x7d\x5e\x5d\xff\x01", k=640)) + bytes(320) + random.randbytes(64)
            )
            for contents in (data[::-1], data):
                memory.array[offset : offset + 1024] = expected[offset] = np.frombuffer(contents, np.uint8)
                memory.flush(offset, offset + 1024)
        for value in range(1, 100):
            bridge.write(Register.REQUEST_DATA.value.offset, value)
            assert value % 9 or bridge.read(Register.REQUEST_DATA.value.offset) == value
        for offset, contents in expected.items():
            memory.array[offset : offset + 1024] = 9
            memory.invalidate(offset, offset + 1024)
            assert np.array_equal(memory.array[offset : offset + 1024], contents)
        bridge.close()

    assert (board.mishaps > 20) == bool(noise)


def test_write_that_comes_twice_is_not_made_again_and_a_short_frame_does_no_harm(board):
    cable, address = line.Line(board.port, REAL), wire.REGISTERS + Register.REQUEST_DATA.value.offset

    def ask(op, number, words, data=b""):
        cable.send(line.framed(wire.COMMAND.pack(op, number, words, address) + data))
        (answer,) = eventually(lambda: cable.receive(0.1))
        return wire.Verdict(answer[0] & 3), answer[3:]

    assert ask(wire.Op.READ, 0, 1) == (wire.Verdict.STRANGER, b"")
    ask(wire.Op.HELLO, 65534, 0)
    assert ask(wire.Op.WRITE, 65535, 1, b"once") == ask(wire.Op.WRITE, 65535, 1, b"anew")
    assert ask(wire.Op.WRITE, 1, 1, b"soon") == (wire.Verdict.EARLY, b"")
    cable.send(line.framed(b"\1\2\3") + line.framed(wire.COMMAND.pack(wire.Op.WRITE, 0, 1, address) + b"ha"))
    assert ask(wire.Op.READ, 1, 1) == (wire.Verdict.DONE, b"once")
    assert ask(wire.Op.WRITE, 2, 1000, bytes(4000)) == (wire.Verdict.DAMAGED, b"")
    assert ask(wire.Op.READ, 2, 1) == (wire.Verdict.DONE, b"once")
    cable.close()


@pytest.mark.parametrize(
    "limit", ["tRP=60", "tRCD=60", "tRFC=120", "tWR=1e4", "tRAS=1e4", "tMRD=1e9", "tREF=32e6", "power-up=3e5"]
)
def test_sdram_model_would_notice_a_controller_that_is_too_quick(limit, fib):
    """Whether a row is closed soon after its use depends on the host, but every refresh closes it."""
    name, value = limit.split("=")
    with Board(**{name: value}) as board:
        with pytest.raises(demac.BoardError), demac.connect(board.target) as machine:
            machine.run(fib, n=10)

        assert board.complaint() == f"SDRAM: {name}"


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (Board.unplug, "has gone .* Check its cable"),
        (lambda board: setattr(board, "is_mute", True), "has not answered for 3 s"),
        (Board.press_reset, "was reset or loaded anew"),
    ],
)
def test_board_that_fails_during_a_run_fails_every_run(board, fib, mishap, words):
    with demac.connect(board.target) as machine:
        machine.run(fib, n=1)
        sent, futures = board.bytes_in, [machine.submit(fib, n=60) for _ in range(2)]
        eventually(lambda: board.bytes_in > sent + 2000)
        mishap(board)

        for attempt in (*(lambda f=f: f.result(PATIENCE) for f in futures), lambda: machine.run(fib, n=1)):
            with pytest.raises(demac.BoardError, match=words):
                attempt()


@pytest.mark.slow
def test_cancelling_a_run_stops_its_long_upload(board, fib):
    data, haul = (
        np.ones(1 << 24, np.uint8),
        demac.load(EXAMPLES.parent / "tests/cluster/sources/placed.c").haul,
    )
    with demac.connect(board.target) as machine:
        machine._machine._driver.device._buffer.piece = 1 << 12  # this line is far slower than a real one
        future = machine.submit(haul, n=len(data), data=data)
        eventually(lambda: board.bytes_in > 30000)
        future.cancel()

        assert machine.run(fib, n=10).outputs["result"] == 55
        with pytest.raises(
            demac.OutOfMemoryError, match=r"32 MB are available\. That is as much as the board"
        ):
            machine.run(haul, n=1 << 25, data=np.zeros(1 << 25, np.uint8))
    assert board.bytes_in < 100000


def test_command_compiles_for_the_machine_that_the_board_turns_out_to_hold(board):
    guess = "import demac.machine as m; m.architecture_of = lambda _: m.Architecture('rv32im')"
    code = f"{guess}; from demac.cli import main; main()"
    command = [sys.executable, "-c", code, "run", EXAMPLES / "fib.c", "n=5", "--on", board.target, "--json"]

    assert json.loads(subprocess.check_output(command, timeout=PATIENCE))["outputs"] == {"result": 5}


def test_host_that_was_suspended_does_not_blame_the_board(board, monkeypatch):
    bridge, receive = SerialBridge(board.port, REAL), line.Line.receive

    def suspended(cable, seconds):
        monkeypatch.setattr(line.Line, "receive", receive)
        monkeypatch.setattr(link, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))

    monkeypatch.setattr(line.Line, "receive", suspended)
    assert bridge.read(Register.IDENTITY.value.offset) == registers.IDENTITY
    bridge.close()


def test_next_connection_takes_over_from_a_host_that_was_killed(board):
    command = [sys.executable, "-m", "demac", "run", EXAMPLES / "fib.c", "--on", board.target, "--json"]
    with subprocess.Popen([*command, "n=60"]) as first:
        try:
            eventually(lambda: board.bytes_in > 12000)
            with pytest.raises(demac.BoardError, match="another program"):
                demac.connect(board.target)
        finally:
            first.kill()

    result = json.loads(subprocess.check_output([*command, "n=10"], timeout=PATIENCE))
    assert (result["outputs"], result["stats"]["tps"]) == ({"result": 55}, 177)


def test_ports_that_lead_to_no_board_are_explained(tmp_path):
    (tmp_path / "file").touch()
    master, slave = pty.openpty()
    for port, words in {
        tmp_path / "ttyUSB9": "there is no serial port",
        tmp_path / "file": "is no serial port that",
        os.ttyname(slave): "does not answer .* `demac flash DIR`",
    }.items():
        with pytest.raises(demac.BoardError, match=words):
            demac.connect(f"serial:port={port}")
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"build_id": "0000beef"}, "holds build .* is build 0000beef. Load the bundle with `demac flash "),
        ({"clock_mhz": 25}, "runs at 50 MHz, .* was built for 25. Load"),
        ({"board": "other"}, "is for a `other`, and the board .* is a `ulx3s-85f`"),
        ({"config": Config(cores=2).numbers}, "does not match its own machine, in `cores`. Rebuild"),
    ],
)
def test_board_must_hold_the_bundle_that_is_named(board, tmp_path, change, words):
    with pytest.raises(demac.BoardError, match=words):
        demac.connect(f"{board.target},bundle={bundle_in(tmp_path / 'wrong', **change)}")

    demac.connect(f"{board.target},bundle={bundle_in(tmp_path / 'right')}").close()


@pytest.mark.parametrize("module", [registers, wire])
def test_board_from_an_earlier_release_is_refused(board, monkeypatch, module):
    monkeypatch.setattr(module, "VERSION", 2)

    with pytest.raises(demac.BoardError, match=r"version 1 .* 2\. Rebuild .* `demac flash"):
        demac.connect(board.target)
