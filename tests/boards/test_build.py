"""Boards' files, and `demac build` for an ECP5. Only the slow tests run the real tools."""

import json
import re
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

import demac
from demac import cli
from demac_hdl.boards import build, description
from demac_hdl.boards.ecp5.flow import Ecp5Flow
from demac_hdl.boards.ecp5.pll import Pll
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config
from demac_hdl.synthesis import ecp5
from demac_hdl.synthesis.resources import Resources
from demac_runtime.bundles import Bundle, files_in
from demac_toolchain import cache
from tests.boards.ulx3s.bundle import bundle_in

TEXT = description.known()["ulx3s-85f"].read_text()
DESIGN = Design(description.find("ulx3s-85f"), Config(cores=2), 50, seeds=3)
SMALL = Resources(100, 100, 1, 1)


def answer(*words, status=0):
    ended = subprocess.run([sys.executable, "-m", "demac", "build", *words, "--json"], capture_output=True)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (status, False), ended.stderr
    return json.loads(ended.stdout)


@pytest.fixture
def clocks(monkeypatch, tmp_path):
    """Stands in for the tools. Each placement reaches the next clock of the list that it gives."""
    reached = []

    def route(folder, part, seed):
        for name in ("yosys.txt", "nextpnr.log", "nextpnr.json"):
            (folder / name).write_text(f"seed {seed}")
        if isinstance(reached[0], BaseException):
            raise reached[0]
        return ecp5.Routed(SMALL, reached.pop(0))

    def pack(folder, build_id):
        (folder / "machine.bit").write_text((folder / "nextpnr.log").read_text())
        return folder / "machine.bit"

    for name, stand_in in {
        "synthesise": lambda _: SMALL,
        "route": route,
        "pack": pack,
        "versions": dict,
    }.items():
        monkeypatch.setattr(ecp5, name, stand_in)
    monkeypatch.setattr(Ecp5Flow, "verilog", lambda flow: "")
    monkeypatch.setattr(cache, "root", lambda: tmp_path / "cache")
    return reached


@pytest.mark.parametrize("name", description.known())
def test_known_board_fits_its_own_default(name):
    board = description.find(name)
    flow = build.flow_of(Design(board, Config(cores=board.cores), board.clock_mhz))

    assert (board.name, flow.excesses(flow.forecast(flow.design.config))) == (name, [])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1", "version = 2", "upgrade demac"),
        ("version = 1", "", "the key `version` is missing"),
        ("speed = 6", "sped = 6", "unknown key `ecp5.sped`.* Did you mean `speed`"),
        ("speed = 6", "speed = true", "`ecp5.speed` must be a whole number from 6 to 8, not True"),
        ('"G2"', '"G2\\"; BLOCK ALL"', "`ecp5.oscillator` must be text of the form"),
        ('"G2"', '"M1"', "the pin `M1` is given 2 times"),
        ('"P19", "N20"', '"P19"', "`ecp5.sdram.ba` has 1 pins, not 2"),
        ('["B2", "C2", "C1"]', '"B2"', "`ecp5.leds` must be a list"),
        ('"C1"]', '"C1", "D2"]', "`ecp5.leds` has 4 pins"),
        ("[ecp5]", "[ecp5", "is not valid TOML"),
    ],
)
def test_mistake_in_a_boards_file_is_named(tmp_path, old, new, words):
    (tmp_path / "mine.toml").write_text(TEXT.replace(old, new))

    with pytest.raises(demac.RequestError, match=rf"mine\.toml.*{words}"):
        description.find(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"85k"', '"12k"', "`ecp5.device` is an LFE5U-12F, and `part` is an LFE5U-85F"),
        ("CABGA381", "NOPE", "`ecp5.package` must be one of .*`CABGA381`"),
        ('"M1"', '"ZZ9"', "`uart_rx` is on ZZ9, and a CABGA381 has no such"),
    ],
)
def test_wiring_that_the_chip_cannot_have_is_refused_at_once(tmp_path, old, new, words):
    (tmp_path / "mine.toml").write_text(TEXT.replace(old, new))

    with pytest.raises(demac.RequestError, match=words):
        Ecp5Flow(replace(DESIGN, board=description.read(tmp_path / "mine.toml")))


