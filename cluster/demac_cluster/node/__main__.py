"""Runs a node over ZeroMQ.

It reads its `Settings` as a line of JSON from standard input, where no other user can see the keys. It
answers with a line that has its `port` and `pid`, or an `error` and its `kind`.
"""

from __future__ import annotations

import gc
import json
import logging
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

from demac_host.machine import Machine
from demac_runtime import __version__
from demac_runtime.errors import Error, TargetError
from demac_runtime.targets import CpuTarget, PynqTarget, SerialTarget, Target, physical_memory, shared_target

from ..launch.settings import Settings
from .agent import Agent

_log = logging.getLogger("demac")


def _open_target(settings: Settings, target: Target) -> Machine:
    if isinstance(target, CpuTarget) and not target.emulate:
        from demac_host.cpu import CpuMachine

        return CpuMachine(target)
    if isinstance(target, PynqTarget):
        from demac_host.pynq import design, machine

        sent = design.Design.unpack(settings.design) if settings.design else None
        return machine.open_board(target, sent, settings.host)
    if isinstance(target, SerialTarget):
        from demac_host.serial.machine import open_board

        return open_board(target)
    module, _, function = settings.opener.partition(":")
    try:
        return getattr(import_module(module), function)(target)
    except ImportError:
        raise TargetError(f"`{target}` needs all of demac, and {sys.executable} does not have it") from None


def _answer(starter: int, **values: object) -> None:
    with suppress(BrokenPipeError):  # whoever started the node has been interrupted
        os.write(starter, json.dumps(values).encode() + b"\n")
    os.close(starter)


def main() -> None:
    if not (line := sys.stdin.readline()):
        sys.exit(1)
    settings = Settings(**json.loads(line))
    starter = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a board's libraries print is no answer
    if settings.is_standing or settings.host:
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        from ..communicators.zeromq import Keys, ZeroMq

        communicator = ZeroMq(Keys(**settings.keys))
        port = communicator.listen(settings.bind, settings.port)
        cache = physical_memory() // 4 // settings.neighbours
        machines = [shared_target(text, settings.sharers) for text in settings.machines]
        agent = Agent(settings.name, machines, lambda target: _open_target(settings, target), cache)
    except (Error, OSError, ImportError) as error:
        if settings.is_standing:
            _log.error("cannot start: %s", error)
        _answer(starter, error=str(error), kind=error.kind if isinstance(error, Error) else "tool")
        sys.exit(1)

    stop = sys.stdin.fileno()  # a node that the head has started for itself ends with it
    if settings.is_standing:
        stop, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled)
        signal.signal(signal.SIGTERM, lambda *_: None)
    _log.info("%s is up at %s, port %d, with %s", settings.name, settings.bind, port, " and ".join(machines))
    _log.info("process %d, demac %s, Python %s", os.getpid(), __version__, sys.version.split()[0])
    gc.freeze()  # a collection that went through every module would hold up its peers
    _answer(starter, port=port, pid=os.getpid())
    try:
        agent.serve(communicator, stop)
    except Error as error:  # a board has gone from under it
        _log.error("stopped, because %s", error)
        sys.exit(1)
    finally:
        communicator.close()
    _log.info("stopped")


if __name__ == "__main__":
    main()
