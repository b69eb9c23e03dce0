"""What a PYNQ board refuses, and how it is kept from harm by other users and by a killed process."""

import json
import os
import shutil
import signal
import time

import pytest

import demac
from demac.boards import pynq
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError, BundleError, TargetError
from demac_runtime.targets import PynqTarget, node_target, parse_target
from tests.boards.pynq_rig import bundles
from tests.boards.pynq_rig.board import IMAGES, powered
from tests.cluster.standing import FIB, children, is_alive, kill
from tests.patience import eventually


@pytest.fixture(scope="module", params=IMAGES)
def rig(request):
    with powered(request.param) as board, board.console() as console:
        yield board, console


@pytest.fixture
def board(rig):
    """New from its box."""
    board, console = rig
    board.ask("boot")
    shutil.rmtree(board.folder / "root/.local", ignore_errors=True)
    board.report()
    yield board
    console("close")
    board.report()


@pytest.fixture
def console(rig, board):
    return rig[1]


@pytest.fixture
def flashed(board, console, tmp_path):
    console("flash", board.bundle(tmp_path / "good"))
    board.report()
    return tmp_path / "good"


@pytest.fixture(scope="module")
def fib():
    return demac.load(FIB).fib


def works(console, fib):
    console("connect", "pynq")
    return console.run(fib, {"n": 10}).outputs == {"result": 55}


def busy(board, console, fib):
    """Starts a run that never ends, and gives the process that guards it."""
    console("connect", "pynq")
    console.submit(fib, {"n": 45})
    eventually(lambda: board.report()["running"])
    (guardian,) = children(console.process.pid)
    return guardian


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"register_map": 0}, "is stale.*Rebuild it with `demac build --board"),
        ({"flow": "ecp5"}, "wrong board.*--on serial"),
        ({"loading": {"family": "zynq7", "pynq": False}}, "no PYNQ image.*--board pynq-z2"),
        ({"loading": {"family": [], "pynq": True}}, "is damaged.*Rebuild"),
        ({"bitstream": None}, "no bitstream yet. Run `vivado"),
        ({"files": {"machine.bit": "0"}}, "machine.bit is not the file that was built. Copy"),
        ({"cell": "blinker"}, "mismatched: its machine.hwh has no `machine`. Rebuild"),
    ],
)
def test_a_bad_bundle_is_refused_before_the_pl_is_touched(board, console, tmp_path, changes, words):
    with pytest.raises(BundleError, match=words):
        console("connect", f"pynq:bundle={board.bundle(tmp_path / 'bad', **changes)}")
    seen = board.report()
    assert seen["loads"] == seen["accesses"] == 0


@pytest.mark.parametrize("other", ["family", "chip"])
def test_the_wrong_board_is_refused_before_the_pl_is_touched(board, console, tmp_path, other):
    family, foreign = sorted(bundles.BOARDS, key=lambda name: name != board.image.family)
    part = {"zynq7": "xc7z010clg400-1", "zynqmp": "xczu7ev-ffvc1156-2-e"}[family]
    folder = (
        bundles.make(tmp_path / "b", foreign)
        if other == "family"
        else board.bundle(tmp_path / "b", part=part)
    )
    with pytest.raises(
        BoardError, match=r"wrong board: it is a Zynq.* \((xc7z020|xck26)\).*`--board` of this"
    ):
        console("flash", folder)
    seen = board.report()
    assert seen["loads"] == seen["accesses"] == 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"made_for": "xc7z045"}, "cannot load the bundle.*timed out. Check that its FPGA is an xc"),
        ({"build_id": "0badf00d"}, "is build 0badf00d. Load .* once `demac build .*` has rebuilt it"),
    ],
)
def test_a_flash_that_fails_keeps_the_last_bundle(board, console, flashed, fib, tmp_path, changes, words):
    with pytest.raises(BoardError, match=words):
        console("flash", board.bundle(tmp_path / "bad", **changes))
    assert works(console, fib)
    assert len(list((board.folder / "root/.local/share/demac/pynq").iterdir())) == 2


def test_what_was_flashed_outlasts_its_folder_a_boot_and_another_overlay(
    board, console, flashed, fib, tmp_path
):
    shutil.rmtree(flashed)
    board.ask("boot")
    assert works(console, fib)
    console("close")
    assert not (board.folder / "root/loaded.xclbin").exists()
    console("load_overlay", board.bundle(tmp_path / "other", cell="blinker") / "machine.bit")
    assert works(console, fib)


