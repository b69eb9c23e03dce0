"""Ctrl-C at the worst moments, and twice over, stops the work and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

import pytest

import demac
from demac_compiler import libclang
from demac_host.cpu.child import Child
from tests.patience import PATIENCE, eventually

FIB = Path(__file__).parents[2] / "examples" / "fib.c"

# The command, with a library that starts a process and abandons it, and a second signal during the clean-up.
ABANDONING = """
import signal, subprocess, sys
from demac import cli
from demac_compiler import build

def abandon(*_):
    child = subprocess.Popen(["sleep", "100"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    print(child.pid)
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.raise_signal(signal.SIGINT)
        print("cleaned up")

build.build = abandon
cli.main()
"""


@pytest.fixture
def endless():
    """A machine, an entry that never ends for n=90, and the list of processes that run it."""
    fib, children, start = demac.load(FIB).fib, [], subprocess.Popen.__init__

    def record(self, *arguments, **options):
        start(self, *arguments, **options)
        children.append(self)

    with demac.connect("cpu:workers=1") as machine, pytest.MonkeyPatch.context() as patch:
        fib.image(machine.description.architecture)
        patch.setattr(subprocess.Popen, "__init__", record)
        yield machine, fib, children


def interrupt_after(monkeypatch, owner, name, action):
    """Has `action` follow each call of a method."""
    method = getattr(owner, name)

    def interrupted(*arguments):
        result = method(*arguments)
        action()
        return result

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize(("call", "starter"), [("run", Child), ("submit", threading.Thread)])
def test_a_run_that_is_only_just_starting_is_stopped(endless, ctrl_c, monkeypatch, call, starter):
    machine, fib, children = endless
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, starter, "start", lambda: eventually(lambda: children) and ctrl_c())
        getattr(machine, call)(fib, n=90)

    assert eventually(lambda: children[0].returncode) == -signal.SIGKILL
    assert machine.run(fib, n=10).outputs == {"result": 55}


def test_a_cancel_that_is_broken_into_still_stops_the_run(endless, ctrl_c, monkeypatch, capfd):
    machine, _, children = endless
    spinner = demac.load(Path(__file__).parents[1] / "host" / "cpu_programs" / "process.c").endless
    future = machine.submit(spinner)
    eventually(lambda: capfd.readouterr().err)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Future, "_invoke_callbacks", lambda _: ctrl_c())
        future.cancel()

    assert eventually(lambda: children[-1].returncode) == -signal.SIGKILL


def test_closing_goes_on_to_its_end(endless, ctrl_c, monkeypatch):
    machine, fib, children = endless
    futures = [machine.submit(fib, n=90) for _ in range(3)]
    eventually(lambda: len(children) == 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, Future, "cancel", ctrl_c)
        machine.close()

    assert all(future.cancelled() for future in futures)
    assert [child.returncode for child in children] == [-signal.SIGKILL] * 3


def test_libclang_does_not_swallow_it(ctrl_c, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    collect = libclang._collect
    monkeypatch.setattr(libclang, "_collect", type(collect)(lambda *found: ctrl_c() or collect(*found)))
    with pytest.raises(KeyboardInterrupt):
        demac.load(FIB)

    assert not list(tmp_path.rglob("image.json"))


def test_the_command_finishes_cleaning_up_and_ends_what_a_library_started():
    command = [sys.executable, "-c", ABANDONING, "run", FIB, "n=1"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    child, *rest = result.stdout.splitlines()

    assert (result.returncode, result.stderr) == (128 + signal.SIGTERM, "demac: interrupted\n")
    assert rest == ["cleaned up"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(child), 0)
