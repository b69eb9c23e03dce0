"""`LocalFleet`: nodes on this computer, which the head starts for itself and which end with it."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from demac_runtime.errors import Error, TargetError, ToolError

from ..communicators.zeromq import Keys
from ..head.contacts import Listed
from ..head.machine import Fleet
from .settings import Settings

COMMAND = (sys.executable, "-P", "-m", "demac_cluster.node")
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
"""NumPy would start a thread for each core, which a node has no use for."""

_START_SECONDS = 1200.0
"""A node may have to build a simulator."""

_STOP_SECONDS = 0.5


def greeting(name: str, line: bytes, complaint: str = "") -> tuple[int, int]:
    """The port and the process of a node, from the line with which it answered its settings."""
    try:
        answer = json.loads(line)
        if "error" not in answer:
            return int(answer["port"]), int(answer["pid"])
    except (ValueError, TypeError, KeyError):
        raise ToolError(f"node `{name}` did not start{': ' * bool(complaint)}{complaint}") from None
    kind: type[Error] = TargetError if answer.get("kind") == TargetError.kind else ToolError
    raise kind(f"node `{name}` cannot start: {answer['error']}")


class LocalFleet(Fleet):
    def __init__(self, count: int, each: str, keys: Keys, opener: str) -> None:
        self._settings = [
            Settings(f"node{k}", [each], asdict(keys), opener, neighbours=count) for k in range(count)
        ]
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._listed: dict[str, Listed] = {}
        self._lock = threading.Lock()
        try:
            self.revive()
        except BaseException:
            self.close()
            raise

    def nodes(self) -> Sequence[Listed]:
        return list(self._listed.values())

    def revive(self) -> None:
        with self._lock:
            dead = [
                s
                for s in self._settings
                if s.name not in self._processes or self._processes[s.name].poll() is not None
            ]
            for settings in dead:
                self._spawn(settings)
            for settings in dead:
                output = self._processes[settings.name].stdout
                assert output is not None
                with output:
                    answers = select.poll()
                    answers.register(output, select.POLLIN)
                    port, _ = greeting(
                        settings.name, output.readline() if answers.poll(1000 * _START_SECONDS) else b""
                    )
                self._listed[settings.name] = Listed(settings.name, f"tcp://{settings.bind}:{port}")

    def close(self) -> None:
        processes, self._processes, self._settings = list(self._processes.values()), {}, []
        for process in processes:
            _hang_up(process)
        until = time.monotonic() + _STOP_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, until - time.monotonic()))
            process.kill()
            process.wait()

    def _spawn(self, settings: Settings) -> None:
        if earlier := self._processes.get(settings.name):
            _hang_up(earlier)
        try:
            self._processes[settings.name] = process = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ENVIRONMENT,
                start_new_session=True,  # the terminal's Ctrl-C is for the head to act on
            )
            assert process.stdin is not None
            process.stdin.write(json.dumps(asdict(settings)).encode() + b"\n")
            process.stdin.flush()
        except OSError as error:
            raise ToolError(f"cannot start node `{settings.name}`: {error}") from None


def _hang_up(process: subprocess.Popen[bytes]) -> None:
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            if pipe:
                pipe.close()
