"""`demac cluster up`, `status`, `logs` and `down`, with nodes on this computer."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import demac
from demac_cluster.head.contacts import Listed
from demac_cluster.launch import census, errand, keeper
from demac_cluster.launch.courier import Courier
from demac_cluster.launch.description import Node
from demac_cluster.launch.standing import StandingFleet
from demac_cluster.launch.state import Store
from demac_toolchain.progress import step
from tests.cluster.standing import (
    FIB,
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


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with cluster_in(tmp_path, monkeypatch) as made:
        yield made


def has_worked(cluster, pid):
    return eventually((cluster.folder / f"worked.{pid}").exists)


def test_a_cluster_is_private_and_leaves_no_process_or_key_behind(cluster):
    pids = cluster.up({"name": "a"}, {"name": "it's ../b"})
    assert cluster.run(FIB, "n=20")["outputs"] == {"result": 6765}

    folder, keys = cluster.state.parent, json.loads(cluster.state.read_text())["keys"].values()
    assert folder.stat().st_mode & 0o777 == 0o700
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600] * 4
    assert [listening(pid) for pid in pids.values()] == [["0100007F"]] * 2
    logs, status = cluster.text("logs"), cluster.do("status")
    visible = [
        Path(f"/proc/{pid}/{name}").read_text() for pid in pids.values() for name in ("cmdline", "environ")
    ]
    assert not [key for key in keys for text in (logs, str(status), *visible) if key in text]
    assert "it's ../b is up at 127.0.0.1" in logs
    half = max(1, len(os.sched_getaffinity(0)) // 2)
    assert [each["machines"] for each in status["nodes"]] == [[f"cpu:workers={half}"]] * 2

    processes = [*pids.values(), *(child for pid in pids.values() for child in children(pid))]
    cluster.file.unlink()
    assert cluster.do("down")["stopped"] == list(pids)
    assert not any(map(is_alive, processes))
    assert (folder / "a.log").read_text().endswith("stopped\n") and not (folder / "state.json").exists()
    assert cluster.text("down") == "Stopped no nodes.\n"


def test_a_cluster_that_is_not_up_names_the_command(cluster):
    cluster.write(node("a"))
    assert f"demac cluster up '{cluster.file}'" in cluster.run(FIB, "n=5", status=2)["error"]["message"]
    assert cluster.states() == {"a": "down"}
    cluster.file = cluster.folder / "my clutser.toml"
    assert "Did you mean `my cluster.toml`?" in cluster.error("down", status=2)


@pytest.mark.slow
def test_status_tells_dead_from_frozen_and_up_restarts_both(cluster):
    before = cluster.up(node("well"), node("dead"), node("frozen"))
    kill(before["dead"])
    os.kill(before["frozen"], signal.SIGSTOP)
    assert cluster.states() == {"well": "up", "dead": "down", "frozen": "not answering"}

    after = cluster.up()
    assert [name for name in before if before[name] == after[name]] == ["well"]
    assert all(map(is_alive, after.values())) and not is_alive(before["frozen"])


def test_watch_shows_a_node_die(cluster):
    pid = cluster.up(node("a"))["a"]
    with cluster.started("cluster", "status", cluster.file, "--watch") as watch:
        rows = (line.split() for line in watch.stdout if line.startswith("a "))
        assert next(rows)[:5] == ["a", "up", "(here)", "cpu:workers=1", str(pid)]
        kill(pid)
        eventually(lambda: next(rows)[1] == "down")
        watch.terminate()
        finish(watch, 128 + signal.SIGTERM)
    with pytest.raises(demac.Error, match="is not up"):
        demac.connect(cluster.target)


def test_a_node_added_to_the_file_joins_a_run(cluster):
    first = cluster.up(node("first"))["first"]
    with cluster.running(*GATED) as run:
        has_worked(cluster, first)
        has_worked(cluster, cluster.up(node("first"), node("late"))["late"])
        (cluster.folder / "gate").touch()
        result = json.loads(finish(run))
    assert result["outputs"] == {"leaves": LEAVES}
    assert shares(result)["late"] > 0 and result["stats"]["tps"] == 2 * LEAVES - 1


def test_two_heads_share_the_nodes_and_one_that_is_killed_harms_nobody(cluster):
    pids = cluster.up(node("a"), node("b"))

    def jobs():
        return [each.about and each.about.jobs for each in census.take(Store(cluster.file)).nodes]

    with cluster.running(*GATED) as one, cluster.running(*GATED) as other:
        with cluster.running(*GATED) as victim:
            eventually(lambda: jobs() == [3, 3])
            victim.kill()
        eventually(lambda: jobs() == [2, 2])
        (cluster.folder / "gate").touch()
        assert [json.loads(finish(run))["outputs"] for run in (one, other)] == [{"leaves": LEAVES}] * 2
    assert cluster.run(FIB, "n=20")["outputs"] == {"result": 6765}
    assert cluster.up() == pids


def test_two_ups_at_once_start_each_node_once(cluster):
    cluster.write(node("a"), node("b"))
    words = ("cluster", "up", cluster.file, "--json")
    with cluster.started(*words) as one, cluster.started(*words) as other:
        assert sorted(json.loads(finish(each))["started"] for each in (one, other)) == [[], ["a", "b"]]


def test_up_says_how_running_nodes_differ_from_the_file_and_leaves_them(cluster, monkeypatch):
    pids = cluster.up(node("a"), node("b"))
    cluster.write(node("a", machine="cpu:workers=2"))
    result = cluster.do("up")
    assert {each["name"]: each["pid"] for each in result["nodes"]} == pids
    assert "`a` has `cpu:workers=1`, and the file says `cpu:workers=2`" in result["notes"][0]
    assert "`b` has left the file" in result["notes"][1]
    monkeypatch.setattr(census, "__version__", "99.0")
    assert "and this is 99.0" in census.take(Store(cluster.file)).notes[0]

    assert cluster.do("down", "b")["stopped"] == ["b"]
    assert is_alive(pids["a"]) and not is_alive(pids["b"])


def test_a_node_that_cannot_start_leaves_the_others_usable(cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cluster.write(node("clash", port=taken.getsockname()[1]), node("fine"), node("odd", python="./none"))
        message = cluster.error("up")
    assert "`clash` cannot start: cannot listen" in message and "`odd` cannot start: cannot run" in message
    fleet = StandingFleet(cluster.file)
    assert fleet.nodes()[0] == Listed("clash", "")
    assert shares(cluster.run(FIB, "n=10"))["fine"] == 177


def test_down_spares_a_process_that_has_a_dead_nodes_number(cluster):
    kill(cluster.up(node("a"))["a"])
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        state = json.loads(cluster.state.read_text())
        state["nodes"][0]["pid"] = stranger.pid
        cluster.state.write_text(json.dumps(state))
        assert cluster.do("down")["stopped"] == ["a"]
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_a_damaged_or_newer_state_is_explained_and_does_not_disturb_a_run(cluster):
    cluster.up(node("a"))
    fleet, good = StandingFleet(cluster.file), cluster.state.read_text()
    listed, state = fleet.nodes(), json.loads(good)
    changes = [{"keys": {}}, {"nodes": [state["nodes"][0] | {"pid": -1}]}, {"version": "1"}]
    try:
        for text in ("", good[:99], "[]", *(json.dumps(state | change) for change in changes)):
            cluster.state.write_text(text)
            assert fleet.nodes() == listed
            with pytest.raises(demac.Error, match="is damaged"):
                StandingFleet(cluster.file)
        cluster.state.write_text(json.dumps(state | {"version": 2}))
        assert "a newer demac" in cluster.error("up")
    finally:
        cluster.state.write_text(good)


def test_a_connection_from_before_down_says_to_connect_again(cluster):
    cluster.up(node("a"))
    with demac.connect(cluster.target) as machine:
        keeper.down(Store(cluster.file), (), step)
        with pytest.raises(demac.Error, match="connect again"):
            machine.run(demac.load(FIB), n=5)


def test_a_head_that_dies_during_up_leaves_no_unrecorded_node(cluster):
    python = cluster.folder / "slow"
    python.write_text(f'#!/bin/sh\necho $$ > "{cluster.folder}/pid"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    cluster.write(node("a", python=str(python)))
    with cluster.started("cluster", "up", cluster.file) as up:
        errand_pid = int(eventually(lambda: "".join(path.read_text() for path in cluster.folder.glob("pid"))))
        started = eventually(lambda: children(errand_pid) or [errand_pid] * (not is_alive(errand_pid)))
        up.kill()
    eventually(lambda: not is_alive(errand_pid))
    assert any(cluster.folder.rglob("state.json")) or not any(map(is_alive, started))


def test_a_computer_that_never_answers_is_given_up(tmp_path):
    python = tmp_path / "stuck"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "import signal; signal.pause()"\n')
    python.chmod(0o755)
    before = children(os.getpid())
    with pytest.raises(demac.Error, match="no answer"):
        Courier().ask(Node("a", python=str(python)), 0.1, errand="read", padding="x" * 500_000)
    assert set(children(os.getpid())) <= set(before)


def test_a_stamp_belongs_to_one_process():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        assert errand.stamp_of(process.pid) not in ("", errand.stamp_of(os.getpid()))
        process.kill()
        eventually(lambda: errand.stamp_of(process.pid) == "")  # though it has not been waited for
