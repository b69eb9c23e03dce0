"""The agent as one file that Python can run: a zip of the modules that a node needs."""

import base64
import io
import zipfile
from functools import cache
from pathlib import Path

import demac_cluster
import demac_host
import demac_runtime

_MAIN = "from demac_cluster.node.__main__ import main\n\nmain()\n"
_FOR_THE_HEAD = ("demac_cluster/head/", "demac_cluster/launch/")
_FOR_BOTH = ("demac_cluster/launch/__init__.py", "demac_cluster/launch/settings.py")


@cache
def build() -> bytes:
    """The same sources give the same bytes, so a computer keeps one copy of each version."""
    sources = {"__main__.py": _MAIN.encode()}
    for package in (demac_runtime, demac_host, demac_cluster):
        folder = Path(package.__path__[0])
        for path in folder.rglob("*.py"):
            name = path.relative_to(folder.parent).as_posix()
            if name in _FOR_BOTH or not name.startswith(_FOR_THE_HEAD):
                sources[name] = path.read_bytes()
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in sorted(sources):
            archive.writestr(zipfile.ZipInfo(name), sources[name], zipfile.ZIP_DEFLATED)
    return data.getvalue()


def text() -> str:
    """As an errand takes it."""
    return base64.b64encode(build()).decode()
