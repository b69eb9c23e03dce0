"""`demac flash` and `demac doctor` for a ULX3S. A script stands in for openFPGALoader, in its own words."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

import demac
from demac.boards import checks, serial
from demac_runtime.bundles import Bundle
from tests.boards.ulx3s.board import Board
from tests.boards.ulx3s.bundle import bundle_in
from tests.patience import PATIENCE

FOUND = "index 0:\n\tidcode 0x{:x}\n\tmanufacturer lattice\n\tfamily ECP5\n\tmodel  {}\n\tirlength 8"


class Loader:
    def __init__(self, folder):
        self._folder = folder
        script = 'printf "%s|" "$@" >> calls; echo >> calls; cat words; exit "$(cat status)"'
        (folder / "openFPGALoader").write_text(f'#!/bin/sh\ncd "{folder}"\n{script}\n')
        (folder / "openFPGALoader").chmod(0o755)
        (folder / "calls").touch()
        self.says(FOUND.format(0x41113043, "LFE5U-85"))

    def says(self, words, status=0):
        (self._folder / "words").write_text(words)
        (self._folder / "status").write_text(str(status))

    def calls(self):
        return [each.split("|")[:-1] for each in (self._folder / "calls").read_text().splitlines()]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Loader(tmp_path)


@pytest.fixture
def bundle(tmp_path):
    return bundle_in(tmp_path / "my bundle; é")


@pytest.fixture(scope="module")
def board():
    with Board() as made:
        yield made


def plug_in(monkeypatch, *ports):
    usb = {"vid": 0x0403, "pid": 0x6015, "product": "ULX3S FPGA 85K v3.0.8"}
    found = [SimpleNamespace(device=port, serial_number=f"D0{k}", **usb) for k, port in enumerate(ports)]
    other = SimpleNamespace(device="/nowhere", serial_number="X", **usb | {"product": "FT231X USB UART"})
    monkeypatch.setattr(list_ports, "comports", lambda: [*found, other])


def answer(*words, status=0):
    command = [sys.executable, "-m", "demac", *words, "--json"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, "Traceback" in ended.stderr) == (status, False), ended.stderr
    return json.loads(ended.stdout)


@pytest.mark.parametrize("more", [[], ["--persist"]])
def test_flash_loads_the_bitstream_and_reads_its_build_id_back(loader, bundle, board, more):
    result = answer("flash", bundle, "--port", board.port, *more)

    loading = ["-b", "ulx3s", *["--write-flash"] * len(more), str(bundle / "machine.bit")]
    assert loader.calls() == [["-b", "ulx3s", "--detect"], loading]
    assert (result["target"], result["build_id"]) == (board.target, Bundle.read(bundle).manifest.build_id)


def test_flash_fails_if_the_board_then_holds_something_else(loader, board, tmp_path, monkeypatch):
    monkeypatch.setattr(serial, "_RETURN_SECONDS", 0)
    other = Bundle.open(bundle_in(tmp_path / "other", build_id="0000beef"))

    with pytest.raises(demac.BoardError, match="has loaded the bitstream, but the board holds build"):
        serial.flash(other, board.port, persist=False)


def test_only_board_is_found_and_one_of_several_is_chosen_by_its_port(loader, bundle, board, monkeypatch):
    plug_in(monkeypatch, board.port)
    assert serial.flash(Bundle.open(bundle), None, persist=False) == board.target
    with demac.connect("serial") as machine:
        assert machine.description.target == board.target

    plug_in(monkeypatch, "/dev/ttyUSB77", board.port)
    with pytest.raises(demac.BoardError, match="Choose one with `--port`"):
        serial.flash(Bundle.open(bundle), None, persist=False)
    with pytest.raises(demac.TargetError, match=r"needs a `port`.* there are several"):
        demac.connect("serial")
    serial.flash(Bundle.open(bundle), board.port, persist=False)
    assert "--ftdi-serial=D01" in loader.calls()[-1]


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        (FOUND.format(0x21111043, "LFE5U-12"), 0, "wrong board: it has an LFE5U-12"),
        ("unable to open ftdi device: -3 (device not found)\nJTAG init failed", 1, "Check that the cable"),
        ("unable to open ftdi device: -4 (usb_open() failed)\nJTAG init failed", 1, "udev rules"),
    ],
)
def test_nothing_is_loaded_on_a_board_that_is_wrong_or_absent(loader, bundle, words, status, expected):
    loader.says(words, status)

    assert expected in answer("flash", bundle, status=1)["error"]["message"]
    assert len(loader.calls()) == 1


def test_nothing_is_loaded_from_a_bundle_that_is_damaged_or_for_another_kind_of_board(loader, bundle):
    assert (
        "wrong board" in answer("flash", bundle, "--host", "nobody@127.0.0.1", status=2)["error"]["message"]
    )
    (bundle / "machine.bit").write_bytes(b"\xff")

    assert answer("flash", bundle, status=2)["error"]["kind"] == "bundle"
    assert not loader.calls()


def test_nothing_is_loaded_through_a_port_that_is_mistyped_or_in_use(loader, bundle, board, tmp_path):
    assert (
        "no serial port" in answer("flash", bundle, "--port", tmp_path / "tty", status=1)["error"]["message"]
    )
    assert "is empty" in answer("flash", bundle, "--port", "", status=2)["error"]["message"]
    with demac.connect(board.target):
        assert (
            "another program" in answer("flash", bundle, "--port", board.port, status=1)["error"]["message"]
        )
    assert not loader.calls()


def test_missing_loader_is_named_and_matters_to_the_doctor_only_with_a_board(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    examine = {name: check for name, check, _ in checks.of(None)}

    assert "apt install openfpgaloader" in answer("flash", bundle, status=1)["error"]["message"]
    plug_in(monkeypatch)
    assert "only `demac flash`" in examine["loader"]()
    plug_in(monkeypatch, str(tmp_path / "absent"))
    for name, words in (("loader", "a ULX3S is plugged in"), ("ports", "which you may not open")):
        with pytest.raises(demac.Error, match=words):
            examine[name]()


def test_doctor_says_what_a_board_holds_or_why_it_cannot(board, tmp_path):
    well = answer("doctor", "--on", board.target)["checks"][-1]
    ill = answer("doctor", "--on", f"serial:port={tmp_path}/ttyUSB0", status=1)["checks"][-1]

    assert well["ok"] and well["detail"].endswith("1 core at 50 MHz, 32 MB")
    assert not ill["ok"] and "there is no serial port" in ill["detail"]
    assert answer("doctor", "--on", "cpu", status=2)["error"]["kind"] == "usage"


def test_doctor_still_reports_a_pyzmq_that_cannot_be_imported(tmp_path, monkeypatch):
    (tmp_path / "zmq.py").write_text("raise ImportError('broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")

    assert [check["name"] for check in answer("doctor", status=1)["checks"] if not check["ok"]] == ["zeromq"]
