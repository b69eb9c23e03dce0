"""`demac build` for Zynq boards: with a stand-in for Vivado, without one, and `--finish`."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from demac_hdl.boards import build, description
from demac_hdl.boards.flow import Design
from demac_hdl.boards.zynq import by_hand
from demac_hdl.boards.zynq import vivado as runner
from demac_hdl.config import Config
from demac_hdl.synthesis import xilinx
from demac_hdl.synthesis.resources import Resources
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BundleError, Error, LimitError, RequestError, ToolError
from demac_toolchain import cache, progress
from tests.boards.stand_in import Vivado, demac

USED = {"luts": 15321, "flip_flops": 9876, "block_rams": 66.5, "multipliers": 24}
"""What the stand-in reports."""


@pytest.fixture
def vivado(tmp_path):
    return Vivado.install(tmp_path / "tools")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my [büild] $x"


@pytest.fixture
def on_path(vivado, monkeypatch, tmp_path):
    """Puts the stand-in on this process's PATH. A failure is kept here, and not in the real cache."""
    monkeypatch.setattr(build, "cache", type("Cache", (), {"root": lambda: tmp_path}))

    def put(fate):
        for name, value in vivado.environment(fate).items():
            monkeypatch.setenv(name, value)

    return put


@pytest.fixture
def unbuilt(monkeypatch):
    """Builds a bundle as on a computer with no Vivado, but spares Yosys its minutes."""

    def write(folder, board="pynq-z2", megahertz=50, estimate=USED):
        with monkeypatch.context() as patch:
            patch.setattr(runner, "find", lambda: None)
            patch.setattr(xilinx, "estimate_machine", lambda config: Resources(**estimate))
            return build.build(design(board, megahertz), folder)

    return write


def design(board="pynq-z2", megahertz=50, **config):
    return Design(description.find(board), Config(**config), megahertz)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("board", "part", "clock", "loading"),
    [
        ("pynq-z2", "xc7z020clg400-1", 50, {"family": "zynq7", "pynq": True}),
        ("kv260", "xck26-sfvc784-2LV-c", 99.999, {"family": "zynqmp", "pynq": True}),
    ],
)
def test_vivado_on_path_gives_a_whole_bundle(vivado, folder, board, part, clock, loading):
    ended = demac("build", "--board", board, "--cores", 4, "-o", folder, "--json", env=vivado.environment())

    assert ended.returncode == 0, ended.stderr
    printed, manifest = json.loads(ended.stdout), Bundle.open(folder, flow="zynq").manifest
    assert printed["bitstream"] == str(folder / "machine.bit")
    assert (printed["clock_mhz"], printed["fmax_mhz"], printed["resources"]) == (clock, 125, USED)
    assert (manifest.part, manifest.loading, manifest.tools["vivado"]) == (part, loading, "2024.1")
    assert {"machine.hwh", "reports/timing.txt", "reports/vivado.log"} <= manifest.files.keys()
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["reports"]
    assert not vivado.temporary_files()


@pytest.mark.parametrize(
    ("fate", "message"),
    [
        ("setup", "timing is missed: the design reaches 40.0 MHz, and the clock is 50 MHz. Use a lower"),
        ("hold", "timing is missed, though not for setup"),
        ("unconstrained", "clk_fpga_0 its period of 20.0 ns"),
        ("full", r"could not place all instances\n.*requires more RAMB36"),
        ("crash", r"(?s)status 139.*Abnormal program termination"),
        ("bare", "does not have the part xc7z020clg400-1"),
    ],
)
def test_a_failure_in_vivado_keeps_the_old_bundle_and_the_log(on_path, folder, fate, message):
    on_path("met")
    build.build(design(), folder)
    before = contents(folder)
    on_path(fate)

    with pytest.raises(ToolError, match=message) as failure:
        build.build(design(), folder)

    kept = Path(str(failure.value).rpartition(" is in ")[2])
    assert contents(folder) == before
    assert (kept / "reports/vivado.log").exists() and not list(kept.glob("machine.[bh]*"))