def test_rebuild_command_has_every_option_and_the_boards_own_file(clocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my board.toml").write_text(TEXT)
    clocks += [51]
    options = "--cores 2 --fpu off --clock 25.0 -o out"
    cli.app(["build", "--board", "my board.toml", *options.split()], standalone_mode=False)

    assert Bundle.open(Path("out")).rebuild == f"`demac build --board '{tmp_path}/my board.toml' {options}`"


def test_edited_script_and_a_bitstream_that_cannot_be_made_again_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    design = Design(description.find("pynq-z2"), Config(cores=1), 50)
    folder = bundle_in(tmp_path / "out")
    with pytest.raises(demac.RequestError, match="holds a bitstream, and Vivado is not on PATH"):
        build.build(design, folder)

    (folder / "system.tcl").write_text("as built")
    replace(Bundle.read(folder).manifest, files=files_in(folder)).write(folder)
    (folder / "system.tcl").write_text("mine")
    with pytest.raises(demac.RequestError, match=r"edited.*`system\.tcl`"):
        build.build(DESIGN, Bundle.open(folder).folder)


def test_boards_file_may_come_from_windows(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf# caf\xe9\r\n" + TEXT.replace("\n", "\r\n").encode())

    assert description.find(str(tmp_path / "mine.toml")) == DESIGN.board


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--board ulx3s", "Did you mean `ulx3s-85f`"),
        ("--board ulx3s-85f --cores 8", r"needs about 2\d\d block RAMs of 208\. Use `--cores 6` or fewer"),
        ("--board ulx3s-85f --scratchpad 512K", "block RAMs of 208. Use a smaller `--scratchpad`"),
        ("--board ulx3s-85f --cores 0", "`--cores` must be a whole number from 1"),
        ("--board ulx3s-85f --clock 200", "`--clock` cannot be 200"),
        ("--board ulx3s-85f --clock 11", "cannot make 11 MHz"),
        ("--cores 4", "`--board NAME` is missing"),
    ],
)
def test_wrong_request_is_refused_before_anything_is_written(tmp_path, words, expected):
    assert re.search(expected, answer(*words.split(), "-o", tmp_path / "out", status=2)["error"]["message"])
    assert not list(tmp_path.iterdir())


def test_seeds_are_tried_until_timing_is_met_and_the_new_bundle_replaces_the_old(clocks, tmp_path):
    clocks += [51, 48, 49.99, 53]
    build.build(DESIGN, tmp_path / "out")
    bundle = build.build(DESIGN, tmp_path / "out")

    assert (Bundle.open(bundle.folder).bitstream.read_text(), bundle.manifest.fmax_mhz) == ("seed 3", 53)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("later", "kind", "words"),
    [
        ([48, 49.9, 47], demac.ToolError, r"best of 3 placements reaches 49\.9 MHz(?s:.*)failed-builds"),
        ([30], demac.ToolError, "best of 1 placement reaches"),
        ([KeyboardInterrupt()], KeyboardInterrupt, None),
    ],
)
def test_build_that_fails_leaves_the_old_bundle(clocks, tmp_path, later, kind, words):
    clocks += [51, *later]
    before = build.build(DESIGN, tmp_path / "build/out")
    with pytest.raises(kind, match=words):
        build.build(DESIGN, tmp_path / "build/out")

    assert Bundle.open(before.folder) == before
    assert list((tmp_path / "build").iterdir()) == [before.folder]


def test_folder_with_anything_else_in_it_is_never_replaced(clocks, tmp_path):
    clocks += [51]
    build.build(DESIGN, tmp_path / "out")
    (tmp_path / "out/reports/notes.txt").write_text("mine")

    for output in (tmp_path / "out", tmp_path, tmp_path / "out/machine.bit"):
        with pytest.raises(demac.RequestError, match=r"notes\.txt|not a whole bundle|is a file"):
            build.build(DESIGN, output)
    assert (tmp_path / "out/reports/notes.txt").read_text() == "mine"


def test_design_that_turns_out_too_large_is_not_routed(clocks, tmp_path, monkeypatch):
    monkeypatch.setattr(ecp5, "synthesise", lambda _: replace(SMALL, luts=90000))

    with pytest.raises(demac.LimitError, match="90,000 LUTs of 83,640"):
        build.build(DESIGN, tmp_path / "out")


@pytest.mark.parametrize(("wanted", "made"), [(50, 50), (60, 50), (62.5, 62.5), (40, 37.5), (25, 25)])
def test_pll_never_runs_faster_than_asked(wanted, made):
    pll = Pll.nearest(25, wanted)

    assert 25 / pll.input_divider * pll.feedback_divider == made
    assert 400 <= made * pll.output_divider <= 800


@pytest.mark.slow
@pytest.mark.parametrize(("oscillator", "wanted"), [(25, 50), (25, 62.5), (12, 48), (100, 40)])
def test_pll_agrees_with_ecppll(tmp_path, oscillator, wanted):
    ecp5.trellis("ecppll", "-i", str(oscillator), "-o", str(wanted), "-f", "pll.v", cwd=tmp_path)
    theirs = dict(re.findall(r"\.(CLK\w+_DIV)\((\d+)\)", (tmp_path / "pll.v").read_text()))
    pll = Pll.nearest(oscillator, wanted)

    ours = {"CLKI_DIV": pll.input_divider, "CLKFB_DIV": pll.feedback_divider, "CLKOP_DIV": pll.output_divider}
    assert {name: int(value) for name, value in theirs.items()} == ours


@pytest.mark.slow
@pytest.mark.timeout(3 * 3600)
def test_four_cores_become_a_bitstream_that_meets_timing(tmp_path):
    result = answer("--board", "ulx3s-85f", "--cores", "4", "-o", tmp_path / "out")

    assert result["fmax_mhz"] >= result["clock_mhz"] == 50
    forecast = asdict(Ecp5Flow(DESIGN).forecast(Config(cores=4)))
    assert all(0.8 * used <= forecast[name] <= used for name, used in result["resources"].items())
    ecp5.trellis("ecpunpack", "out/machine.bit", "unpacked", cwd=tmp_path)
    assert (tmp_path / "unpacked").read_text().startswith(".device LFE5U-85F")
    assert bytes.fromhex(result["build_id"]) in Bundle.open(tmp_path / "out").bitstream.read_bytes()
