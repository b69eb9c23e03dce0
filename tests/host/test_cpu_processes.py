"""The child processes of the CPU machine: when they are reused, and that they never outlive it."""

import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import wait
from pathlib import Path

import pytest

from demac_host.cpu import CpuMachine
from demac_host.machine import MAX_RUNS
from demac_runtime.errors import RunError
from demac_runtime.targets import CpuTarget
from tests.host.cpu_programs import image, machine, run
from tests.patience import PATIENCE, eventually

HOST = """
import os, sys, time
from demac_host.cpu import CpuMachine
from demac_runtime.image import Image
from demac_runtime.targets import CpuTarget

cpu = CpuMachine(CpuTarget(workers=1))
future = cpu.submit(Image.from_json(sys.stdin.readline()), "endless", {})
sys.stdin.readline()
if sys.argv[1] == "fork" and os.fork() == 0:
    print("forked", file=sys.stderr, flush=True)
    sys.stdin.readline()
    os._exit(0)
if sys.argv[1] == "fork":
    time.sleep(600)
"""


def status(pid):
    """The fields of a process's status that follow its name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_gone(pid):
    try:
        return status(pid)[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def pid_of_next_run(cpu):
    return run(cpu, "process", "identify").outputs["pid"]


def test_a_process_is_reused_and_each_run_starts_afresh():
    with machine(3) as cpu:
        first, second = (run(cpu, "process", "identify") for _ in range(2))
        assert first.outputs == second.outputs
        assert (second.outputs["cores"], second.printed, second.stats.tps) == (3, "node 0 of 1\n", 1)
        assert [run(cpu, "process", "count_runs").outputs["count"] for _ in range(3)] == [1, 1, 1]


def test_all_that_is_printed_comes_back():
    with machine() as cpu:
        assert run(cpu, "process", "print_lines", n=300_000).printed.split() == list(map(str, range(300_000)))


def test_a_run_goes_on_after_done_while_a_codelet_runs():
    with machine() as cpu:
        result = run(cpu, "process", "after_done")
    assert result.outputs == {"value": 1}
    assert result.stats.seconds >= 0.02


def test_a_process_outlives_the_thread_that_started_it():
    with machine() as cpu:
        pid = pid_of_next_run(cpu)
        assert run(cpu, "process", "nap", milliseconds=100).printed == "0"
        assert pid_of_next_run(cpu) == pid


def test_an_idle_process_uses_no_processor_time():
    with machine(4) as cpu:
        pid = pid_of_next_run(cpu)

        def rests():
            before = status(pid)[11:13]
            time.sleep(0.2)
            states = {status(task.name)[0] for task in Path(f"/proc/{pid}/task").iterdir()}
            return (states, status(pid)[11:13]) == ({"S"}, before)

        assert eventually(rests)


def test_a_pooled_process_that_was_killed_is_replaced():
    with machine() as cpu:
        pid = pid_of_next_run(cpu)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: len(list(Path(f"/proc/{pid}/task").iterdir())) == 1 and is_gone(pid))
        assert pid_of_next_run(cpu) != pid


def test_a_run_whose_process_is_killed_fails(capfd):
    with machine() as cpu:
        future = cpu.submit(image("process"), "endless", {}, timeout=PATIENCE)
        os.kill(int(eventually(lambda: capfd.readouterr().err)), signal.SIGKILL)
        with pytest.raises(RunError, match="ended by signal 9"):
            future.result()


def test_cancelling_ends_the_process_and_a_short_run_passes_an_endless_one(capfd):
    with machine(1) as cpu:
        future = cpu.submit(image("process"), "endless", {})
        pid = int(eventually(lambda: capfd.readouterr().err))
        assert pid_of_next_run(cpu) != pid
        assert future.cancel()
        eventually(lambda: is_gone(pid))


def test_runs_beyond_the_limit_wait_for_a_place():
    with machine() as cpu:
        naps = [cpu.submit(image("process"), "nap", {"milliseconds": 1_000_000}) for _ in range(MAX_RUNS)]
        late = cpu.submit(image("process"), "count_runs", {})
        assert wait([late], timeout=0.2).not_done
        naps[3].cancel()
        assert late.result(PATIENCE).outputs == {"count": 1}
    assert all(nap.cancelled() for nap in naps)


def test_closing_or_dropping_a_machine_leaves_no_process_or_descriptor():
    image("process")
    gc.collect()
    descriptors = set(Path("/proc/self/fd").iterdir())
    with machine() as cpu:
        pid = pid_of_next_run(cpu)
    assert is_gone(pid)

    pid = pid_of_next_run(CpuMachine(CpuTarget(workers=1)))
    eventually(lambda: gc.collect() is not None and is_gone(pid))
    eventually(lambda: set(Path("/proc/self/fd").iterdir()) <= descriptors)


@pytest.mark.parametrize("ending", ["exit", "fork"])
def test_a_child_ends_with_its_host(ending):
    """The host either exits without closing, or is killed while a fork of it keeps the sockets open."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOST, ending], stdin=pipe, stderr=pipe, text=True) as host:
        try:
            print(image("process").to_json(), file=host.stdin, flush=True)
            pid = int(host.stderr.readline())
            assert os.getsid(pid) != os.getsid(host.pid), "it would get the terminal's Ctrl-C"
            print(file=host.stdin, flush=True)
            if ending == "fork":
                assert host.stderr.readline() == "forked\n"
                host.kill()
            assert host.wait(PATIENCE) == (0 if ending == "exit" else -signal.SIGKILL)
            eventually(lambda: is_gone(pid))
        finally:
            host.kill()
