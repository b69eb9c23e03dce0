"""The sections of random tasks hold every access, and an `out` section nothing that is not written.

The checking mode is the judge: it sees each access as it is made.
"""

import random

import numpy as np
import pytest

from demac_compiler import build
from demac_runtime.image import Architecture

FUNCTIONS, MIDDLE = 24, 4000
HELPERS = """
#include <string.h>
static int least(int x, int y) { return x < y ? x : y; }
static void fill(int *to, int count) { for (int k = 0; k < count; k++) to[k] = k; }
static int total(int rows, int columns, const int from[][columns])
{
    int sum = 0;
    for (int r = 0; r < rows; r++)
        sum += from[r][0];
    return sum;
}
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def fixed(self):
        return self.pick(
            ["0", "1", "3", "n", "m", "n - 1", "n / 2", "least(n, m)", "m % 3", "(n > m ? 2 : m)"]
        )

    def index(self, names):
        terms = [
            f"{self.pick(['', '', '', '-', '2 * ', 'm * '])}{n}" for n in names if self.random.random() < 0.8
        ]
        return " + ".join([*terms, self.fixed()])

    def condition(self, names):
        left = self.pick([*names, *names, "n", f"a[{self.index(names)}]"])
        simple = f"{left} {self.pick(['<', '<=', '>', '>=', '==', '!='])} {self.fixed()}"
        more = self.random.random() < 0.25
        return (
            f"{self.pick(['', '!'])}({simple} {self.pick(['&&', '||'])} {self.condition(names)})"
            if more
            else simple
        )

    def loop(self, names):
        name, first, bound = "ijkl"[len(names)], self.pick([self.fixed(), self.fixed(), *names]), self.fixed()
        head = self.pick(
            [
                f"{first}; {name} < {bound}; {name}++",
                f"{first}; {name} < {first} + {bound}; ++{name}",
                f"{first}; {name} <= {bound}; {name} += 2",
                f"{bound}; {name} >= {first}; {name}--",
                f"{bound}; {name} > {first}; {name} = {name} - 3",
            ]
        )
        return f"for (int {name} = {head}) {self.block([*names, name])}"

    def statement(self, names):
        index, draw = self.index(names), self.random.random()
        if draw < 0.7 / (1 + len(names)) and len(names) < 3:
            return self.loop(names)
        if draw > 0.8:
            otherwise = self.pick(["", f" else {self.statement(names)}"])
            jump = self.pick(["continue;", "continue;", "break;"]) if names and draw > 0.95 else ""
            return f"if ({self.condition(names)}) {{ {jump or self.statement(names)} }}{otherwise}"
        return self.pick(
            [
                *[f"b[{index}] = 1;", f"sum += a[{index}];"] * 3,
                f"fill(&b[{index}], {self.fixed()});",
                f"memcpy(b + {index}, a + {self.index(names)}, m * sizeof *a);",
                f"sum += total({self.fixed()}, m + 1, (const void *)(a + {index}));",
                f"sum += {self.condition(names)} ? *(a + {index}) : 0;",
                f"p = a + {index}; sum += p[1];",
                self.pick(
                    ["sum += *p++;", "sum += *p;", f"c = {self.fixed()};", "sum += a[c++];", "b[c] = 2;"]
                ),
            ]
        )

    def block(self, names):
        return f"{{ {' '.join(self.statement(names) for _ in range(self.pick([1, 1, 1, 2])))} }}"

    def function(self, number):
        body = (
            f"{{ int sum = 0, c = 0; const int *p = a; {self.pick([self.block, self.loop, self.loop])([])} }}"
        )
        middle = f"a += {MIDDLE}, b += {MIDDLE};"
        return (
            f"void f{number}(int n, int m, const int *a, int *b)\n{{ {middle}\n#pragma omp task\n{body}\n}}\n"
        )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 13))])
def test_sections_are_right_wherever_they_are_found(write, machines, seed):
    print("seed", seed)
    writer = Writer(seed)
    sources = write(HELPERS + "".join(map(writer.function, range(FUNCTIONS))))
    image = build.build(sources, Architecture.host(), "check")
    moving = [p.name.removesuffix("_task") for p in image.procedures if p.origin == "task" and p.stealable]
    assert len(moving) >= FUNCTIONS // 4
    values = np.arange(2 * MIDDLE) % 5
    for name in moving:
        for n, m in ((0, 0), (1, 4), (6, 2), (7, 7), (-2, 3)):
            arguments = {"n": n, "m": m, "a": values, "b": values}
            machines("cpu:check=on,seed=5")._machine.run(image, name, arguments, timeout=60)
