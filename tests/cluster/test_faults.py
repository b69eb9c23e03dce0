"""Nodes that die, freeze, are cut off or join, and heads that stop."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

import demac
from tests.cluster.conftest import SOURCES
from tests.cluster.rig import ONE_WORKER, Rig, children_of, state_of
from tests.patience import PATIENCE, eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


class Meeting:
    """A run whose leaves wait until they are let go, so that a test can strike while each node has some."""

    def __init__(self, rig, moving, folder, nodes):
        self.rig, self.folder = rig, folder
        path = list(bytes(folder).ljust(200, b"\0"))
        self.future = rig.machine.submit(moving.meeting, folder={"path": path}, n=40)
        for node in range(nodes):
            self.await_node(node)

    def await_node(self, node):
        eventually((self.folder / str(self.rig.process(node).pid)).exists)

    def finish(self):
        (self.folder / "go").touch()
        run = self.future.result(PATIENCE)
        assert (run.stats.tps, run.printed) == (41, "attended\n" * 40)
        return run


@pytest.mark.parametrize("victim", [0, 2])
def test_work_of_a_node_that_dies_is_run_again_and_counted_once(moving, tmp_path, victim):
    with Rig(*[ONE_WORKER] * 3) as rig:
        meeting = Meeting(rig, moving, tmp_path, 3)
        rig.kill(victim)
        run = meeting.finish()

        assert run.stats.lost == (f"node{victim}",)
        assert victim not in run.outputs["nodes"]
        assert rig.machine.run(moving.tree, first=0, end=9, microseconds=0).stats.lost == run.stats.lost


def test_frozen_node_is_given_up_and_serves_again_once_it_thaws(moving, tmp_path):
    with Rig(*[ONE_WORKER] * 2) as rig:
        meeting = Meeting(rig, moving, tmp_path, 2)
        rig.pause(1)
        run = meeting.finish()
        rig.resume(1)

        assert (run.stats.lost, set(run.outputs["nodes"])) == (("node1",), {0})
        assert eventually(lambda: 1 in rig.machine.run(moving.flat, n=30, manner=0).outputs["nodes"])


def test_short_pause_loses_nothing(moving, tmp_path):
    with Rig(*[ONE_WORKER] * 2) as rig:
        meeting = Meeting(rig, moving, tmp_path, 2)
        rig.pause(1)
        threading.Timer(0.5, rig.resume, [1]).start()

        assert meeting.finish().stats.lost == ()


class Cable:
    """Forwards TCP on loopback to a node, until it is cut. Then it swallows everything."""

    def __init__(self, address):
        self.is_cut, self._port = False, int(address.rpartition(":")[2])
        self._sockets = [socket.create_server(("127.0.0.1", 0))]
        self.address = f"tcp://127.0.0.1:{self._sockets[0].getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self._port))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._forward, args=pair, daemon=True).start()

    def _forward(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_cut:
                    sink.sendall(data)

    def close(self):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()


def test_node_that_is_cut_off_is_given_up(moving, tmp_path):
    with Rig(*[ONE_WORKER] * 3) as rig:
        listed = rig.nodes()
        cable = Cable(listed[1].address)
        rig.nodes = lambda: [listed[0], replace(listed[1], address=cable.address), listed[2]]
        try:
            meeting = Meeting(rig, moving, tmp_path, 3)
            cable.is_cut = True

            assert meeting.finish().stats.lost == ("node1",)
        finally:
            cable.close()


def test_node_that_joins_takes_work(moving, tmp_path):
    with Rig(ONE_WORKER) as rig:
        meeting = Meeting(rig, moving, tmp_path, 1)
        rig.add()
        meeting.await_node(1)

        assert [(node.name, node.tps > 0) for node in meeting.finish().stats.nodes] == [
            ("node0", True),
            ("node1", True),
        ]


@pytest.mark.parametrize("entry", ["assassin", "plot"])
def test_procedure_that_kills_three_nodes_fails_by_name_and_they_are_started_again(moving, entry):
    words = r"procedure `assassin` .* lost nodes (`node\d`(, )?){3}\. It seems to kill"
    with demac.connect("cluster:nodes=5") as machine:
        with pytest.raises(demac.RunError, match=words):
            machine.run(moving[entry])

        eventually(lambda: machine.run(moving.flat, n=30, manner=0).stats.lost == ())


def test_losing_the_node_of_an_instance_with_a_slot_fails_by_name(placed):
    with Rig(*[ONE_WORKER] * 2) as rig:
        future = rig.machine.submit(placed.stage, signals=-1, waits=0)
        eventually(lambda: spinning(rig.process(1).pid))
        rig.kill(1)

        with pytest.raises(
            demac.RunError, match=r"node `node1` is lost, and procedure `actor` .* can run nowhere else"
        ):
            future.result(PATIENCE)
        assert rig.machine.run(placed.pins, first=0, n=4).outputs["found"].tolist() == [200] * 4


def test_many_pinned_invokes_count_once_though_their_node_is_lost():
    with Rig(*[ONE_WORKER] * 3) as rig:
        run = rig.machine.run(demac.load(SOURCES / "lasting.c").chimes, n=100)

    assert (run.stats.lost, run.stats.tps) == (("node2",), 101)
    assert sorted(map(int, run.printed.split())) == list(range(100))


def test_loss_of_what_an_instance_left_behind_is_not_blamed_on_the_program():
    with Rig(*[ONE_WORKER] * 2) as rig, pytest.raises(demac.RunError) as failure:
        rig.machine.run(demac.load(SOURCES / "lasting.c").estate)

    assert failure.match(r"without the lost node `node1`, where `testator` may have left")
    assert not isinstance(failure.value, demac.DeadlockError)


def test_timeout_names_a_node_that_could_not_say_what_it_ran(moving):
    with Rig(ONE_WORKER) as rig:
        rig.machine.run(moving.flat, n=1, manner=0)
        future = rig.machine.submit(demac.load(EXAMPLES / "fib.c").fib, n=90, timeout=1.5)
        eventually(lambda: spinning(rig.process(0).pid))
        rig.pause(0)

        with pytest.raises(demac.RunTimeoutError, match="on node `node0`, which did not answer"):
            future.result(PATIENCE)
        rig.resume(0)


def test_too_few_files_are_a_clear_error():
    command = [sys.executable, "-m", "demac", "run", EXAMPLES / "fib.c", "n=5", "--on", "cluster:nodes=2"]
    ended = subprocess.run(["sh", "-c", 'ulimit -n 40; exec "$@"', "sh", *command], capture_output=True)

    assert ended.returncode and b"at least 128 open files" in ended.stderr


def test_cluster_with_no_node_left_says_so(moving, tmp_path):
    with Rig(ONE_WORKER) as rig:
        meeting = Meeting(rig, moving, tmp_path, 1)
        rig.kill(0)

        with pytest.raises(
            demac.RunError, match="node `node0` is lost, and no node is left to run procedure `meeting`"
        ):
            meeting.future.result(PATIENCE)
        with pytest.raises(demac.RunError, match="no node of the cluster answers: `node0`"):
            rig.machine.run(moving.assassin)


def spinning(node):
    """The processes of a node's programs that have run for a good while."""

    def ticks(pid):
        with suppress(OSError):
            return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11])
        return 0

    return [child for child in children_of(node) if ticks(child) > 5]


