"""Writing results so that no half-written file is ever left in place."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO

from demac_runtime.errors import Error, RequestError

_LONGEST_STEM = 200


def check_folder(folder: Path) -> None:
    """Refuses a folder that could not be written to, before the work that would fill it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise RequestError(f"cannot write into {folder}: {existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise RequestError(f"cannot write into {folder}: permission denied")


def check_file(path: Path, option: str, sources: Iterable[str | Path]) -> None:
    if path.is_dir():
        raise RequestError(f"{option} takes a file, and {path} is a folder")
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in sources):
        raise RequestError(f"{option} would overwrite the source {path}")
    check_folder(path.parent)


def stems(names: Iterable[str]) -> dict[str, str]:
    """A distinct file name for each. A name that can be one is kept, and `gpu_0/prob` gives `gpu_0_prob`."""

    def plain(name: str) -> str:
        text = "".join(c if c.isprintable() and c not in "/\\" else "_" for c in name)
        return text.encode()[:_LONGEST_STEM].decode(errors="ignore") or "_"

    wanted = {name: plain(name) for name in names}
    result = {name: stem for name, stem in wanted.items() if name == stem}
    for name, stem in wanted.items():
        while name not in result and stem in result.values():
            stem += "_"
        result.setdefault(name, stem)
    return result


def write_all(writers: Mapping[Path, Callable[[IO[bytes]], object]]) -> None:
    """Writes each file beside its place, and moves them there only when all are complete."""
    drafts: dict[Path, Path] = {}
    mask = os.umask(0)
    os.umask(mask)
    try:
        for path, write in writers.items():
            if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
                with path.open("wb") as file:
                    write(file)
                continue
            place = path.resolve()
            place.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=place.parent, prefix=".demac-", delete=False) as draft:
                drafts[Path(draft.name)] = place
                write(draft.file)
        for temporary, path in drafts.items():
            temporary.chmod(0o666 & ~mask)
            temporary.replace(path)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        for temporary in drafts:
            temporary.unlink(missing_ok=True)
