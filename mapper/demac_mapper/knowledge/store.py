"""`Store`: the SQLite file, its transactions, and what happens when it cannot be used."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from demac_runtime.errors import Error

VERSION = 1
APPLICATION = int.from_bytes(b"dmKB")

_STRICT_SECONDS, _LENIENT_SECONDS = 30.0, 2.0
_CHECKED_BYTES = 1 << 20
"""A file up to this size is checked whole, in a few milliseconds. In a larger one, damage shows when read."""

_COPIED_BYTES = 256 << 20

T = TypeVar("T")
_warned: set[Path] = set()


class KnowledgeError(Error):
    """A knowledge base's file is damaged, newer than this demac, locked or unwritable."""

    kind = "knowledge"


class KnowledgeWarning(UserWarning):
    """The user's knowledge base cannot be used, so what is learnt now will not be kept."""


class Unusable(Exception):
    """Why what a file holds is no knowledge base of ours."""


_FAILURES = (sqlite3.Error, OSError, Unusable)


def user_path() -> Path | None:
    """Where the user's base is, or None if it is turned off."""
    if os.environ.get("DEMAC_KB", "").strip().lower() in ("off", "0", "no", "false"):
        return None
    return platformdirs.user_data_path("demac").absolute() / "knowledge.sqlite"


class Store:
    """With no `path` it is in memory. A `lenient` one moves there at its file's first failure."""

    def __init__(self, path: Path | None, *, lenient: bool = False) -> None:
        self.path, self._is_lenient = path, lenient
        self.problem: str | None = None
        self._lock, self._is_within, self._failures = threading.RLock(), False, 0
        try:
            self._connection = _in_memory() if path is None else self._open(path)
        except _FAILURES as error:
            self._give_up(error)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(query, values).fetchall()
            except UnicodeEncodeError:  # no such name can have been stored
                return []
            except _FAILURES as error:
                self._give_up(error)
                return self._connection.execute(query, values).fetchall()

    def transact(self, work: Callable[[], T], *, writes: bool = True) -> T:
        """All of the work or none, on one state of the file. It uses `rows` and `change`."""
        with self._lock:
            connection = self._connection
            if self._is_within:
                return work()
            try:
                try:
                    self._is_within = True
                    connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                    result = work()
                    connection.execute("COMMIT")
                    return result
                finally:
                    self._is_within = False
                    with suppress(sqlite3.Error):
                        connection.rollback()
            except _FAILURES as error:
                self._give_up(error)
            return self.transact(work, writes=writes)

    def change(self, statement: str, *values: object) -> int:
        """Only within `transact`. Gives the number of rows."""
        return self._connection.execute(statement, values).rowcount

    def read(self, work: Callable[[], T]) -> T:
        """For work on rows that were fetched before, whose text may turn out to be damaged."""
        try:
            return work()
        except Unusable as error:
            with self._lock:
                self._give_up(error)
            return work()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self, path: Path) -> sqlite3.Connection:
        if path.exists() and not path.is_file():
            raise Unusable("it is not a regular file")
        path.parent.mkdir(parents=True, exist_ok=True)
        patience = _LENIENT_SECONDS if self._is_lenient else _STRICT_SECONDS
        if path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            if self._is_lenient:
                raise PermissionError("it is read-only")
            return _read_only(path)
        size = path.stat().st_size if path.exists() else 0
        if 0 < size < 100:  # SQLite takes one byte for an empty base, and would write over it
            raise Unusable("it is damaged (it has no header)")
        connection = _connect(path, patience)
        try:
            if _is_empty(connection):
                _create(connection, patience)
            elif size <= _CHECKED_BYTES:
                _check_pages(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(f"PRAGMA mmap_size = {1 << 30}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _give_up(self, error: Exception) -> None:
        """Raises, unless there is a file to leave behind and no transaction that must hear of it first."""
        old = getattr(self, "_connection", None)
        if isinstance(error, sqlite3.ProgrammingError):
            raise KnowledgeError("the knowledge base is closed") from None
        if self._is_within:
            raise error
        problem = f"cannot use the knowledge base {self.path or 'in memory'}: {_reason(error)}"
        self._failures += 1  # the file, then its copy, and then an empty base
        if not self._is_lenient or self.path is None or self._failures > 2:
            raise KnowledgeError(problem) from None
        if old is not None:
            old.close()
        is_readable = self._failures == 1 and not isinstance(error, Unusable)
        self._connection = (_copy_of(self.path) if is_readable else None) or _in_memory()
        self.problem = self.problem or problem
        if self.path not in _warned:
            _warned.add(self.path)
            advice = "It is left as it is, and nothing is recorded. Move it away, or set DEMAC_KB=off"
            with suppress(KnowledgeWarning):  # not even `-W error` may let it stop a run
                warnings.warn(f"warning: {problem}. {advice}", KnowledgeWarning, stacklevel=1)


def _reason(error: Exception) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "another process keeps it locked"
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
        return f"it is damaged ({error})"
    return getattr(error, "strerror", None) or str(error)


def _connect(name: str | Path, patience: float = 0.1) -> sqlite3.Connection:
    connection = sqlite3.connect(name, patience, isolation_level=None, check_same_thread=False, uri=True)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _in_memory() -> sqlite3.Connection:
    connection = _connect(":memory:")
    _create(connection, 0)
    return connection


def _is_empty(connection: sqlite3.Connection) -> bool:
    """Raises unless it is empty or ours."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return True
    if application != APPLICATION:
        raise Unusable("it is another program's database")
    if version != VERSION:
        raise Unusable(f"it has version {version}, and this demac reads {VERSION}")
    return False


def _check_pages(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise Unusable("it is damaged (its pages do not add up)")


def _create(connection: sqlite3.Connection, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:  # SQLite does not wait for the lock that this needs
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("BEGIN IMMEDIATE")
    if _is_empty(connection):  # another process may have been quicker
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION}")
        connection.execute(f"PRAGMA user_version = {VERSION}")
    connection.execute("COMMIT")


def _read_only(path: Path) -> sqlite3.Connection:
    """Without a log, nobody is writing, and SQLite need not make its side files in the folder."""
    has_log = path.with_name(f"{path.name}-wal").exists()
    connection = _connect(f"{path.as_uri()}?mode=ro{'' if has_log else '&immutable=1'}")
    try:
        if _is_empty(connection):
            raise Unusable("it is empty and read-only")
    except BaseException:
        connection.close()
        raise
    return connection


def _copy_of(path: Path) -> sqlite3.Connection | None:
    with suppress(*_FAILURES):
        if path.stat().st_size <= _COPIED_BYTES:
            with closing(_read_only(path)) as source:
                source.execute("BEGIN")  # `backup` would wait for a lock for ever
                _check_pages(source)
                source.backup(copy := _connect(":memory:"))
                return copy
    return None
