"""What the head remembers of a standing cluster: its keys, and the nodes that it has started."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from demac_runtime.errors import ToolError
from demac_runtime.interrupts import POLL_SECONDS

from ..communicators.zeromq import Keys
from . import errand
from .description import Node

VERSION = 1
_LOCK_SECONDS = 1800.0
_KEY = re.compile(r"[0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#-]{40}")
_ENDPOINT = re.compile(r"tcp://([0-9.]+|\[[0-9a-f:.]+\]):[0-9]{1,5}")

Step = Callable[[str], AbstractContextManager[object]]
"""Tells the user what the work inside is."""


@dataclass(frozen=True)
class Record:
    """A node as it was started, so that it can be stopped whatever becomes of the file."""

    node: Node
    endpoint: str
    pid: int
    stamp: str
    log: str

    @property
    def has_ended_here(self) -> bool:
        """Whether it was on this computer, and its process is no more."""
        return not self.node.host and errand.stamp_of(self.pid) != self.stamp


@dataclass(frozen=True)
class State:
    keys: Keys
    records: Mapping[str, Record] = field(default_factory=dict)


class Store:
    """The folder of one cluster's file. Only a holder of its lock writes to it."""

    def __init__(self, file: Path) -> None:
        self.file, self.resolved = file, Path(os.path.realpath(file))
        self.folder = errand.data_folder() / hashlib.sha256(bytes(self.resolved)).hexdigest()[:16]
        self.path = self.folder / "state.json"

    def command(self, verb: str, *names: str) -> str:
        """A command for this cluster, as a message gives it."""
        return f"`{shlex.join(['demac', 'cluster', verb, str(self.file), *names])}`"

    def log_of(self, name: str) -> str:
        """Where a node's log is, within the data folder of the node's computer."""
        stem = re.sub(r"[^A-Za-z0-9_.-]", lambda match: "%" + match[0].encode().hex(), name)
        return f"{self.folder.name}/{stem}.log"

    def load(self) -> State | None:
        """None if the cluster is not up."""
        try:
            document = json.loads(self.path.read_bytes())
            if document["version"] > VERSION:
                raise ToolError(
                    f"a newer demac started the cluster of {self.file}: {self.path} has version "
                    f"{document['version']}, and this demac reads {VERSION}. Use that demac, or upgrade"
                )
            if not all(_KEY.fullmatch(key) for key in document["keys"].values()):
                raise ValueError
            records = [_record(**each) for each in document["nodes"]]
            return State(Keys(**document["keys"]), {record.node.name: record for record in records})
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise ToolError(f"cannot read {self.path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise ToolError(
                f"the state of the cluster of {self.file} is damaged. End any nodes that still run "
                f"({self.command('logs')} shows their processes), then delete {self.path}"
            ) from None

    def save(self, state: State) -> None:
        """The keys go when the last node does."""
        nodes = [asdict(record) for record in state.records.values()]
        document = {
            "version": VERSION,
            "file": str(self.resolved),
            "keys": asdict(state.keys),
            "nodes": nodes,
        }
        draft = self.path.with_suffix(".draft")
        with self._writing():
            if not nodes:
                return self.path.unlink(missing_ok=True)
            try:
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                    json.dump(document, file, indent=1)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def locked(self, step: Step) -> Iterator[None]:
        """Waits for any other `up` or `down` of this cluster."""
        with self._writing():
            lock = os.open(errand.private(self.folder) / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            until = time.monotonic() + _LOCK_SECONDS
            with self._writing(), step(f"Waiting for another `demac cluster` on {self.file}"):
                while not _take(lock):
                    if time.monotonic() > until:
                        raise ToolError(f"another `demac cluster` is still at work on {self.file}")
                    time.sleep(POLL_SECONDS)
            yield
        finally:
            os.close(lock)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToolError(
                f"cannot write to {self.folder}: {error.strerror}. XDG_DATA_HOME moves it"
            ) from None


def _take(lock: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _record(node: dict[str, Any], **others: Any) -> Record:
    described = replace(Node(**node), machines=tuple(node["machines"]), ssh=tuple(node["ssh"]))
    record = Record(described, **others)
    texts = (
        described.name,
        described.host,
        described.python,
        *described.machines,
        *described.ssh,
        record.log,
    )
    is_sound = type(record.pid) is int and record.pid > 0 and _ENDPOINT.fullmatch(record.endpoint)
    if not (is_sound and all(isinstance(text, str) for text in (*texts, record.stamp))):
        raise ValueError
    return record
