"""Profiles count every loop exactly, and the modelled host charges what its table says."""

import pytest

from demac_mapper import hosts
from demac_mapper.analyses import timing
from demac_mapper.errors import RefusedError
from demac_mapper.meta.project import Project
from demac_mapper.trials import Workload

AWKWARD = """\
#include <stdlib.h>
#define REPEAT(i, n) for (int i = 0; i < n; i++)
volatile int sink;
int walk(int depth) {
    for (int i = 0; i < 2 && depth; i++) walk(depth - 1);
    return 0;
}
int main(int argc, char **argv) {
#pragma GCC unroll 2
    for (int i = 0; i < atoi(argv[1]); i++) for (int j = 0; j < i; j++) if (j) sink++; else continue;
    REPEAT(k, 7) sink++;
    do { if (sink) break; } while (1);
    if (argc > 5) while (sink);
    walk(3);
    goto inside;
    while (sink < 0) { inside: sink++; }
    for (int n = 0; ; n++) { if (n == 4) goto out; }
out:
    for (;;) exit(0);
}
"""


@pytest.mark.parametrize("modelled", [False, True])
def test_entries_and_iterations_are_exact_however_a_loop_is_left(modelled):
    project = Project(texts={"app.c": AWKWARD})

    profile = timing.time_loops(project, Workload(("10",)), modelled=modelled)

    times = [profile.of(loop) for loop in project.query("Loop").nodes()]
    assert [each.entries for each in times] == [15, 1, 10, 1, 1, 0, 0, 1, 1]
    assert [each.iterations for each in times[:-1]] == [14, 10, 45, 7, 1, 0, 0, 5]
    assert all(each.seconds <= profile.seconds for each in times)
    assert project.text() == AWKWARD


MODELLED = """\
template <typename T> T scaled(T *x, T a, int n) {
    for (int i = 0; i < n; i++) x[i] = x[i] * a + 1;
    return x[0];
}
constexpr int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return s; }
static_assert(sum(3) == 3);
float data[1000];
int main() {
    for (int i = 0; i < 10; i++) data[i] /= 3.0f;
    return scaled(data, 2.0f, 1000) != 1;
}
"""


def test_the_model_adds_up_its_table_and_hotspots_follow():
    project = Project(texts={"app.cpp": MODELLED})
    long, _, short = project.query("For").nodes()

    profile = timing.time_loops(project, modelled=True)

    load = store = 1
    header, multiply, add, divide = 1.5, 3, 2.5, 12.5
    cycles = [profile.of(loop).seconds * hosts.HERTZ for loop in (long, short)]
    assert cycles[0] == pytest.approx(1000 * (header + load + multiply + add + store))
    assert cycles[1] == pytest.approx(10 * (header + load + divide + store))
    assert timing.hotspots(profile, 0.5) == [long]
    assert timing.hotspots(profile, 0.001) == [long, short]


def test_a_function_is_timed_with_all_its_calls():
    project = Project(texts={"app.c": AWKWARD})
    workload = Workload(("10",))

    walk = timing.time_function(project.function("walk"), workload, modelled=True)
    everything = timing.time_functions(project, workload, modelled=True)

    assert walk.entries == 15
    assert [each.name for each in timing.hotspots(everything, 0)] == ["main", "walk"]
    assert 0 < walk.seconds == everything.of(project.function("walk")).seconds < everything.seconds
    with pytest.raises(RefusedError, match="only a function"):
        timing.time_function(project.query("For").nodes()[0])