def test_cancelling_stops_the_work_on_every_node_and_leaves_them_usable():
    fib = demac.load(EXAMPLES / "fib.c").fib
    with Rig(*[ONE_WORKER] * 2) as rig:
        future = rig.machine.submit(fib, n=90)
        workers = [
            pid for node in (0, 1) for pid in eventually(lambda node=node: spinning(rig.process(node).pid))
        ]
        future.cancel()

        eventually(lambda: all(state_of(pid) is None for pid in workers))
        assert rig.machine.run(fib, n=20).outputs["result"] == 6765


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_command_that_is_stopped_leaves_no_process(number, status):
    command = [sys.executable, "-m", "demac", "run", EXAMPLES / "fib.c", "n=90", "--on", "cluster:nodes=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as head:
        try:
            nodes = eventually(
                lambda: len(found := [n for n in children_of(head.pid) if spinning(n)]) == 2 and found
            )
            processes = nodes + [child for node in nodes for child in children_of(node)]
            os.kill(head.pid, number)
            errors = head.communicate(timeout=PATIENCE)[1]
        finally:
            head.kill()

    assert (head.returncode, b"Traceback" in errors) == (status, False)
    eventually(lambda: all(state_of(pid) is None for pid in processes))


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 3)) for seed in range(50)]
)
def test_random_kills_pauses_and_additions_change_no_answer(moving, seed):
    random, leaves = Random(seed), 600
    with Rig(*[ONE_WORKER] * 4) as rig:
        rig.machine.run(moving.tree, first=0, end=1, microseconds=0)
        future = rig.machine.submit(moving.tree, first=0, end=leaves, microseconds=8000)
        # Two at most, since a third loss of the entry's node would rightly fail the run.
        victims, timers = random.sample(range(4), 2), []
        for _ in range(random.randint(2, 4)):
            time.sleep(random.uniform(0.02, 0.3))
            action = random.choice(["kill", "kill", "pause", "add"]) if victims else "add"
            if action == "add":
                rig.add()
            elif action == "kill":
                rig.kill(victims.pop())
            else:
                rig.pause(node := victims.pop())
                timers.append(threading.Timer(random.choice([0.3, 3.2, 3.8, 60]), rig.resume, [node]))
                timers[-1].start()
        try:
            run = future.result(PATIENCE)
        finally:
            for timer in timers:
                timer.cancel()

    assert (run.outputs["sum"], run.stats.tps) == (leaves * (leaves - 1) // 2, 2 * leaves - 1)
    assert sorted(map(int, run.printed.split())) == list(range(leaves))
