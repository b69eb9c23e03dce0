"""`Waveform`: the file that `waves=` names. It is written beside its place, and moved there when whole."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from demac_runtime.errors import Error, TargetError

_FST_HEADER, _FST_GEOMETRY, _FST_HIERARCHIES = 0, 3, {4, 6, 7}


class Waveform:
    """Making one refuses a place that cannot be written to, and leaves nothing there yet."""

    def __init__(self, name: str) -> None:
        self.name, self.format = name, name[-3:].lower()
        self._place = Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111
        self.draft = self._place.with_name(f".demac-{secrets.token_hex(8)}.draft")
        try:
            if obstacle := self._obstacle():
                raise TargetError(f"cannot write the waveform {name}: {obstacle}")
            self.draft.touch()
            self.draft.unlink()
        except OSError as error:
            raise TargetError(f"cannot write the waveform {name}: {error.strerror}") from None

    def publish(self, *, failed: bool) -> None:
        """Moves the closed draft into place, unless its writer has `failed` or left it incomplete."""
        try:
            with self.draft.open("a+b") as file:
                if failed or (self.format == "fst" and not _is_whole_fst(file.fileno())):
                    file.write(bytes(1 << 20))  # to meet the error that the writer met
                    file.flush()
                    raise OSError(0, "a write failed, perhaps for lack of space")
                os.fsync(file.fileno())  # some file systems only now find that they are full
            self.draft.replace(self._place)
        except OSError as error:
            raise Error(f"cannot write the waveform {self.name}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                self.draft.unlink()

    def _obstacle(self) -> str | None:
        if not self._place.parent.is_dir():
            return f"there is no folder {self._place.parent}"
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(self._place.stat().st_mode):
                return "it exists, and is not a regular file"
            if not os.access(self._place, os.W_OK):
                return "it is read-only"
        return None


def _is_whole_fst(descriptor: int) -> bool:
    """Whether a file is exactly a series of blocks, among them those that are written on closing."""
    offset, kinds = 0, set()
    while len(head := os.pread(descriptor, 9, offset)) == 9:
        length = int.from_bytes(head[1:], "big")  # which counts itself, but not the kind
        if not 8 <= length < 1 << 48:
            return False
        kinds.add(head[0])
        offset += 1 + length
    has_all = {_FST_HEADER, _FST_GEOMETRY} <= kinds and bool(kinds & _FST_HIERARCHIES)
    return has_all and offset == os.fstat(descriptor).st_size
