"""Nodes that are started over ssh, against a real sshd on loopback, with the agent on Python 3.10."""

import json
import os
import signal
import subprocess
import zipfile

import pytest

from demac_cluster.launch import archive
from tests.cluster import sshd
from tests.cluster.standing import (
    GATED,
    LEAVES,
    children,
    cluster_in,
    finish,
    is_alive,
    kill,
    listening,
    node,
    shares,
)
from tests.patience import eventually


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with sshd.serving(tmp_path_factory.mktemp("remote")) as serving:
        yield serving


@pytest.fixture
def cluster(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{remote.programs}")  # if this computer has no ssh
    with cluster_in(tmp_path, monkeypatch) as made:
        yield made


@pytest.fixture
def board(remote):
    return lambda name, **keys: node(name, **{"host": "board", "ssh_config": str(remote.config), **keys})


def test_a_remote_node_on_python_3_10_works_with_a_local_one(cluster, remote, board):
    pids = cluster.up(node("here"), board("there"))
    with cluster.running(*GATED) as run:
        eventually((remote.home / f"worked.{pids['there']}").exists)
        processes = [*pids.values(), *children(pids["there"])]
        for folder in (cluster.folder, remote.home):
            (folder / "gate").touch()
        result = json.loads(finish(run))
    assert result["outputs"] == {"leaves": LEAVES} and shares(result)["there"] > 0
    assert listening(pids["there"]) == ["0100007F"]

    (log,) = cluster.do("logs", "there")["logs"]
    assert "Python 3.10." in log["text"] and log["path"].startswith(str(remote.home))
    (agent,) = (remote.home / ".cache/demac/agents").iterdir()
    assert agent.read_bytes() == archive.build()
    secret = json.loads(cluster.state.read_text())["keys"]["node_secret"].encode()
    assert not [path for path in remote.home.rglob("*") if path.is_file() and secret in path.read_bytes()]

    cluster.file.unlink()
    assert cluster.do("down")["stopped"] == ["here", "there"]
    assert not any(map(is_alive, processes))


@pytest.mark.slow
def test_dead_and_frozen_remote_nodes_are_seen_and_cleared_away(cluster, board):
    pids = cluster.up(board("dead"), board("frozen"))
    kill(pids["dead"])
    os.kill(pids["frozen"], signal.SIGSTOP)
    assert cluster.states() == {"dead": "down", "frozen": "not answering"}
    assert cluster.do("down")["stopped"] == ["dead", "frozen"]
    assert not is_alive(pids["frozen"])


def test_down_keeps_the_record_of_a_node_that_it_cannot_reach(cluster, board):
    pids = cluster.up(board("answers"), board("a"), board("b"))
    kill(pids["a"])
    kill(pids["b"])
    cluster.write(*(board(name, ssh_options=["PubkeyAuthentication=no"]) for name in pids))
    result = cluster.do("down", status=1)
    assert result["stopped"] == ["answers"]
    assert f"`a` on board may still run, as process {pids['a']}" in result["error"]["message"]
    assert cluster.do("down", "a", "--forget")["forgotten"] == ["a"]
    cluster.write(board("b"))
    assert cluster.do("down")["stopped"] == ["b"]


def test_odd_names_and_a_talkative_login_reach_no_shell_and_a_damaged_agent_is_replaced(
    cluster, remote, board
):
    name = "x'; touch ran; '$(touch ran) é"
    remote.script(name, 'printf "Welcome, with no end of line"; exec python3 "$@"')
    login = {"host": "board@127.0.0.1", "ssh_port": remote.port, "ssh_identity": str(remote.key)}
    for _ in range(2):
        assert is_alive(cluster.up(board(name, python=f"~/{name}", **login))[name])
        cluster.do("down")
        for agent in (remote.home / ".cache/demac/agents").iterdir():
            agent.write_bytes(b"damaged")
    assert not (remote.home / "ran").exists()


def test_each_failure_to_start_is_explained_and_spares_the_other_nodes(cluster, remote, board):
    old = "import sys; sys.version_info = (3, 8); exec(sys.argv[2])"
    troubles = {
        "lacks pyzmq": {"python": str(remote.bare_python)},
        "lacks NumPy and pyzmq": {
            "python": str(remote.script("empty", f'exec "{remote.bare_python}" -S "$@"'))
        },
        "needs 3.10 or later": {"python": str(remote.script("old", f'exec python3 -c "{old}" "$@"'))},
        "names the Python to use": {"python": "python0"},
        "needs all of demac": {"machine": "sim"},
        "Host key verification failed": {"ssh_options": ["UserKnownHostsFile=/dev/null"]},
        "Permission denied": {"host": "stranger@board"},
        "could not reach it": {"bind": "127.0.0.2", "address": "127.0.0.1"},
    }
    cluster.write(*(board(f"n{k}", **keys) for k, keys in enumerate(troubles.values())), board("fine"))
    result = cluster.do("up", status=1)
    for (k, expected), line in zip(enumerate(troubles), result["error"]["message"].splitlines(), strict=True):
        assert f"`n{k}`" in line and expected in line
    assert [each["name"] for each in result["nodes"] if each["state"] == "up"] == ["fine"]


def test_a_hostfile_starts_nodes_here_and_over_ssh(cluster, remote, monkeypatch):
    # ssh finds its configuration through the account and not $HOME, so a wrapper stands in for ~/.ssh/config.
    wrapper = remote.script("client/ssh", f'exec "{remote.programs}/ssh" -F "{remote.config}" "$@"')
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    cluster.file = cluster.folder / "hosts"
    cluster.file.write_text("localhost:1\nboard\nboard\n")
    found = [(each["host"], each["state"], each["machines"]) for each in cluster.do("up")["nodes"]]
    assert found == [(None, "up", ["cpu:workers=1"]), ("board", "up", ["cpu:workers=2"])]


def test_every_module_of_the_agent_imports_on_python_3_10_with_numpy_1(remote, tmp_path):
    path = tmp_path / "agent.pyz"
    path.write_bytes(archive.build())
    with zipfile.ZipFile(path) as files:
        modules = [name[:-3].replace("/", ".").removesuffix(".__init__") for name in files.namelist()]
    code = f"import sys; sys.path.insert(0, {str(path)!r}); import numpy, {', '.join(modules)}; "
    code += "print(sys.version, numpy.__version__, sep='|')"
    shown = subprocess.check_output([remote.home / "bin/python3", "-c", code], text=True, cwd=tmp_path)
    assert shown.startswith("3.10.") and "|1." in shown and "demac_host.fpga.driver" in modules