def test_a_vivado_that_hangs_shows_its_stage_and_is_ended(on_path, vivado, folder, monkeypatch):
    steps, step = [], progress.step
    monkeypatch.setattr(progress, "step", lambda text: steps.append(text) or step(text))
    monkeypatch.setattr(runner, "TIMEOUT_SECONDS", 5)
    on_path("hang")

    with pytest.raises(ToolError, match="vivado did not finish in 5 s"):
        build.build(design(), folder)

    assert steps[-1] == "Placing in Vivado" and progress.current() is None
    with pytest.raises(ProcessLookupError):
        os.kill(int(vivado.recorded("pid")[0][0]), 0)
    assert not folder.exists()


def test_a_board_can_be_added_in_a_file(on_path, vivado, folder, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/zynq.md").read_text()
    (tmp_path / "mine.toml").write_text(manual.split("```toml\n")[1].split("```")[0])
    on_path("met")

    bundle = build.build(design(str(tmp_path / "mine.toml"), cores=1), folder)

    assert bundle.manifest.part == vivado.recorded("project")[0][0] == "xc7z010clg400-1"
    assert bundle.manifest.loading == {"family": "zynq7", "pynq": False}


@pytest.mark.parametrize("board", ["pynq-z2", "kv260", "parallella"])
def test_eight_cores_fit_and_nine_are_refused_at_once(on_path, vivado, folder, board):
    flow = build.flow_of(design(board, cores=8))
    on_path("met")

    flow.check_fit(flow.forecast(Config(cores=8)))
    with pytest.raises(LimitError, match=r"147 block RAMs of 14[04]. Use `--cores 8` or fewer"):
        build.build(design(board, cores=9), folder)

    assert not folder.exists() and not vivado.recorded("step")


def test_an_estimate_that_does_not_fit_is_refused(unbuilt, folder):
    with pytest.raises(LimitError, match="60,000 LUTs of 53,200"):
        unbuilt(folder, estimate={**USED, "luts": 60_000})


def test_a_build_by_hand_is_finished_and_can_be_replaced(unbuilt, vivado, on_path, folder):
    assert unbuilt(folder, "kv260", 70).manifest.bitstream is None
    with pytest.raises(BundleError, match="no bitstream yet"):
        Bundle.open(folder)
    assert vivado.by_hand(folder, "full").returncode == 1
    (failed_project,) = vivado.temporary_files()
    assert vivado.by_hand(folder).returncode == 0

    ended = demac("build", "--finish", folder)

    assert "66.666 MHz; timing is met up to 125.0" in ended.stdout, ended.stderr
    manifest = Bundle.open(folder, flow="zynq").manifest
    assert (manifest.resources, manifest.tools["vivado"]) == (USED, "2024.1")
    assert {"machine.hwh", "reports/vivado.log", "reports/vivado.jou"} <= manifest.files.keys()
    assert by_hand.finish(folder).manifest == manifest
    assert vivado.temporary_files() == [failed_project]
    on_path("met")
    assert build.build(design("pynq-z2"), folder).manifest.board == "pynq-z2"


@pytest.mark.parametrize("fate", ["setup", "met"])
def test_an_unfinished_run_does_not_block_the_next_build(unbuilt, vivado, folder, fate):
    unbuilt(folder)
    vivado.by_hand(folder, fate)

    ended = demac(
        *("build", "--board", "pynq-z2", "--cores", 4, "--clock", 40, "-o", folder), env=vivado.environment()
    )

    assert ended.returncode == 0, ended.stderr
    assert Bundle.open(folder).manifest.clock_mhz == 40


def test_the_users_own_files_stay_theirs(unbuilt, vivado, folder):
    unbuilt(folder)
    vivado.by_hand(folder, "met", "-tclargs", "kept")
    names = ("notes.txt", "reports/power.txt", "vivado_1.backup.log", ".Xil/mine")
    for name in names:
        (folder / name).write_text("mine")

    by_hand.finish(folder)
    by_hand.claim_leftovers(folder)

    with pytest.raises(RequestError, match="not a whole bundle's"):
        unbuilt(folder)
    assert all((folder / name).read_text() == "mine" for name in names)
    assert not [name for name in Bundle.open(folder).manifest.files if name in names or "kept" in name]
    assert "exists already" in vivado.by_hand(folder, "met", "-tclargs", "kept").stdout
    assert (folder / "kept/project/machine.xpr").exists() and Bundle.open(folder)


def test_the_scripts_may_be_edited(unbuilt, vivado, folder):
    unbuilt(folder)
    with (folder / "implement.tcl").open("a") as script:
        script.write("puts edited\n")

    assert "edited" in vivado.by_hand(folder).stdout
    by_hand.finish(folder)

    assert Bundle.open(folder)


@pytest.mark.parametrize(
    ("fates", "message"),
    [
        ((), "Vivado has not built it. Run .*vivado -mode batch -source build.tcl"),
        (("setup",), "timing is missed"),
        (("met", "crash"), "still running, or was stopped"),
    ],
)
def test_only_a_run_that_met_timing_is_finished(unbuilt, vivado, folder, fates, message):
    unbuilt(folder)
    for fate in fates:
        vivado.by_hand(folder, fate)

    with pytest.raises(Error, match=message):
        by_hand.finish(folder)

    assert Bundle.read(folder).manifest.bitstream is None


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("machine.bit", lambda data: data[:-1], "not a whole bitstream"),
        ("machine.bit", lambda data: b"", "not a whole bitstream"),
        ("machine.bit", lambda data: data[:40] + b"12345678" + data[48:], "its ID is 12345678"),
        ("machine.bit", lambda data: data[:-1] + b"x", "machine.bit is not the file that"),
        ("machine.hwh", lambda data: data.replace(b'"20"', b'"10"'), "machine.hwh is not the file that"),
        ("machine.bit", None, "cannot read Vivado's machine.bit"),
        ("machine.hwh", lambda data: data[:-20], "machine.hwh is damaged"),
        ("machine.hwh", lambda data: data.replace(b'"machine"', b'"dma"'), "no address to a cell"),
        ("reports/result.txt", lambda data: data.replace(b"build_id ", b"build_id 0"), "its build_id is 0"),
        ("reports/result.txt", lambda data: data.replace(b"mhz 50", b"mhz 40"), "clock_mhz is 40.0, not 50"),
        ("reports/result.txt", lambda data: data.replace(b"slack_ns ", b"slack_ns -"), "timing is not met"),
        ("reports/result.txt", lambda data: data.replace(b"slack_ns", b"s"), "result.txt is damaged"),
        ("reports/utilisation.txt", lambda data: b"", "has no row"),
        ("demac_machine.v", lambda data: data + b"\n", "demac_machine.v is not the file that was built"),
    ],
)
def test_a_damaged_or_foreign_result_is_refused(unbuilt, vivado, folder, name, change, message):
    unbuilt(folder)
    vivado.by_hand(folder)
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if change:
        (folder / name).write_bytes(change(data))
    before = contents(folder)

    with pytest.raises(Error, match=message):
        by_hand.finish(folder)

    assert contents(folder) == before


