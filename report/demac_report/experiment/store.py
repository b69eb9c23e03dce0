"""`results.csv`: a row for every run, which is only ever added to."""

import csv
import fcntl
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from demac_runtime import interrupts
from demac_runtime.errors import Error, RequestError

from .digests import digest

FORMAT_VERSION = 1
_ELSEWHERE = "or choose another folder with `-o DIR`"


@dataclass(frozen=True, kw_only=True)
class Row:
    """One repeat of one point. `status` is `ok` or the kind of the error."""

    program: str
    entry: str
    arguments: str
    defines: str
    target: str
    repeat: int
    status: str
    seconds: float | None = None
    cycles: int | None = None
    tps: int | None = None
    codelets: int | None = None
    nodes: int | None = None
    bytes_sent: int | None = None
    lost_nodes: str = ""
    outputs_hash: str = ""
    error: str = ""
    started: str
    host: str
    demac_version: str
    compiler_version: str
    python_version: str
    build_id: str = ""
    program_hash: str
    point: str

    @property
    def check(self) -> str:
        """Covers what a summary is made from, so a number that a spreadsheet has rounded is noticed."""
        return digest(
            *map(str, (self.point, self.repeat, self.status, self.seconds, self.cycles, self.outputs_hash))
        )


COLUMNS = ("format", *(field.name for field in fields(Row)), "check")
_COUNTS = ("repeat", "cycles", "tps", "codelets", "nodes", "bytes_sent")


class Store:
    """The rows in a folder. Its user may sort them, delete some, and add or move columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[Row] = []
        self.notes: list[str] = []
        self._header, self._newline, self._size = list(COLUMNS), "\n", 0
        self._load()

    def append(self, row: Row) -> None:
        """The row is on the disk when this returns."""
        cells = {name: " ".join(str(v).split()) for name, v in asdict(row).items() if v is not None}
        cells |= {"format": str(FORMAT_VERSION), "check": row.check}
        if row.seconds is not None:
            cells["seconds"] = f"{row.seconds:.9f}"
        with interrupts.deferred(), _writing(self.path):
            if not self.path.exists() or self.path.stat().st_size != self._size:  # saved over meanwhile
                self._load()
            self._write([cells.get(name, "") for name in self._header])
            self.rows.append(row)

    def _write(self, cells: list[str]) -> None:
        line = io.StringIO()
        csv.writer(line, lineterminator=self._newline).writerow(cells)
        self._size = _add(self.path, line.getvalue().encode(errors="backslashreplace"))

    def _load(self) -> None:
        data = self.path.read_bytes() if self.path.exists() else b""
        self.rows, self._header, self._size = [], list(COLUMNS), len(data)
        self._newline = "\r\n" if b"\r\n" in data else "\n"
        if (header := ",".join(COLUMNS).encode()).startswith(data):
            self._size = _add(self.path, header[len(data) :] + b"\n")
            _sync(self.path.parent)
            return

        whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        try:
            self._parse(data)
        except _DamagedRowError:
            self._parse(data[:whole])  # raises again, unless only an unfinished last line was at fault
            aside = self.path.with_suffix(".torn")
            _add(aside, data[whole:] + b"\n")
            os.truncate(self.path, whole)
            self._size = whole
            self.notes.append(f"the unfinished last line of {self.path.name} was moved to {aside.name}")
        else:
            if whole < len(data):
                self._size = _add(self.path, self._newline.encode())

    def _parse(self, data: bytes) -> None:
        reader = csv.reader(io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=""), strict=True)
        self._header, self.rows = [], []
        try:
            for cells in filter(any, ([cell.strip() for cell in cells] for cells in reader)):
                if self._header:
                    self.rows.append(self._row(dict(zip(self._header, cells, strict=False))))
                else:
                    self._header = self._checked_header(cells)
        except (csv.Error, ValueError) as error:
            if self._header:
                raise _DamagedRowError(
                    f"{self.path}:{reader.line_num}: this row is not as demac wrote it: {error}. "
                    f"Restore the file, delete the row to measure it again, {_ELSEWHERE}"
                ) from None
        self._checked_header(self._header)

    def _checked_header(self, cells: list[str]) -> list[str]:
        missing = [name for name in COLUMNS if cells.count(name) != 1]
        if not missing:
            return cells
        if len(missing) < len(COLUMNS) / 2:
            cause = f"needs exactly one column `{missing[0]}`, unless a newer demac wrote it. Restore it"
        elif "program_hash" in "".join(cells).replace("\0", ""):
            cause = "was saved in another format. Save it as UTF-8 CSV with commas and decimal points"
        else:
            cause = "does not start with the header of demac's results, and is left as it is. Move it"
        raise RequestError(f"{self.path} {cause}, {_ELSEWHERE}")

    def _row(self, cells: dict[str, str]) -> Row:
        if (_number(cells, "format") or 0) > FORMAT_VERSION:
            raise RequestError(
                f"{self.path} has format {cells['format']}, and this demac reads {FORMAT_VERSION}. "
                f"Upgrade demac, {_ELSEWHERE}"
            )
        values: dict[str, Any] = {field.name: cells.get(field.name, "") for field in fields(Row)}
        values |= {name: None if (n := _number(cells, name)) is None else int(n) for name in _COUNTS}
        values["seconds"] = _number(cells, "seconds")
        row = Row(**values)
        if row.check != cells.get("check"):
            raise ValueError("its values do not match its `check`, as happens when a spreadsheet rounds them")
        return row


class _DamagedRowError(RequestError):
    """A row that cannot be trusted."""


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The folder's results, for this process alone. The lock ends with the process, however that ends."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("ab")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RequestError(f"another experiment is using {folder}. Wait for it, {_ELSEWHERE}") from None
        except OSError as error:
            raise RequestError(f"cannot lock {folder}: {error.strerror}. `-o DIR` moves it") from None
        path = folder / "results.csv"
        if path.exists() and not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
            raise RequestError(f"{path} is not a file that can be added to. Move it, {_ELSEWHERE}")
        with interrupts.deferred(), _writing(path):
            store = Store(path)
        yield store


def _number(cells: dict[str, str], name: str) -> float | None:
    if not (text := cells.get(name)):
        return None
    try:
        if 0 <= float(text) < 1e30:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"`{name}` is `{text[:40]}`, which is not a plain number")


def _add(path: Path, data: bytes) -> int:
    """Appends durably, and gives the new size."""
    with path.open("ab") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        return file.tell()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from None
