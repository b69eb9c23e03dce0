"""Seeded random programs that shuffle pointers: those that end up equal are never said to be apart."""

import random
import subprocess
from pathlib import Path

import pytest

from demac_compiler.hosted import native
from demac_mapper.analyses import aliasing
from demac_mapper.meta.project import Project
from demac_mapper.plain.lowering import lower

HERE = Path(__file__).parent
HEAD = """#include "probe.h"
struct cell { float *a, *b[2]; int count; struct cell *next; };
struct both { struct cell left, right; };
static float *second(float *a, float *b) { return a ? b : a; }
static void put(float **where, float *what) { *where = what; }
static struct cell copied(struct cell from) { return from; }
static void *bytes(void *from) { return (char *)from + 0; }
"""
START = """float x[2] = {0}, y[2] = {0}, z[2] = {0}, *p = x, *q = y, *r = calloc(2, 4), **pp = &r;
    struct cell s = {z, {z, z}, 0, &s}, *sp = malloc(sizeof *sp);
    struct both t = {{x, {y, y}, 0, &t.right}, {.a = r, .b = {x, r}, .next = &s}};
    *sp = s;"""
PLACES = ("p", "q", "r", "(*pp)", "{cell}.a", "{cell}.b[1]", "(*{cell}.b)")
CELLS = ("s", "(*sp)", "t.left", "t.right", "(*s.next)", "(*sp->next)", "(*(struct cell *)bytes(sp))")
VALUES = ("x", "y", "z", *["{place}"] * 5, "second({place}, {place})", "(float *)(uintptr_t){place}")
STATEMENTS = (
    *("{place} = {value};", "put(&{place}, {value});", "pp = &{place};", "memmove(&{place}, &{place}, 8);"),
    *("sp = &{cell};", "{cell}.next = &{cell};", "{cell} = {cell};", "{cell} = copied({cell});"),
    *("memmove(&{cell}, &{cell}, sizeof s);", "{cell}.count++;", "pp = bytes(&{place});", "t = t;"),
)


def expanded(text, rng):
    for word, choices in (("{value}", VALUES), ("{place}", PLACES), ("{cell}", CELLS)):
        while word in text:
            text = text.replace(word, rng.choice(choices), 1)
    return text


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 30))])
def test_pointers_that_are_equal_in_a_run_may_overlap(seed, tmp_path):
    rng, names, text = random.Random(seed), [f"probe{n}" for n in range(60)], HEAD
    for name in names:
        lines = [*rng.choices(STATEMENTS, k=rng.randint(1, 6)), f"{name}({{place}}, {{value}});"]
        body = "".join(f"    {expanded(line, rng)}\n" for line in lines)
        text += f"PROBE({name})\nstatic void run_{name}(void)\n{{\n    {START}\n{body}}}\n"
    source = tmp_path / "random.c"
    source.write_text(text + f"int main(void) {{ {' '.join(f'run_{name}();' for name in names)} }}\n")
    native.executable([source], [HERE], [], [], tmp_path / "random", ["-O0"])
    printed = subprocess.run([tmp_path / "random"], capture_output=True, text=True, check=True).stdout
    equal = {line.split()[0] for line in printed.splitlines() if line.endswith(" 1")}
    apart = {
        function.name
        for function in Project(source, include=[HERE]).functions
        if function.name in names and not aliasing.may_overlap(*lower(next(function.walk("Loop"))).captures)
    }
    assert not equal & apart, f"seed {seed}"
    assert len(equal) >= 5 and len(apart) >= 15
