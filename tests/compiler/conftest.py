"""Fixtures that turn C text into sources, stages and runs."""

from pathlib import Path

import pytest

from demac_compiler import build
from demac_host.cpu import CpuMachine
from demac_runtime.image import Architecture
from demac_runtime.targets import CpuTarget


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes `main.c` and any other files into the working folder, and gives their `Sources`."""
    monkeypatch.chdir(tmp_path)

    def write_sources(main, **others):
        files = {"main.c": main, **{name.replace("_", "."): text for name, text in others.items()}}
        for name, text in files.items():
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return build.Sources(tuple(Path(name) for name in files if name.endswith(".c")))

    return write_sources


@pytest.fixture(scope="module")
def run():
    """Builds sources for this computer, and runs one of their procedures."""
    machine = CpuMachine(CpuTarget(workers=2))

    def run_entry(sources, entry, /, **arguments):
        image = build.build(sources, Architecture.host())
        return machine.submit(image, entry, arguments, timeout=20).result()

    yield run_entry
    machine.close()
