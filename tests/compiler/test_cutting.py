"""Procedures that wait become codelets that compute the same."""

from pathlib import Path

import pytest

import demac
from demac_compiler import build
from demac_compiler.translation import Translation
from demac_runtime.image import Architecture

SOURCE = Path(__file__).with_name("waiting.c")


class Waiting:
    file, entries = str(SOURCE), ("leaf", "fib", "tail", "loops", "shaped", "jumps", "leaves_early", "lends")

    def translate(self, entry, arguments):
        return Translation(self.file, SOURCE.read_text(), entry)


@pytest.fixture(scope="module")
def program():
    return demac.Program(Waiting())


def loops(n):
    first = sum(i * i + ((i + 1) ** 2 if i % 2 else 1) for i in range(0, n, n % 2 + 1) if i % 3)
    return first + sum(-1 if i % 3 else i * i for i in range(n))


@pytest.mark.parametrize("target", ["cpu:workers=2", "cpu:check=on,seed=5", "sim:cores=4"])
@pytest.mark.parametrize(
    ("entry", "n", "expected"),
    [
        ("leaf", 4, 5),
        ("fib", 12, 144),
        ("tail", 9, 81),
        ("loops", 10, loops(10)),
        ("loops", 13, loops(13)),
        ("shaped", 30, 5 * sum(i * i for i in range(30)) + 30 * 31),
        ("jumps", 4, 30 + 4 + 7),
        ("lends", 6, 36),
        ("leaves_early", 3, 9),
        ("leaves_early", 4, -1),
    ],
)
def test_values_live_across_waits(machines, program, target, entry, n, expected):
    assert machines(target).run(program[entry], n=n, timeout=30).outputs == {"r": expected}


def test_a_procedure_gets_no_more_codelets_than_it_needs():
    sources = build.Sources((SOURCE,), translation=Waiting().translate("fib", None))
    image = build.build(sources, Architecture.host())
    names = {p.name: [codelet.name for codelet in p.codelets] for p in image.procedures}
    assert (names["fib"], names["loops"]) == (["start", "join"], ["resume"])
    assert names["leaf"] == names["tail"] == []
