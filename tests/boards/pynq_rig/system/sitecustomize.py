"""Shows a Python the stand-in board's Linux: the files that a Zynq has, and a user who may not be root."""

import builtins
import errno
import io
import os
import site
import socket
from functools import partial
from multiprocessing.connection import Client

FOLDER = os.environ["BOARD_FOLDER"]
_OWN = (
    *("/sys/class/fpga_manager", "/sys/class/uio", "/sys/devices/soc0", "/lib/firmware", "/run/demac"),
    *("/proc/device-tree", "/proc/interrupts", "/proc/meminfo"),
)
_PYNQ_STATE = ("global_pl_state_.json", "_current_metadata.pkl")
_buses = {}
_open, _os_open, _kill = io.open, os.open, os.kill


def fabric(*request):
    if os.getpid() not in _buses:
        _buses[os.getpid()] = Client(f"{FOLDER}/bus")
    _buses[os.getpid()].send(request)
    return _buses[os.getpid()].recv()


class _Firmware(io.StringIO):
    """The FPGA manager loads the file whose name is written to it."""

    def write(self, name):
        with _open(f"{FOLDER}/lib/firmware/{name}", "rb") as file:
            if not fabric("load", file.read()):
                raise OSError(errno.ETIMEDOUT, os.strerror(errno.ETIMEDOUT))


def _moved(function, path, *rest, **named):
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    if function is _open and text == "/sys/class/fpga_manager/fpga0/firmware":
        return _Firmware()
    if function is _os_open and text == "/dev/uio0":
        line = socket.socket(socket.AF_UNIX)
        line.connect(f"{FOLDER}/uio")
        return line.detach()
    if text.startswith(_OWN):
        path = FOLDER + text
    elif text.endswith(_PYNQ_STATE):
        path = f"{FOLDER}/{text.rpartition('/')[2]}"
    return function(path, *rest, **named)


def _kill_as_user(pid, number):
    if os.geteuid():
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
    _kill(pid, number)


def _install():
    import pathlib

    builtins.open = io.open = partial(_moved, _open)
    for name in ("open", "stat", "mkdir", "remove"):
        setattr(os, name, partial(_moved, getattr(os, name)))
    listdir = os.listdir
    os.listdir = lambda path=".": _moved(listdir, path)
    if accessor := getattr(pathlib, "_normal_accessor", None):  # Python 3.10 has its own references
        accessor.open, accessor.stat, accessor.mkdir = io.open, os.stat, os.mkdir
    os.geteuid, os.kill = lambda: int(os.environ.get("BOARD_USER", 1000)), _kill_as_user


_install()
site.addsitedir(os.environ["BOARD_PACKAGES"])  # last, so that a Python which has all of demac keeps its own
