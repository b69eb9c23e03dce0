"""A PYNQ board, as far as demac can tell: the real pynq package, in a Python of its own, over `fabric.py`."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Client
from pathlib import Path
from select import select
from types import SimpleNamespace

import numpy as np
import pytest

from demac_cluster.launch import archive
from demac_runtime import errors
from demac_runtime.image import Architecture
from demac_sim import model
from demac_toolchain import cache
from tests.boards.pynq_rig import bundles
from tests.cluster import sshd
from tests.patience import PATIENCE

_HERE = Path(__file__).parent
_SHARED = ("setuptools>=71,<80", "cffi", "pycparser<3", "nest_asyncio", "tqdm")


@dataclass(frozen=True)
class Image:
    """What a release's SD card has. `sources` come as source alone, and `wheels` are what they import."""

    family: str
    minor: int
    sources: tuple[str, ...]
    wheels: tuple[str, ...]

    def packages(self):
        def build(folder):
            _pip(folder, "--only-binary", ":all:", "--python-version", f"3.{self.minor}", *self.wheels)
            # This is how pynq is installed on a PC: without the libraries for a board's audio and video.
            on_a_pc = {"PYNQ_REMOTE": "1", "PYTHONPATH": str(folder)}
            _pip(folder, "--no-deps", "--no-build-isolation", *self.sources, **on_a_pc)

        return cache.entry("tests", cache.key(repr(self)), build)


PYNQ_3 = Image(
    "zynq7",
    10,
    ("pynq==3.1.2", "pynqutils==0.1.2", "pynqmetadata==0.1.9"),
    ("jsonschema", "pydantic==1.9.1", "ipython==8.4.0", *_SHARED),
)
PYNQ_4 = Image(
    "zynqmp",
    12,
    ("pynq==4.0.0", "pynqutils==0.1.3", "pynqmetadata==0.2.0"),
    ("jsonschema", "pydantic>=2,<3", "ipython<10", *_SHARED),
)
IMAGES = [pytest.param(PYNQ_3, id="pynq3"), pytest.param(PYNQ_4, id="pynq4", marks=pytest.mark.slow)]

_FILES = {
    "proc/device-tree/chosen/pynq_board": "Board\0",
    "proc/device-tree/compatible": "xlnx,zynqmp-smk-k26-revA\0xlnx,zynqmp\0",
    "proc/interrupts": "48: 0 0 GIC-0 61 Level fabric\n49: 0 0 0 0 GICv2 121 Level fabric\n",
    "proc/meminfo": "MemTotal:  504000 kB\nCmaTotal:  131072 kB\nCmaFree:    98304 kB\n",
    "sys/class/fpga_manager/fpga0/firmware": "",
    "sys/class/fpga_manager/fpga0/flags": "0\n",
    "sys/class/uio/uio0/name": "fabric\n",
    "sys/devices/soc0/soc_id": "0x7\n",
    "lib/firmware/README": "",
    "run/README": "",
    "root/.profile": 'PATH="$HOME/../venv:$PATH"\n',
    "agent.pyz": "",
    "pool": "",
}


class Board:
    """`folder` is its file system. As on a PYNQ image, a login puts `venv` on PATH."""

    def __init__(self, folder, image):
        self.folder, self.image, self.packages = folder, image, image.packages()
        for name, text in _FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        os.truncate(folder / "pool", 1 << 30)
        (folder / "agent.pyz").write_bytes(archive.build())
        python, pyzmq = sshd.python_of(image.minor)
        arch = {"zynq7": "armv7l", "zynqmp": "aarch64"}[image.family]
        self.variables = {
            "BOARD_FOLDER": str(folder),
            "BOARD_ARCH": arch,
            "BOARD_PACKAGES": str(self.packages),
        }
        self.system = _HERE / "system"
        words = [f"{name}={value}" for name, value in self.variables.items()]
        words += [f"PYTHONPATH={self.system}:{pyzmq}", "PYTHONNOUSERSITE=1", str(python)]
        self.script("venv/python3", f'exec env -u PYTHONDONTWRITEBYTECODE {shlex.join(words)} "$@"')
        xclbin = shlex.quote(str(self.packages / "pynq/pl_server/default.xclbin"))
        self.script("venv/xclbinutil", f"cp {xclbin} t.xclbin")
        self.root = {"HOME": str(folder / "root"), "BOARD_USER": "0", "PATH": f"{folder}/venv:{os.defpath}"}

    def script(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def ask(self, *request):
        with Client(str(self.folder / "bus")) as bus:
            bus.send(request)
            assert bus.poll(PATIENCE)
            return bus.recv()

    def report(self):
        """What the fabric has seen since the last report, in which nothing may have done harm."""
        found = self.ask("report")
        assert not found["harm"]
        return found

    def bundle(self, folder, **changes):
        return bundles.make(folder, self.image.family, **changes)

    @contextmanager
    def console(self, **variables):
        code = (
            "import runpy, sys; sys.path.insert(0, sys.argv[1]); runpy.run_path(sys.argv[2], {}, '__main__')"
        )
        command = [self.folder / "venv/python3", "-c", code, self.folder / "agent.pyz", _HERE / "console.py"]
        with _process(command, env=self.root | variables, cwd=self.root["HOME"]) as process:
            yield Console(process)


class Console:
    """Calls the functions of `console.py`. It has `run` as a machine does."""

    def __init__(self, process):
        self.process = process

    def __call__(self, *request):
        print(json.dumps(request, default=_plain), file=self.process.stdin, flush=True)
        assert select([self.process.stdout], [], [], PATIENCE)[0], "the board's program has hung"
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise getattr(errors, answer["error"], errors.BoardError)(answer["message"])
        return answer["result"]

    def run(self, entry, arguments, timeout=None):
        ended = self("run", _image_of(entry), entry.name, arguments, timeout)
        return SimpleNamespace(**ended | {"stats": SimpleNamespace(**ended["stats"])})

    def submit(self, entry, arguments):
        self("submit", _image_of(entry), entry.name, arguments)


@contextmanager
def powered(image):
    # A socket's path must be short, so this is not among pytest's folders.
    with tempfile.TemporaryDirectory(prefix="board") as folder:
        board = Board(Path(folder), image)
        part = bundles.BOARDS[image.family][1]
        command = [sys.executable, "-P", _HERE / "fabric.py", folder, model.library(bundles.CONFIG), part]
        with _process(command) as fabric:
            assert fabric.stdout.readline()
            yield board
            board.report()


def compiled_packages():
    """Those that pynq needs, for the Python that runs the tests."""
    wanted = ("cffi", "numpy<2")
    return cache.entry("tests", cache.key(*wanted, sys.version), lambda to: _pip(to, "--no-deps", *wanted))


def _pip(folder, *words, **variables):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", folder, *words]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=500)
    assert not done.returncode, done.stderr.decode()


@contextmanager
def _process(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.stdin.close()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def _image_of(entry):
    return entry.image(Architecture.fpga(floating=True, scheduled=True), "").to_json()


def _plain(value):
    return value.tolist() if isinstance(value, np.ndarray) else str(value)