@pytest.mark.parametrize(("more", "message"), [((), "does not exist"), (("--cores", 2), "no other option")])
def test_finish_needs_a_bundle_and_nothing_else(folder, more, message):
    ended = demac("build", "--finish", folder, *more)

    assert ended.returncode == 2 and message in ended.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [Config(cores=8), Config(cores=1, floating=False, scheduled=False, scratchpad=4096, data_cache=1024)],
    ids=["default", "small"],
)
def test_the_forecast_is_a_little_under_yosys(config):
    forecast = asdict(build.flow_of(design()).forecast(config))

    for name, count in asdict(xilinx.estimate_machine(config)).items():
        assert 0.7 * count <= forecast[name] <= count, name


@pytest.mark.slow
def test_without_vivado_the_build_gives_an_estimate_and_says_what_to_run(folder):
    xilinx.estimate_machine(Config(cores=8))
    entries = set((cache.root() / "estimate").iterdir())
    path = [each for each in os.get_exec_path() if not shutil.which("vivado", path=each)]

    ended = demac("build", "--board", "pynq-z2", "-o", folder, env=os.environ | {"PATH": ":".join(path)})

    assert "131 of 140" in ended.stdout and "vivado -mode batch -source build.tcl" in ended.stdout
    assert Bundle.read(folder).manifest.bitstream is None
    assert set((cache.root() / "estimate").iterdir()) == entries
