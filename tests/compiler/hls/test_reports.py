"""The report tells the truth about intervals, flattening, forwarding and channels, by line."""

from pathlib import Path

import pytest

import demac

SOURCE = """\
#include <codir.h>
#include <string.h>
#pragma codir tp in(a[0:n * n], x[0:n]) out(y[0:n]) on(accelerator)
void product(const float *a, const float *x, int n, float *y, codir_slot done) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < n; k++) // summing
            sum += a[i * n + k] * x[k];
        y[i] = sum;
    }
    SIGNAL(done);
}
#pragma codir tp in(keys[0:64]) inout(counts[0:16]) on(accelerator)
void count(const int *keys, int *counts, codir_slot done) {
    for (int i = 0; i < 8; i++) // rows
        for (int j = 0; j < 8; j++)
            counts[keys[8 * j + i] & 15]++;
    SIGNAL(done);
}
#pragma codir tp inout(a[0:n], b[0:n]) on(accelerator)
void relax(int *a, int *b, int n, int steps, codir_slot done) {
    while (steps--) {
        for (int i = 1; i < n; i++) // relaxing
            b[i] = a[i - 1] / a[i];
        int *was = a;
        a = b, b = was;
    }
    SIGNAL(done);
}
#pragma codir tp out(y[0:2 * n]) on(accelerator)
void spread(int n, int *y, codir_slot done) {
    for (int i = 0; i < n; i++) { // spreading
        y[i] = i;
        y[n + i] = -i;
    }
    memset(y, 0, n); // clearing
#pragma unroll 4
    for (int i = 0; i < n; i++) y[i] = i * 3; // unrolled
    SIGNAL(done);
}
#pragma codir tp out(y[0:n]) on(accelerator)
static void third(int n, int *y, codir_slot done) { y[0] = n; SIGNAL(done); }
#pragma codir tp in(y[0:n]) out(last) on(accelerator)
static void second(int n, int *y, int *last, codir_slot done) { *last = y[n - 1]; third(n, y, done); }
#pragma codir tp out(y[0:n], last) on(accelerator)
void first(int n, int *y, int *last, codir_slot done) {
    for (int i = 0; i < n; i++) y[i] = i;
    second(n, y, last, done);
}
"""


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE.splitlines(), 1) if text.endswith(f"// {mark}"))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    source = tmp_path_factory.mktemp('a "quoted" é') / "loops.c"
    source.write_text(SOURCE)
    return {each.name: each for each in demac.load(source).product.accelerators()}


def loops_at(report, mark):
    return [loop for loop in report.loops if loop.location.line == line_of(mark)]


def test_a_sum_is_limited_by_its_addition(reports):
    outer, inner = reports["product"].loops

    assert (outer.interval, inner.interval, inner.location.line) == (None, 3, line_of("summing"))
    assert Path(inner.location.file).is_file()
    assert outer.notes[0].startswith("not flattened")
    assert inner.limit == (
        "dependence: `sum` goes from one iteration to the next "
        f"through the float addition at line {line_of('summing') + 1}"
    )


def test_a_histogram_is_flattened_and_forwarded(reports):
    (loop,), line = reports["count"].loops, line_of("rows")

    assert (loop.location.line, [at.line for at in loop.flattened]) == (line, [line + 1])
    assert (loop.trips, loop.interval, loop.limit) == (64, 1, None)
    assert loop.notes[0].startswith(f"the load of `counts` at line {line + 2} is checked at run time")


def test_swapped_buffers_keep_their_own_memories_and_do_not_hold_each_other_up(reports):
    assert [each.split(":")[0] for each in reports["relax"].memories] == ["`a`", "`b`"]
    assert [loop.interval for loop in loops_at(reports["relax"], "relaxing")] == [1]


def test_a_port_is_named_with_the_lines_that_share_it(reports):
    (loop,), line = loops_at(reports["spread"], "spreading"), line_of("spreading")

    assert loop.interval == 2
    assert loop.limit == f"port: 2 stores of `y` at lines {line + 1} and {line + 2} share 1 write port"


def test_loops_that_the_source_does_not_show_are_explained(reports):
    assert loops_at(reports["spread"], "clearing")[0].notes == ("it fills 1 byte in an iteration",)
    assert [loop.notes for loop in loops_at(reports["spread"], "unrolled")] == [
        ("it writes 16 bytes in an iteration, and memory takes 4 in a cycle",),
        ("it runs the iterations that unrolling leaves over",),
    ]


def test_a_chain_says_which_stages_wait_and_why(reports):
    assert reports["first"].memories[-3:] == (
        "a channel of 2 KB takes `y` from `first` to `second`, which run at once",
        "no channel: `third` waits for `first`, as it writes `y`, which the earlier stage writes",
        "no channel: `third` waits for `second`, as it writes `y`, which the earlier stage reads",
    )


def test_a_python_kernel_is_reported_by_its_own_names_and_lines(tmp_path):
    source = tmp_path / "kernel.py"
    source.write_text(
        "import demac\n\n@demac.tp(on='accelerator')\n"
        "def mixed(x: demac.In[demac.f32], k: demac.In[demac.i32], p: demac.i32) -> demac.f32:\n"
        "    total = demac.f32(0)\n    for i in range(len(x)):\n        total += x[i]\n"
        "    return total + demac.f32(k[0] ** p)\n"
    )

    loops = demac.load(source).mixed.accelerators()[0].loops

    assert [(loop.location.file, loop.location.line) for loop in loops] == [
        (str(source), 6),
        (str(source), 8),
    ]
    assert "`total` goes" in loops[0].limit
