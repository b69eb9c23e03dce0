"""The content-addressed cache. An entry is a folder that is either complete or absent."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs

from demac_runtime.errors import ToolError

_LAYOUT = "v1"
_MANIFEST = ".sizes.json"


def root() -> Path:
    """The cache's folder, which follows XDG_CACHE_HOME. Deleting it is always safe."""
    return platformdirs.user_cache_path("demac").absolute() / _LAYOUT


def key(*parts: str | bytes) -> str:
    """Names an entry by everything that went into it."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:32]


def tree_key(*folders: Path) -> str:
    """A key for the names and contents of the source files under some folders."""
    parts: list[str | bytes] = []
    for folder in folders:
        for path in sorted(_files(folder)):
            parts += [path.relative_to(folder).as_posix(), path.read_bytes()]
    return key(*parts)


def find(kind: str, name: str) -> Path | None:
    """The entry's folder, if it has been built."""
    folder = root() / kind / name
    return folder if _is_whole(folder) else None


def entry(kind: str, name: str, build: Callable[[Path], None]) -> Path:
    """The entry's folder. If it is absent or damaged, `build` fills an empty folder, which is then renamed.

    Processes that want the same entry build it once.
    """
    folder = root() / kind / name
    if _is_whole(folder):
        return folder

    from filelock import FileLock  # a warm run does not pay for this import

    draft = folder.with_name(f"{name}.draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{name}.lock")):
            if _is_whole(folder):
                return folder
            for stale in (folder, draft):
                shutil.rmtree(stale, ignore_errors=True)
            try:
                draft.mkdir()
                build(draft)
                sizes = {str(path.relative_to(draft)): path.stat().st_size for path in _files(draft)}
                (draft / _MANIFEST).write_text(json.dumps(sizes))
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise ToolError(f"cannot write to the cache {root()}: {error}. XDG_CACHE_HOME moves it") from None
    return folder


def _files(folder: Path) -> Iterable[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)


def _is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / _MANIFEST).read_text())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, AttributeError):
        return False
