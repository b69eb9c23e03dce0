"""A standing cluster as a user has it: a file, and the `demac` command."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from demac.cli import app
from tests.patience import PATIENCE, eventually

FIB = Path(__file__).parents[2] / "examples/fib.c"
GATED, LEAVES = (Path(__file__).parent / "sources/gated.c", "depth=14"), 1 << 14


def node(name, **keys):
    return {"name": name, "machine": "cpu:workers=1", **keys}


class Cluster:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "my cluster.toml"
        self.target = f"cluster:file=[{self.file}]"

    def write(self, *nodes):
        tables = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in each.items()) for each in nodes)
        self.file.write_text("".join(f"[[node]]\n{table}" for table in tables))

    @property
    def state(self):
        (path,) = (self.folder / "data").rglob("state.json")
        return path

    @contextmanager
    def started(self, *words):
        command = [sys.executable, "-m", "demac", *map(str, words)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def text(self, verb, *words, status=0):
        with self.started("cluster", verb, self.file, *words) as process:
            return finish(process, status)

    def do(self, verb, *words, status=0):
        """A command that is to succeed runs in this process, which saves starting a Python for each."""
        if status:
            return json.loads(self.text(verb, *words, "--json", status=status))
        with redirect_stdout(StringIO()) as out:
            assert not app(["cluster", verb, str(self.file), *words, "--json"], standalone_mode=False)
        return json.loads(out.getvalue())

    def error(self, verb, *words, status=1):
        return self.do(verb, *words, status=status)["error"]["message"]

    def up(self, *nodes):
        """The nodes' processes, by name."""
        if nodes:
            self.write(*nodes)
        return {each["name"]: each["pid"] for each in self.do("up")["nodes"]}

    def states(self):
        return {each["name"]: each["state"] for each in self.do("status")["nodes"]}

    def running(self, *words):
        return self.started("run", *words, "--on", self.target, "--json")

    def run(self, *words, status=0):
        with self.running(*words) as process:
            return json.loads(finish(process, status))


@contextmanager
def cluster_in(folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    cluster = Cluster(folder)
    try:
        yield cluster
    finally:
        if any(folder.rglob("state.json")):
            cluster.do("down")


def finish(process, status=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == status and "Traceback" not in err, err
    return out


def is_alive(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def children(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            found += [int(path.parent.name)] * (f"\nPPid:\t{pid}\n" in path.read_text(errors="replace"))
    return found


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_alive(pid) and len(list(Path(f"/proc/{pid}").glob("task/*"))) <= 1)


def listening(pid):
    """The addresses at which a process listens, as the kernel lists them: loopback is `0100007F`."""
    sockets = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            sockets.add(str(path.readlink()))
    rows = [
        line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()
    ]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def shares(result):
    return {each["name"]: each["tps"] for each in result["stats"]["nodes"]}