def test_the_boards_own_copy_is_checked_too(board, console, tmp_path):
    with pytest.raises(
        BoardError, match=r"no bundle has been flashed on this board. Load one with `demac flash"
    ):
        console("connect", "pynq")
    good, store = board.bundle(tmp_path / "good"), board.folder / "root/.local/share/demac/pynq"
    for name, change, words in (
        ("machine.bit", lambda data: data[:-1], "copy of its bundle.* is damaged. Load it again"),
        ("flashed.json", lambda data: b"[]", "is damaged. Load it again"),
        ("flashed.json", lambda data: changed(data, version=2), "a newer demac flashed this board"),
        ("manifest.json", lambda data: changed(data, register_map=0), f"is stale.*Rebuild.*-o {good}`"),
    ):
        console("flash", good)
        (path,) = store.rglob(name)
        path.write_bytes(change(path.read_bytes()))
        board.report()
        with pytest.raises(BundleError, match=words):
            console("connect", "pynq")
        assert board.report()["accesses"] == 0


def changed(data, **keys):
    return json.dumps(json.loads(data) | keys).encode()


def test_a_machine_that_pynq_names_by_its_port_is_found(board, console, fib, tmp_path):
    console("flash", board.bundle(tmp_path / "b", cell="machine/s_axi"))
    assert works(console, fib)


@pytest.mark.parametrize(("timed_for", "set_to"), [(50, 50), (74, 1500 / 21)])
def test_the_clock_is_the_fastest_that_is_within_the_bundles(board, console, tmp_path, timed_for, set_to):
    console("flash", board.bundle(tmp_path / "b", clock_mhz=timed_for))
    assert board.report()["mhz"] == set_to


def test_a_failed_allocation_says_needed_against_free(console, flashed, fib):
    with pytest.raises(
        demac.OutOfMemoryError, match=r"needs 100 MB .* has 96 MB free, of 128 MB.*key `memory`"
    ):
        console("connect", "pynq:memory=100M")
    with pytest.raises(demac.OutOfMemoryError, match="needs 200 MB"):
        console("describe", 200 << 20)
    assert works(console, fib)


def test_a_second_user_is_turned_away_and_a_killed_one_leaves_the_machine_stopped(
    board, console, flashed, fib
):
    with board.console() as first:
        guardian = busy(board, first, fib)
        for request in (("connect", "pynq"), ("flash", flashed)):
            with pytest.raises(BoardError, match=f"in use, by process {first.process.pid} .*cluster down"):
                console(*request)
        assert f"in use by process {first.process.pid}" in console("describe", 1 << 20)
        seen = board.report()
        assert seen["running"] and not seen["loads"]

        os.killpg(first.process.pid, signal.SIGKILL)
        eventually(lambda: not is_alive(guardian))
    seen = board.report()
    assert not seen["running"] and not seen["allocated"]
    assert works(console, fib)


def test_a_machine_that_outlives_its_guardian_too_is_stopped_before_the_next_load(
    board, console, flashed, fib
):
    with board.console() as first:
        kill(busy(board, first, fib))
        kill(first.process.pid)
    seen = board.ask("report")
    assert seen["running"] and seen["harm"] == ["the buffer was freed under a running machine"]
    assert works(console, fib)
    board.report()


def test_a_design_that_displaces_the_machine_is_not_touched(board, console, flashed, fib, tmp_path):
    console("connect", "pynq")
    console("load_overlay", board.bundle(tmp_path / "other", cell="blinker") / "machine.bit")
    board.report()
    time.sleep(0.2)  # for so long the bridge trusts its last look
    with pytest.raises(BoardError, match=r"another program has loaded its own design.*connect again"):
        console.run(fib, {"n": 10})
    console("close")
    assert board.report()["accesses"] == 0
    assert works(console, fib)


def test_a_user_who_is_not_root_is_told_how_to_be(board):
    with (
        board.console(BOARD_USER="1000") as console,
        pytest.raises(BoardError, match=r"needs root.*`sudo -i`"),
    ):
        console("connect", "pynq")


def test_a_computer_that_is_no_board_points_to_host(tmp_path):
    bundle = Bundle.open(bundles.make(tmp_path / "b"))
    for attempt in (
        lambda: demac.connect("pynq"),
        lambda: pynq.flash(bundle, None),
        lambda: pynq.describe(PynqTarget()),
    ):
        with pytest.raises(BoardError, match=r"has no pynq package.*`host=USER@BOARD`"):
            attempt()


@pytest.mark.parametrize(
    ("parse", "text", "words"),
    [
        (parse_target, "pynq:host=-oProxyCommand=x", "`host` must be a name or an address"),
        (parse_target, "pynq:host=a b", "`host` must be a name or an address"),
        (parse_target, "pynq:ssh_port=22", "add `host=USER@BOARD`"),
        (node_target, "pynq:host=board", "`host` is a key of the node"),
        (demac.connect, "pynq:host=board:22", "`ssh_port` gives a port"),
    ],
)
def test_a_mistaken_target_is_explained(parse, text, words):
    with pytest.raises(TargetError, match=words):
        parse(text)
