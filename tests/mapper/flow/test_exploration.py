"""The search by estimate finds what pays, keeps to its budget, and knows what hardware cannot do."""

import math
from dataclasses import replace

import pytest

from demac.meta import Design, Platform, Project, RefusedError, Synthesiser, Usage, analyses
from demac_hdl.config import Config
from demac_mapper.analyses.resources import Budget
from demac_mapper.exploration import accelerator_designs
from demac_mapper.generation.kernel import kernel_of

PRODUCT = """\
float a[24][32], x[32], y[24];
void product(void) {
    for (int i = 0; i < 24; i++) {
        float sum = 0;
        for (int j = 0; j < 200; j++) sum += a[i][j % 32] * x[j % 32];
        y[i] = sum;
    }
}
"""
USAGE = Usage({"app.c:3": 24, "app.c:5": 200}, {"app.c:3": 24, "app.c:5": 4800})


@pytest.fixture(scope="module")
def kernel():
    return kernel_of(Project(texts={"app.c": PRODUCT}).query("For").nodes()[0])


def test_lanes_hide_the_latency_of_a_sum_within_a_small_share(kernel):
    budget, tool = Budget(share=0.2), Synthesiser(Platform("sim:cores=1"))

    best = accelerator_designs(kernel, USAGE, budget, math.inf)[0]

    plain = tool.estimate(kernel, usage=USAGE)
    assert plain.cycles == pytest.approx(3 * 4800, rel=0.2)
    assert best.design.lanes > 1 and best.cycles < plain.cycles / 3
    assert budget.claim(best.footprint, best.design.copies) <= 1
    assert tool.estimate(kernel, best.design, USAGE).utilisation.fits


def test_without_time_only_copies_are_chosen(kernel):
    (only,) = accelerator_designs(kernel, USAGE, Budget(), 0)

    assert replace(only.design, copies=1, pieces=1) == Design("accelerator")
    assert only.design.copies > 1


def test_a_full_device_is_refused_with_its_figures(kernel):
    with pytest.raises(RefusedError, match=r"does not fit: .* block RAMs \(1\d\d%\)"):
        accelerator_designs(kernel, USAGE, Budget(machine=Config(cores=9)), 0)


CHECKED = """\
#include <math.h>
#include <stdio.h>
int count;
int fine(const float *x, int n) { for (int i = 0; i < n; i++) count += sqrtf(x[i]) > 2; return count; }
int recursive(int n) { return n < 2 ? n : recursive(n - 1) + recursive(n - 2); }
void indirect(int (*f)(int), int *x) { *x = f(*x); }
void printing(int n) { printf("%d", n); }
double wide(double x) { return x * 0.3; }
float sine(float x) { return sinf(x); }
int rows(int **table) { return table[1][2]; }
"""


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("fine", ""),
        ("recursive", "recurs"),
        ("indirect", "through a pointer"),
        ("printing", "printf"),
        ("wide", "double"),
        ("sine", "sinf"),
        ("rows", "pointers"),
    ],
)
def test_the_synthesis_check_names_what_is_in_the_way(name, reason):
    found = analyses.synthesisable(Project(texts={"app.c": CHECKED}).function(name))

    assert bool(found) == (not reason)
    assert reason in found.reason
