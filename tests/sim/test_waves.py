"""`sim:waves=FILE`, read back with a waveform viewer's library."""

import json
import resource
import signal
import subprocess
import sys
from bisect import bisect_left
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import pytest
import pywellen

import demac
from demac_runtime.fpga.registers import Register
from demac_sim import model, recording
from tests.patience import PATIENCE, eventually

FIB = Path(__file__).parents[2] / "examples" / "fib.c"
PERIOD_NS = 20
EARLIER = b"an earlier waveform"


@pytest.fixture(params=[pytest.param(each, marks=pytest.mark.slow) for each in ("vcd", "fst")])
def file(request, tmp_path):
    """An earlier file with an awkward name, alone in its folder."""
    path = tmp_path / f"é, x=[1].{request.param}"
    path.write_bytes(EARLIER)
    yield path
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture(scope="module")
def fib():
    return demac.load(FIB).fib


def target(file):
    return f"sim:waves=[{file}],cores=1"


class Waves:
    """A waveform's signals by their full names, and the top module's ports at each rising edge."""

    def __init__(self, file):
        self.file = pywellen.Waveform(str(file))
        self.signals = {var.full_name: var for var in self.file.all_vars()}
        self.edges = [time for time, level in self.signals["demac_machine.aclk"].signal if level]
        assert {later - earlier for earlier, later in pairwise(self.edges)} == {PERIOD_NS}

    def sampled(self, port):
        times, values = zip(*self.signals[f"demac_machine.{port}"].signal, strict=True)
        return [values[bisect_left(times, edge) - 1] for edge in self.edges]

    def transfers(self, channel, field):
        columns = (self.sampled(channel + name) for name in ("valid", "ready", field))
        return [value for valid, ready, value in zip(*columns, strict=True) if valid and ready]


def has_begun(file):
    """Whether a draft has more than its declarations and the machine's reset."""
    with suppress(FileNotFoundError):  # the draft that only tests the folder comes and goes
        return any(draft.stat().st_size > 3_000_000 for draft in file.parent.glob(".demac-*"))


def test_a_waveform_shows_the_run_under_the_design_s_names(file, fib, machines):
    with demac.connect(target(file)) as machine:
        run = machine.run(fib, n=11)
        assert file.read_bytes() == EARLIER
    waves, plain = Waves(file), machines("sim:cores=1").run(fib, n=11)

    assert (run.outputs, run.stats.cycles) == ({"result": 89}, plain.stats.cycles)
    assert run.target == f"sim:cores=1,waves=[{file}]"
    assert (waves.file.file_format.lower(), str(waves.file.timescale)) == (file.suffix[1:], "1ns")
    assert len(waves.edges) > run.stats.cycles
    reads = dict(zip(waves.transfers("s_axi_ar", "addr"), waves.transfers("s_axi_r", "data"), strict=True))
    assert reads[Register.BUILD_ID.value.offset] == int(run.build_id, 16)
    assert 89 in {
        word >> shift & 0xFFFFFFFF for word in waves.transfers("m_axi_w", "data") for shift in (0, 32)
    }

    assert not [name for name in waves.signals if ".$" in name or ".port$" in name]
    assert not [name for name in waves.signals if name.endswith("[32]")], "a large memory"
    inner = [var for name, var in waves.signals.items() if ".tile_0." in name]
    assert any(var.bitwidth == 32 and 89 in (value for _, value in var.signal) for var in inner)


@pytest.mark.parametrize(
    ("entry", "arguments", "error"),
    [("trap", {}, demac.FaultError), ("spin", {"timeout": 0.05}, demac.RunTimeoutError)],
)
def test_a_failed_run_leaves_a_whole_waveform(file, entry, arguments, error):
    wrong = demac.load(Path(__file__).parents[1] / "suite" / "sources" / "wrong.c")
    with pytest.raises(error), demac.connect(target(file)) as machine:
        machine.run(wrong[entry], **arguments)

    assert Register.BUILD_ID.value.offset in Waves(file).transfers("s_axi_ar", "addr")


def test_ctrl_c_leaves_a_whole_waveform(file):
    command = [sys.executable, "-m", "demac", "run", FIB, "n=90", "--on", target(file), "--json"]
    demac.connect(target(file)).close()  # builds the simulator, which takes longer than PATIENCE may allow
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: has_begun(file))
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()

    assert json.loads(output)["error"]["kind"] == "interrupted"
    assert Waves(file).transfers("m_axi_r", "data")


def test_recording_stops_at_the_limit_and_the_run_goes_on(file, fib, monkeypatch, capsys):
    monkeypatch.setattr(recording, "MOST_BYTES", 1024)
    with demac.connect(target(file)) as machine:
        run = machine.run(fib, n=14)
    cycles = len(Waves(file).edges)

    assert run.outputs == {"result": 377}
    assert cycles <= 2048 < run.stats.cycles
    assert capsys.readouterr().err == (
        f"demac: the waveform {file} has reached the limit of 1 KB, so it ends after {cycles:,} cycles\n"
    )


@contextmanager
def files_limited_to(size):
    """Stands in for a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("room", [10, 200_000])
def test_a_write_that_fails_is_an_error_and_keeps_the_earlier_file(file, fib, room):
    machine = demac.connect(target(file))
    fib.image(machine.description.architecture)
    with files_limited_to(room):
        run = machine.run(fib, n=14)
        with pytest.raises(demac.Error, match=r"cannot write the waveform .*: File too large"):
            machine.close()

    assert (run.outputs, file.read_bytes()) == ({"result": 377}, EARLIER)


def test_a_write_that_fails_does_not_hide_the_run_s_own_error(file, fib, capsys):
    machine = demac.connect(target(file))
    fib.image(machine.description.architecture)
    with files_limited_to(10), pytest.raises(demac.RunTimeoutError), machine:
        machine.run(fib, n=90, timeout=0.05)

    assert "cannot write the waveform" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent/a.vcd", "there is no folder .*absent"),
        ("folder.fst", "not a regular file"),
        ("a" * 300 + ".vcd", "File name too long"),
        ("/proc/a.fst", "cannot write the waveform /proc/a.fst"),
    ],
    ids=["no folder", "a folder", "too long", "unwritable"],
)
def test_a_bad_place_is_refused_before_the_build(tmp_path, monkeypatch, name, cause):
    (tmp_path / "folder.fst").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(model, "library")
    with pytest.raises(demac.TargetError, match=cause):
        demac.connect(f"sim:waves={name}")


@pytest.mark.slow
def test_a_waveform_starts_again_with_other_accelerators(tmp_path, fib, capsys):
    file, scale = tmp_path / "waves.vcd", demac.load(Path(__file__).parent / "accelerated.c").scale

    with demac.connect(target(file)) as machine:
        machine.run(fib, n=3)
        run = machine.run(scale, n=2, a=[1, 2])

    assert "starts again" in capsys.readouterr().err and list(tmp_path.iterdir()) == [file]
    waves = Waves(file)
    assert any("accelerator_0" in name for name in waves.signals) and len(waves.edges) > run.stats.cycles
