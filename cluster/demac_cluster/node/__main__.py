"""Runs a node over ZeroMQ.

It reads its `Settings` as a line of JSON from standard input, where no other user can see the keys. It
answers with a line that has its `port` and `pid`, or an `error` and its `kind`.
"""

from __future__ import annotations

import json
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from demac_host.machine import Machine
from demac_runtime.errors import Error, TargetError
from demac_runtime.targets import CpuTarget, Target, physical_memory

from ..launch.settings import Settings
from .agent import Agent


def _open_target(settings: Settings, target: Target) -> Machine:
    if isinstance(target, CpuTarget):
        from demac_host.cpu import CpuMachine

        return CpuMachine(target)
    module, _, function = settings.opener.partition(":")
    try:
        return getattr(import_module(module), function)(target)
    except ImportError:
        raise TargetError(f"`{target}` needs all of demac, and {sys.executable} does not have it") from None


def _detach(log: str) -> None:
    """Leaves the session that started it, so that ssh can return."""
    if os.fork():
        os._exit(0)
    os.setsid()
    path = Path(log).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    if path.exists():
        path.replace(path.with_suffix(".earlier.log"))
    os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), sys.stderr.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")


def _answer(**values: object) -> None:
    print(json.dumps(values), flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def main() -> None:
    settings = Settings(**json.loads(sys.stdin.readline()))
    try:
        if settings.log:
            _detach(settings.log)
        from ..communicators.zeromq import Keys, ZeroMq

        communicator = ZeroMq(Keys(**settings.keys))
        port = communicator.listen(settings.bind, settings.port)
        cache = physical_memory() // 4 // settings.neighbours
        agent = Agent(settings.name, settings.machines, lambda target: _open_target(settings, target), cache)
    except (Error, OSError, ImportError) as error:
        _answer(error=str(error), kind=error.kind if isinstance(error, Error) else "tool")
        sys.exit(1)

    stop = sys.stdin.fileno()  # a node that the head has started for itself ends with it
    if settings.log:
        stop, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled)
        signal.signal(signal.SIGTERM, lambda *_: None)
    logging.getLogger("demac").info(
        "%s is up at %s:%d, with %s", settings.name, settings.bind, port, ", ".join(settings.machines)
    )
    _answer(port=port, pid=os.getpid())
    try:
        agent.serve(communicator, stop)
    finally:
        communicator.close()
    logging.getLogger("demac").info("stopped")


if __name__ == "__main__":
    main()
