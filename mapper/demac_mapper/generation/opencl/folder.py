"""The files of an OpenCL project, and building them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from demac_compiler.hosted import native
from demac_runtime.errors import RequestError
from demac_toolchain import opencl

from ...errors import RefusedError
from ...meta.project import Project
from ..host import host_program
from ..kernel import Kernel
from . import launches
from .device import device_source
from .plan import Plan

PROGRAM = "program"

_FIXED = Path(__file__).parent / "fixed"
_OWN_SOURCES = ("opencl/demac_cl.c", "opencl/demac_kernels.c")


def opencl_project(project: Project, kernels: Sequence[Kernel]) -> dict[str, bytes]:
    """Every file, by its path in the folder. Raises `RefusedError` for a kernel that OpenCL C cannot say."""
    _check(kernels)
    plans = [Plan(kernel) for kernel in kernels]
    texts = {plan.path: device_source(plan) for plan in plans}
    host = host_program(project, kernels)
    folders = [word for folder in host.library_folders for word in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    lists = {
        "SOURCES": [f"host/{name}" for name in host.sources],
        "INCLUDE": ["-Iopencl", *(f"-I{PurePosixPath('host', name)}" for name in host.include)],
        "DEFINES": [f"-D{define}" for define in host.defines],
        "LIBRARIES": [*folders, *(f"-l{name}" for name in host.libraries)],
    }
    lines = "\n".join(f"{name} = {_escaped(shlex.join(words))}".rstrip() for name, words in lists.items())
    texts |= {
        "Makefile": (_FIXED / "Makefile.in").read_text().replace("@LISTS@", lines),
        "opencl/demac_kernels.h": launches.header(plans),
        "opencl/demac_kernels.c": launches.source(plans),
        **{f"opencl/{name}": (_FIXED / name).read_text() for name in ("demac_cl.h", "demac_cl.c")},
    }
    files = {f"host/{name}": data for name, data in host.files.items()}
    return files | {name: text.encode(errors="surrogateescape") for name, text in texts.items()}


def build(folder: str | os.PathLike[str]) -> Path:
    """Builds what the Makefile lists against PoCL, as the original is built. Run it with `environment()`."""
    folder = Path(folder).absolute()
    try:
        makefile = (folder / "Makefile").read_text(errors="surrogateescape")
    except OSError as error:
        raise RequestError(f"{folder} is no OpenCL project: its Makefile: {error.strerror}") from None

    def listed(name: str, prefix: str = "") -> list[str]:
        if not (line := re.search(rf"^{name} =(.*)", makefile, re.MULTILINE)):
            raise RequestError(f"{folder} is no OpenCL project: its Makefile has no {name}")
        words = shlex.split(line[1].replace("$$", "$").replace("\\#", "#"))
        return [word.removeprefix(prefix) for word in words if word.startswith(prefix)]

    sources, include, defines = listed("SOURCES"), listed("INCLUDE", "-I"), listed("DEFINES", "-D")
    prefix, program = opencl.prefix(), folder / PROGRAM
    parts = native.objects(sources, include, defines, folder=folder)
    parts += native.objects(_OWN_SOURCES, [prefix / "include"], (), folder=folder)
    folders = [*(folder / each for each in listed("LIBRARIES", "-L")), prefix / "lib"]
    native.link(sources, parts, [*listed("LIBRARIES", "-l"), "OpenCL"], folders, program)
    return program


def _check(kernels: Sequence[Kernel]) -> None:
    for place, kernel in enumerate(kernels):
        if not (kernel.name.isidentifier() and kernel.name.isascii()) or kernel.name.startswith("cl_"):
            raise RefusedError(kernel.loop.location, f"a kernel cannot be called `{kernel.name}`")
        for other in kernels[:place]:
            loops = kernel.loop.current(), other.loop.current()
            if other.name == kernel.name:
                raise RefusedError(kernel.loop.location, f"two kernels are called `{kernel.name}`")
            if loops[0].contains(loops[1]) or loops[1].contains(loops[0]):
                raise RefusedError(kernel.loop.location, f"it and the kernel `{other.name}` share a loop")


def _escaped(words: str) -> str:
    """For a Makefile's variable."""
    if "\n" in words:
        raise RequestError(f"a Makefile cannot hold the line break in {words!r}")
    return words.replace("$", "$$").replace("#", "\\#")
