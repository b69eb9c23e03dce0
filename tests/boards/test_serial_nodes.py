"""A ULX3S as a node of a standing cluster, on this computer and on another."""

import os
from pathlib import Path

import pytest
import serial

from tests.boards.test_flash import Loader
from tests.boards.ulx3s.board import Board
from tests.boards.ulx3s.bundle import bundle_in
from tests.cluster import sshd
from tests.cluster.standing import FIB, cluster_in, node


@pytest.fixture(scope="module")
def board():
    with Board() as made:
        yield made


@pytest.fixture
def loader(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Loader(tmp_path)


def test_up_flashes_a_board_on_this_computer_once(board, loader, tmp_path, monkeypatch):
    bundle = bundle_in(tmp_path / "ulx3s")
    with cluster_in(tmp_path, monkeypatch) as cluster:
        for _ in range(2):
            cluster.up(node("a", machine=f"{board.target},bundle=ulx3s"))
        assert [call[-1] for call in loader.calls()] == ["--detect", str(bundle / "machine.bit")]
        assert cluster.run(FIB, "n=8")["outputs"] == {"result": 21}


@pytest.mark.slow
def test_a_board_on_another_computer_needs_pyserial_and_must_hold_its_bundle(
    board, loader, tmp_path, monkeypatch
):
    bundle_in(tmp_path / "held"), bundle_in(tmp_path / "other", build_id="0000beef")
    with sshd.serving(tmp_path) as remote, cluster_in(tmp_path, monkeypatch) as cluster:
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{remote.programs}")
        login = {"host": "board", "ssh_config": str(remote.config)}
        cluster.write(node("a", machine=board.target, **login))
        assert "lacks pyserial" in cluster.error("up")

        (tmp_path / "packages").mkdir()
        (tmp_path / "packages/serial").symlink_to(Path(serial.__file__).parent)
        path = f"{sshd.python_of(10)[1]}:{tmp_path}/packages"
        remote.script("bin/python3", f'PYTHONPATH="{path}" exec "{remote.bare_python}" "$@"')
        cluster.write(node("a", machine=f"{board.target},bundle=other", **login))
        assert "is build 0000beef. Run `demac flash` on that computer" in cluster.error("up")

        cluster.up(node("a", machine=f"{board.target},bundle=held", **login))
        assert cluster.run(FIB, "n=8")["outputs"] == {"result": 21} and not loader.calls()
