"""Compiles many small programs at once, each before and after a transform, and runs them under sanitisers."""

import os
import re
import subprocess
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from demac_mapper.errors import RefusedError
from demac_mapper.meta.project import Project

HERE = Path(__file__).parent
HEADERS = {"c": ("math.h", "stdint.h", "stddef.h"), "cpp": ()}
STRICT = ("-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", "-ffp-contract=off")
SANITISED = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@dataclass(frozen=True)
class Case:
    """`source` defines `void run(int n)`. `expected` are pieces of the new text, or of a refusal's reason."""

    source: str
    transform: Callable
    expected: tuple[str, ...] | str = ()
    language: str = "c"

    @property
    def pieces(self):
        return (self.expected,) if isinstance(self.expected, str) else self.expected

    def project(self):
        text = '#include "harness.h"\n' + textwrap.dedent(self.source).lstrip("\n")
        return Project(texts={f"case.{self.language}": text}, include=[HERE])


def loops(project, function="f"):
    return project.function(function).query("loop:Loop").nodes()


def calls(project, name):
    return project.query("call:Call", lambda call: call.name == name).nodes()


def squeezed(text):
    return " ".join(text.split())


def _apart(project, prefix):
    """The text, with macros that give its names a prefix, so that all cases fit one file."""
    text = project.text().removeprefix('#include "harness.h"\n')
    if project.is_cpp(project.sources[0]):
        includes = re.findall(r"^#include.*\n", text, re.MULTILINE)
        text = re.sub(r"^#include.*\n", "", text, flags=re.MULTILINE)
        return f"{''.join(includes)}namespace {prefix} {{\n{text}\n}}\n", f"{prefix}::run"
    declared = project.modules[0].walk("Function", "Variable", "Typedef", "Record", "Enumerator")
    own = {each.name for each in declared if each.function is None and each.file.path == project.sources[0]}
    names = sorted(filter(str.isidentifier, own))
    defines = "".join(f"#define {name} {prefix}_{name}\n" for name in names)
    undefines = "".join(f"#undef {name}\n" for name in (*names, *re.findall(r"#define (\w+)", text)))
    return f"{defines}{text}\n{undefines}", f"{prefix}_run"


class Batch:
    def __init__(self, cases, folder, flags=SANITISED):
        self.cases, self.texts, self.failures, self.digests = cases, {}, {}, {}
        parts = {"c": [], "cpp": []}
        for name, case in cases.items():
            project = case.project()
            before = _apart(project, f"before_{name}")
            try:
                case.transform(project)
            except Exception as failure:
                self.failures[name] = failure
                continue
            self.texts[name] = project.text()
            parts[case.language] += [
                (f"before_{name}", *before),
                (f"after_{name}", *_apart(project, f"after_{name}")),
            ]
        for language, programs in parts.items():
            if programs:
                self._run(language, programs, folder, flags)

    def _run(self, language, programs, folder, flags):
        table = "".join(f'{{"{label}", {entry}}},\n' for label, _, entry in programs)
        source = folder / f"cases.{language}"
        source.write_text(
            "".join(f"#include <{header}>\n" for header in HEADERS[language])
            + '#include "harness.c"\n'
            + "".join(text for _, text, _ in programs)
            + f"struct entry entries[] = {{\n{table}{{0, 0}}}};\n"
        )
        compiler = ["g++", "-std=gnu++20"] if language == "cpp" else ["gcc"]
        for command in (
            [*compiler, *STRICT, *flags, f"-I{HERE}", source, "-o", folder / "cases", "-lm"],
            [folder / "cases"],
        ):
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                timeout=60,
                env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
            )
            assert done.returncode == 0, f"{source}\n{done.stdout[-200:]}\n{done.stderr[:4000]}"
        self.digests |= {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines()}

    def check(self, name):
        if name in self.failures:
            raise self.failures[name]
        case, text = self.cases[name], self.texts[name]
        assert case.pieces
        for piece in case.pieces:
            assert squeezed(piece) in squeezed(text), text
        assert len(set(self.digests[f"before_{name}"])) > 1, "the case shows nothing"
        assert self.digests[f"after_{name}"] == self.digests[f"before_{name}"], text


def check_refusal(case):
    project = case.project()
    before = project.text()
    with pytest.raises(RefusedError) as refusal:
        case.transform(project)
    assert case.expected in refusal.value.reason
    assert project.text() == before
