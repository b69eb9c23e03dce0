"""A PYNQ board that is another computer, behind a real sshd on loopback, and as a node of a cluster."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

import demac
from demac.boards import pynq
from demac_cluster.launch import board as launching
from demac_cluster.launch import courier
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError, BundleError
from demac_runtime.targets import parse_target
from tests.boards.pynq_rig import bundles
from tests.boards.pynq_rig.board import IMAGES, compiled_packages, powered
from tests.boards.pynq_rig.bundles import BUILD_ID
from tests.boards.test_pynq_programs import CASES, MATMUL
from tests.cluster import launcher, sshd
from tests.cluster.standing import FIB, children, cluster_in, finish, is_alive, node, shares
from tests.patience import eventually
from tests.suite.test_programs import check

HOST = "board@board"
TARGET = f"pynq:host={HOST}"


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with sshd.serving(tmp_path_factory.mktemp("remote")) as serving:
        # ssh finds its configuration through the account and not $HOME, so this stands in for ~/.ssh/config.
        serving.script("client/ssh", f'exec "{serving.programs}/ssh" -F "{serving.config}" "$@"')
        serving.script("bin/id", "echo 1000")
        yield serving


@pytest.fixture(scope="module", params=IMAGES)
def rig(request):
    with powered(request.param) as board:
        yield board


@pytest.fixture
def board(rig, remote, monkeypatch):
    """New from its box, but for a sudo that needs no password. The login's own python3 has no pynq."""
    rig.ask("boot")
    shutil.rmtree(rig.folder / "root/.local", ignore_errors=True)
    root = shlex.join(f"{name}={value}" for name, value in rig.root.items() if name != "PATH")
    remote.script(
        "bin/sudo", f'[ "$1 $2" = "-n -H" ] || exit 9; shift 2; exec env -i {root} PATH="$PATH" "$@"'
    )
    monkeypatch.setenv("PATH", f"{remote.home}/client:{os.environ['PATH']}")
    rig.report()
    yield rig
    left = rig.report()
    assert not left["running"] and not left["allocated"]


@pytest.fixture
def bundle(board, tmp_path):
    return board.bundle(tmp_path / "build/it's $(z2) é")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with cluster_in(tmp_path, monkeypatch) as made:
        yield made


def command(cluster, *words, status=0):
    with cluster.started(*words, "--json") as process:
        return json.loads(finish(process, status))


def tenant(board):
    return json.loads((board.folder / "run/demac/pynq.lock").read_text())["pid"]


def test_flash_and_then_run_need_only_the_host(board, bundle, cluster, machines):
    with pytest.raises(BoardError, match=f"no bundle has been flashed.*`demac flash DIR --host {HOST}`"):
        pynq.describe(parse_target(TARGET))
    flashed = command(cluster, "flash", bundle, "--host", HOST)
    assert (flashed["target"], flashed["build_id"]) == (TARGET, BUILD_ID)
    shutil.rmtree(bundle)

    result = command(cluster, "run", FIB, "n=15", "--on", TARGET)
    assert result["outputs"] == {"result": 610} and (result["target"], result["build_id"]) == (
        TARGET,
        BUILD_ID,
    )
    assert not is_alive(tenant(board)) and board.report()["interrupts"]
    simulated = machines("sim:cores=4").run(demac.load(FIB).fib, n=15).stats
    assert (result["stats"]["tps"], result["stats"]["codelets"]) == (simulated.tps, simulated.codelets)
    assert result["stats"]["cycles"] == pytest.approx(simulated.cycles, rel=0.1)

    described = command(cluster, "doctor", "--on", TARGET)["checks"][-1]["detail"]
    assert f"free, with pynq {board.image.sources[0][6:]} on Python 3.{board.image.minor}." in described
    assert f"build {BUILD_ID}, 4 cores at 50 MHz; 96 MB of 128 MB" in described
    assert not board.report()["accesses"]


@pytest.mark.slow
def test_a_connection_has_the_board_until_it_closes_and_replaces_a_dead_node(board, bundle):
    with demac.connect(f"{TARGET},bundle=[{bundle}]") as machine:
        assert (machine.description.cores, machine.description.build_id) == (4, BUILD_ID)
        check(machine, MATMUL)
        with pytest.raises(BoardError, match=f"{HOST}: the board is in use, by process {tenant(board)}"):
            demac.connect(TARGET)
        future = machine.submit(demac.load(FIB).fib, n=45)
        eventually(lambda: board.report()["running"])
        os.kill(tenant(board), signal.SIGKILL)
        with pytest.raises(demac.RunError, match="lost"):
            future.result()
        check(machine, MATMUL)
        processes = [tenant(board), *children(tenant(board))]
    assert not any(map(is_alive, processes))


def test_a_head_that_is_killed_frees_the_board(board, bundle, cluster):
    with cluster.started("run", FIB, "n=45", "--on", f"{TARGET},bundle=[{bundle}]"):
        eventually(lambda: board.report()["running"])
        processes = [tenant(board), *children(tenant(board))]
    eventually(lambda: not any(map(is_alive, processes)))


