"""What a run is known by in the knowledge base: its kernel's key, its sizes and its configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from demac_compiler import build
from demac_runtime.image import Parameter, Procedure
from demac_runtime.targets import (
    ClusterTarget,
    CpuTarget,
    MpiTarget,
    PynqTarget,
    SimTarget,
    Target,
    parse_target,
)
from demac_toolchain import cache

from .features import features_of

_INCLUDE = re.compile(r'#[ \t]*(?:include|include_next|embed)\b[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|(\w))')
_FILE_NAME = re.compile(r"[\w./-]+\.\w+")
_LINE = re.compile(r"^#line .*\n", re.MULTILINE)
_PLACE = re.compile(r' loc\("(?:[^"\\]|\\.)*":\d+:\d+\)')
_NUMBER = re.compile(r"(?:-{0,2}[A-Za-z][\w-]*=|-[A-Za-z])?(-?\d{1,18}(?:\.\d{1,18})?(?:e\d)?)")
_MOST_WORDS = 32

Sizes = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Subject:
    """`kernel` is a key, which stays the same wherever the program lies and whatever it runs on."""

    kernel: str
    name: str
    sizes: Mapping[str, float]
    features: Mapping[str, float]


def subject(sources: build.Sources, procedure: Procedure, arguments: Mapping[str, Any]) -> Subject:
    """A program in Python or ONNX must have its `translation`."""
    texts = _texts(sources)
    host = sources.host
    options = (*sorted(sources.defines), *sorted(host.defines if host else ()), *sources.libraries.names)
    key = cache.key(procedure.name, repr(sources.copies), repr(options), *texts)
    name = procedure.name
    if name == "main":
        name = f"{(host.sources if host else sources.paths)[0].stem}.main"
    name = "".join(letter if letter.isprintable() else "_" for letter in name).strip()
    return Subject(key, name, dict(sizer(procedure)(arguments)), features_of(texts, procedure))


def configuration(target: Target | str) -> str:
    """A target's name, without the keys that say how it is watched or reached."""
    target = parse_target(target) if isinstance(target, str) else target
    if isinstance(target, CpuTarget):
        return str(replace(target, trace="off", seed=0)).replace(",seed=0", "")
    if isinstance(target, SimTarget):
        return str(replace(target, trace="off", waves=None))
    if isinstance(target, MpiTarget):
        return str(replace(target, trace="off"))
    if isinstance(target, ClusterTarget):
        each = None if target.file else target.each_node
        return str(replace(target, trace="off", each=each, file=_absolute(target.file)))
    if isinstance(target, PynqTarget):
        target = replace(target, python=None, ssh_identity=None, ssh_config=None)
    return str(replace(target, bundle=_absolute(target.bundle)))


def is_representative(target: Target) -> bool:
    """Whether a run's time there is the machine's own: not checked, traced or emulated."""
    watched = "on" in (getattr(target, "check", ""), getattr(target, "trace", ""))
    return not (watched or getattr(target, "waves", None) or "emulate=" in str(target))


def sizer(procedure: Procedure) -> Callable[[Mapping[str, Any]], Sizes]:
    """Gives the sizes in a procedure's arguments. It is called for every run, so it does little."""
    parameters = procedure.parameters
    whole = [p.name for p in parameters if not p.pointer and p.type.dtype.kind in "iub"]
    arrays = [(p.name, f"len({p.name})", _axes(p)) for p in parameters if p.pointer and not p.words]
    words = [p.name for p in parameters if p.words]

    def sizes(arguments: Mapping[str, Any]) -> Sizes:
        found: list[tuple[str, float]] = []
        for name in whole:
            if type(value := arguments.get(name)) is int:
                found.append((name, value))
            elif value is not None:
                with suppress(TypeError, ValueError, OverflowError):
                    found.append((name, int(np.asarray(value).item())))
        for name, label, axes in arrays:
            if (value := arguments.get(name)) is not None:
                shape = value.shape if hasattr(value, "shape") else _shape(value)
                found.append((label, prod(shape)))
                if axes and len(axes) == len(shape):
                    found += [(axis, length) for axis, length in zip(axes, shape, strict=True) if axis]
        for name in words:
            found += _numeric(name, arguments.get(name, ()))
        return tuple(found)

    return sizes


def _axes(parameter: Parameter) -> tuple[str, ...]:
    """Names for the open dimensions of an array that is declared with several."""
    shape = parameter.shapes[0] if parameter.shapes and len(parameter.shapes[0]) > 1 else ()
    return tuple(f"{parameter.name}.shape[{n}]" * isinstance(size, str) for n, size in enumerate(shape))


def _shape(value: Any) -> tuple[int, ...]:
    shape = []
    while isinstance(value, Sequence) and not isinstance(value, str):
        shape.append(len(value))
        value = value[0] if len(value) else None
    return (*shape, *getattr(value, "shape", ()))


def _numeric(name: str, words: Any) -> Iterator[tuple[str, float]]:
    """Other words choose what a program does, so each is a size that has a name of its own."""
    for place, word in enumerate(words[:_MOST_WORDS] if isinstance(words, list | tuple) else (), 1):
        text = os.fsdecode(word) if isinstance(word, bytes | os.PathLike) else str(word)
        if found := _NUMBER.fullmatch(text):
            label = text[: found.start(1)][:40]
            yield f"{name}[{place}]{label and ':'}{label.rstrip('=')}", float(found[1])
        else:
            yield f"{name}[{place}]:{cache.key(text)[:8]}", 1


def _absolute(path: str | None) -> str | None:
    return path and os.path.realpath(path)


def _texts(sources: build.Sources) -> list[str]:
    """The program's files. The preprocessor would take longer than a run, and would depend on the target."""
    if made := sources.translation:
        return [_LINE.sub("", made.text).replace(made.file, "")]
    texts = _with_headers(sources.paths, sources.include, sources.defines)
    if host := sources.host:
        paths, folders = ([host.folder / path for path in each] for each in (host.sources, host.include))
        texts += _with_headers(paths, folders, host.defines)
    return texts


def _with_headers(paths: Sequence[Path], folders: Sequence[Path], defines: Sequence[str]) -> list[str]:
    """Every header of the user's that may be included, whatever the conditions around it."""
    texts: dict[str, str] = {}
    waiting, is_computed = list(reversed(paths)), False
    while waiting:
        path = waiting.pop()
        try:
            if (place := os.path.realpath(path)) in texts or not path.is_file():
                continue
            text = path.read_bytes().decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
        except (OSError, ValueError):
            continue
        texts[place] = (_PLACE.sub("", text) if path.suffix == ".mlir" else text).rstrip()
        includes = _INCLUDE.findall(text)
        names = [quoted or angled for quoted, angled, macro in includes if not macro]
        is_computed |= len(names) < len(includes)
        if is_computed:  # a macro names the header, so anything that looks like a file's name may
            names += _FILE_NAME.findall(" ".join((*defines, *texts.values())))
        for name in dict.fromkeys(names):
            places = (folder / name for folder in (path.parent, *folders))
            waiting += [each for each in places if os.path.isfile(each)]  # noqa: PTH113 (it never raises)
    return list(texts.values())
