"""Outside tools: their input, their failures and their end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from demac_runtime.errors import ToolError
from demac_toolchain import process
from tests.patience import PATIENCE, eventually

DAEMON = """
import os, threading, time
from demac_toolchain import process

command = ["sh", "-c", "echo $$ > draft; mv draft tool; exec sleep 100"]
threading.Thread(target=process.run, args=(command,), kwargs={"check": False}, daemon=True).start()
while not os.path.exists("tool"):
    time.sleep(0.002)
"""


def test_a_tool_gets_its_input_and_environment():
    assert process.run(["sh", "-c", "cat; echo $WORD"], stdin=b"a ", env={"WORD": "b"}).stdout == b"a b\n"


def test_a_failure_quotes_the_tool():
    with pytest.raises(ToolError, match="sh failed with status 3:\nwhy"):
        process.run(["sh", "-c", "echo why >&2; exit 3"])


def test_a_missing_tool_points_to_the_doctor(tmp_path):
    with pytest.raises(ToolError, match="demac doctor"):
        process.run([tmp_path / "absent"])


def test_a_slow_tool_is_stopped():
    with pytest.raises(ToolError, match="sleep did not finish"):
        process.run(["sleep", "60"], timeout=0.1)


def test_a_slow_reader_gets_all_of_a_large_input():
    assert process.run(["sh", "-c", "sleep 0.2; wc -c"], stdin=bytes(1 << 20)).stdout == b"1048576\n"


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_as_a_tool_starts_ends_it_and_its_children(ctrl_c, monkeypatch, tmp_path, twice):
    start, kill, tools, held = subprocess.Popen.__init__, os.killpg, [], tmp_path / "held"

    def interrupted_start(self, *arguments, **options):
        start(self, *arguments, **options)
        tools.append(self)
        eventually(lambda: held.exists() and held.read_text())
        ctrl_c()

    monkeypatch.setattr(subprocess.Popen, "__init__", interrupted_start)
    if twice:
        monkeypatch.setattr(os, "killpg", lambda *arguments: ctrl_c() or kill(*arguments))
    with pytest.raises(KeyboardInterrupt):
        process.run(["sh", "-c", "sleep 100 & echo $! > held; wait"], cwd=tmp_path)

    assert tools[0].returncode == -signal.SIGKILL
    assert not Path("/proc", held.read_text().strip(), "exe").exists()


def test_a_tool_of_a_daemon_thread_ends_with_the_interpreter(tmp_path):
    subprocess.run([sys.executable, "-c", DAEMON], cwd=tmp_path, check=True, timeout=PATIENCE)

    assert not Path("/proc", (tmp_path / "tool").read_text().strip()).exists()