@pytest.mark.slow
def test_a_node_stays_only_while_it_hears_from_its_head(board, bundle, monkeypatch):
    monkeypatch.setattr(launching, "_LEASE_SECONDS", 3)
    with demac.connect(f"{TARGET},bundle=[{bundle}]"):
        time.sleep(5)
        assert is_alive(tenant(board))
        monkeypatch.setattr(courier, "_RENEW_SECONDS", 1000)
        eventually(lambda: not is_alive(tenant(board)))


def test_each_obstacle_names_its_fix(board, bundle, remote, cluster, tmp_path):
    foreign = bundles.make(tmp_path / "foreign", next(iter(set(bundles.BOARDS) - {board.image.family})))
    error = command(cluster, "flash", foreign, "--host", HOST, status=1)["error"]
    assert error["kind"] == "board" and "wrong board" in error["message"] and str(foreign) in error["message"]
    with pytest.raises(BundleError, match=r"is stale.*Rebuild"):
        demac.connect(f"{TARGET},bundle={board.bundle(tmp_path / 'stale', register_map=0)}")
    with pytest.raises(BoardError, match=r"Permission denied.*ssh-copy-id"):
        pynq.flash(Bundle.open(bundle), "stranger@board")
    with pytest.raises(demac.RequestError, match="`--host` must be USER@BOARD"):
        pynq.flash(Bundle.open(bundle), "-oProxyCommand=x")
    with pytest.raises(BoardError, match=r"lacks pynq. `python` names another"):
        pynq.describe(replace(parse_target(TARGET), python="~/bin/python3"))
    remote.script("bin/sudo", "echo 'sudo: a password is required' >&2; exit 1")
    with pytest.raises(
        BoardError, match=f"password is required.*`ssh -t {HOST} .*NOPASSWD.*/etc/sudoers.d/demac"
    ):
        pynq.flash(Bundle.open(bundle), HOST)
    assert not board.report()["loads"]


@pytest.mark.slow
def test_cluster_up_flashes_its_board_and_down_stops_the_root_agent(board, bundle, cluster, tmp_path):
    beside = bundle.relative_to(tmp_path)
    cluster.write(node("desk"), node("z2", host=HOST, machine="pynq:bundle=build/none"))
    assert "node `z2` on board@board: " in cluster.error("up", status=2)
    assert cluster.states() == {"desk": "down", "z2": "down"}

    pids = cluster.up(node("z2", host=HOST, machine=f"pynq:bundle=[{beside}]"), node("desk"))
    assert board.report()["loads"] == 1 and tenant(board) == pids["z2"]
    result = cluster.run(FIB, "n=24")
    assert result["outputs"] == {"result": 46368} and shares(result)["z2"] > 0
    assert "cycles" not in result["stats"]
    assert "is up" in cluster.do("logs", "z2")["logs"][0]["text"]

    replace(Bundle.read(bundle).manifest, build_id="0badf00d").write(bundle)
    (note,) = cluster.do("up")["notes"]
    assert f"holds build {BUILD_ID}" in note and not board.report()["loads"]

    processes = [pids["z2"], *children(pids["z2"])]
    os.kill(pids["z2"], signal.SIGSTOP)  # so that it takes a signal, which only root may send
    cluster.write(node("z2", host=HOST))
    assert cluster.do("down")["stopped"] == ["desk", "z2"]
    eventually(lambda: not any(map(is_alive, processes)))


@pytest.mark.slow
def test_a_board_in_a_file_with_no_host_is_this_computer(board, bundle, cluster, remote, monkeypatch):
    monkeypatch.setenv("PATH", f"{remote.home}/bin:{os.environ['PATH']}")
    pids = cluster.up(node("here", machine=f"pynq:bundle=[{bundle}]"))
    shutil.rmtree(bundle)
    assert cluster.run(FIB, "n=10")["outputs"] == {"result": 55} and tenant(board) == pids["here"]
    assert cluster.do("down")["stopped"] == ["here"]


@pytest.mark.slow
@pytest.mark.parametrize("rig", IMAGES[:1], indirect=True)
def test_all_of_demac_on_the_board_opens_it_directly_and_under_mpi(board, bundle, tmp_path):
    variables = board.variables | {"BOARD_USER": "0", "XDG_DATA_HOME": tmp_path}
    variables["PATH"] = f"{os.environ['PATH']}:{board.folder}/venv"
    variables["PYTHONPATH"] = f"{board.system}:{compiled_packages()}:{os.environ.get('PYTHONPATH', tmp_path)}"
    start = ["env", *(f"{k}={v}" for k, v in variables.items()), sys.executable, "-m", "demac"]

    status, out, err = launcher.run(
        1, *start, "run", FIB, "n=9", "--json", "--on", f"mpi:each=[pynq:bundle={bundle}]"
    )
    assert not status and json.loads(out)["outputs"] == {"result": 34}, err
    for words in (["flash", bundle], ["run", FIB, "n=10", "--on", "pynq"]):
        out = subprocess.check_output([*start, *words, "--json"], cwd=tmp_path, timeout=120)
        assert json.loads(out)["build_id"] == BUILD_ID
    assert json.loads(out)["outputs"] == {"result": 55} and len(json.loads(out)["stats"]["cores"]) == 4


@pytest.mark.slow
def test_the_whole_suite_passes_on_a_remote_board(bundle):
    with demac.connect(f"{TARGET},bundle=[{bundle}]") as machine:
        for case in CASES:
            check(machine, case)
