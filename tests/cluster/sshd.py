"""Another computer, as far as demac can tell: a real sshd on loopback, with Python 3.10 and NumPy 1."""

import os
import shlex
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from demac_toolchain import cache, conda, zig
from tests.patience import eventually

_OPENSSH = ("openssh", "openssl", "krb5", "keyutils", "libedit", "ncurses", "libxcrypt", "libzlib")
_RUNTIMES = ("libgcc", "libstdcxx", "libgomp", "_openmp_mutex", "libgfortran5")
_PYTHON = (
    "python",
    "bzip2",
    "libexpat",
    "libffi",
    "liblzma",
    "libuuid",
    "libxcrypt",
    "libzlib",
    "openssl",
    "libsqlite",
)
_NUMPY = ("numpy", "libblas", "libcblas", "liblapack", "libopenblas")
_PYZMQ = ("pyzmq", "zeromq", "libsodium", "krb5", "keyutils", "openssl")
_PYZMQ_RELEASES = {10: "23.2", 12: "26"}
"""By Python's minor version. The first is that of a PYNQ 3.1 image."""


@dataclass(frozen=True)
class Remote:
    """In ssh's `config` it is the host `board`. Its `python3` is `bare_python` and pyzmq."""

    home: Path
    config: Path
    key: Path
    port: int
    programs: Path
    bare_python: Path

    def script(self, name, text):
        """Puts a shell script in the home folder."""
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def python_of(minor):
    """A Python 3 with NumPy 1, and a folder that has pyzmq for it."""
    python = conda.install(f"numpy 1.* py3{minor}*", (*_PYTHON, *_NUMPY, *_RUNTIMES))
    pyzmq = conda.install(f"pyzmq {_PYZMQ_RELEASES[minor]}.* py3{minor}*", (*_PYZMQ, *_RUNTIMES))
    return python / f"bin/python3.{minor}", pyzmq / f"lib/python3.{minor}/site-packages"


@contextmanager
def serving(folder):
    programs = conda.install("openssh>=9.8", _OPENSSH) / "bin"
    python, pyzmq = python_of(10)
    remote = Remote(folder / "home", folder / "ssh_config", folder / "key", free_port(), programs, python)
    remote.home.mkdir()
    path, program = shlex.quote(str(pyzmq)), shlex.quote(str(python))
    remote.script("bin/python3", f'PYTHONPATH={path} exec {program} "$@"')
    for key in (remote.key, folder / "host_key"):
        subprocess.run([programs / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{remote.port} {(folder / 'host_key.pub').read_text()}")
    _configure(folder, remote)

    command = [programs / "sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
    environment = {"LD_PRELOAD": str(_account_library()), "ACCOUNT_HOME": str(remote.home)}
    (folder / "sshd.log").touch()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as server:
        try:
            eventually(lambda: server.poll() is not None or "listening" in (folder / "sshd.log").read_text())
            assert server.poll() is None, (folder / "sshd.log").read_text()
            yield remote
        finally:
            server.kill()


def _configure(folder, remote):
    server = [
        f"ListenAddress 127.0.0.1:{remote.port}",
        f'HostKey "{folder}/host_key"',
        f'AuthorizedKeysFile "{remote.key}.pub"',
        f'SetEnv "PATH={remote.home}/bin:{os.defpath}"',
        "AuthenticationMethods publickey",
        "DisableForwarding yes",
        "PerSourcePenalties no",
        "PidFile none",
        "StrictModes no",
    ]
    client = [
        "Host board",
        f"Port {remote.port}",
        f'IdentityFile "{remote.key}"',
        "User board",
        "Host *",
        "HostName 127.0.0.1",
        f'UserKnownHostsFile "{folder}/known_hosts"',
        "GlobalKnownHostsFile /dev/null",
        "IdentitiesOnly yes",
        "IdentityAgent none",
    ]
    (folder / "sshd_config").write_text("\n".join(server) + "\n")
    remote.config.write_text("\n".join(client) + "\n")


def _account_library():
    source = Path(__file__).parent / "sources/account.c"

    def build(folder):
        zig.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", folder / "account.so"])

    return cache.entry("tests", cache.key(source.read_bytes(), zig.version()), build) / "account.so"
