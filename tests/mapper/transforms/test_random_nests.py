"""Seeded random nests: whatever sequence of transforms is accepted must keep their results."""

import random

import pytest

from demac_mapper import transforms
from demac_mapper.errors import RefusedError
from tests.mapper.transforms.rig import Batch, Case, calls, loops

PROGRAM = """
static float step(float v, int times)
{
    if (times > 5)
        return -v;
    for (int r = 0; r < 2; r++)
        v = v * 0.5f + times;
    return v;
}
void f(int n, float m[restrict][20], const float *restrict x, float *restrict y, const int *restrict k)
{
    int i = 0, j = 0, count = 0;
    float t = 1, total = 0;
    (void)m, (void)x, (void)y, (void)k, (void)step;
%s
    note(count), note(total), %s;
}
void run(int n)
{
    float *m = floats(400), *x = floats(20), *y = floats(20);
    f(n, (float (*)[20])m, x, y, ints(20));
}
"""

HEADERS = ("{0} = 1; {1} < n; {1}++", "{0} = n; {1} >= 1; {1} -= 2", "{0} = 2; {1} <= 7; {1}++")
INNER = (
    *("t += m[i][j] * x[j];", "m[i][j] += step(x[j], k[i]);", "y[i] += x[j];", "y[j] -= m[i][j];"),
    *("count += k[j] > i;", "total += x[j];", "m[i][j] = m[i - 1][j] + 1;", "m[i][j] += m[i][j - 1];"),
    *("m[i][j] = m[i - 1][j + 1];", "if (k[j] == i) continue;", "if (k[j] + i == 9) break;"),
    "m[i][j] = x[j - 1] * x[j + 1];",
)
OUTER = ("y[i] = t;", "total += t;", "count ^= k[i];", "t = step(t, i);", "if (k[i] > 5) continue;", "")


def program(draw):
    def header(name):
        return draw.choice(HEADERS).format(draw.choice([name, f"int {name}"]), name)

    inner = "".join(f"            {each}\n" for each in draw.sample(INNER, draw.randint(1, 2)))
    bound = header("j").replace("< n", draw.choice(["< n", "< n", "< i", "< k[0]"]))
    before, after = ("t = x[i];", draw.choice(OUTER)) if draw.random() < 0.6 else ("", "")
    nest = f"        {before}\n        for ({bound}) {{\n{inner}        }}\n        {after}\n"
    ending = draw.choice(["note(i + j + t)", "i = j = t = 0, note(i + j + t)", "i = j = 0, note(i + j + t)"])
    return PROGRAM % (f"    for ({header('i')}) {{\n{nest}    }}", ending)


def transform(draw, applied):
    steps = {
        "lanes": lambda loop: transforms.lanes(loop, draw.randint(2, 3)),
        "normalise": transforms.normalise,
        "interchange": lambda loop: transforms.interchange(loop, loop.query("Loop").nodes()[-1]),
        "tile": lambda loop: transforms.tile(loop.query("Loop").nodes()[:2], 3),
        "register": lambda loop: transforms.remove_dependency(loop, "y[i]"),
        "buffer": lambda loop: transforms.local_buffer(loop, draw.choice("mxy"), 8),
        "inline": lambda loop: [transforms.inline(call) for call in calls(loop.project, "step")[:1]],
    }

    def apply(project):
        for name in draw.sample([*steps, "lanes"], 4):
            try:
                steps[name](draw.choice(loops(project)[:2]))
                applied.add(name)
            except RefusedError as refusal:
                assert "would not compile" not in refusal.reason
        transforms.extract(loops(project)[0], "part")

    return apply


@pytest.mark.parametrize("seeds", [range(16), pytest.param(range(16, 300), marks=pytest.mark.slow)])
def test_accepted_transforms_keep_the_results(seeds, tmp_path):
    applied, cases = set(), {}
    for seed in seeds:
        draw = random.Random(seed)
        cases[f"seed_{seed}"] = Case(program(draw), transform(draw, applied), "part(")
    batch = Batch(cases, tmp_path, ("-fsanitize=address", "-Wno-unused"))
    for name in cases:
        print(name)
        batch.check(name)
    assert len(applied) >= 5
