"""Execution graphs of small programs whose dependences are known."""

from collections import Counter

import numpy as np
import pytest

from demac.meta import Compiler, Project, Workload
from demac_mapper import trials
from demac_mapper.execution import passes, tracing
from demac_mapper.execution.graph import KINDS
from demac_mapper.execution.tracing import room
from demac_mapper.execution.tracing.control import deciders
from demac_runtime.errors import FaultError, RunTimeoutError

FLOWS = """\
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
int words[2000], copy[1000]; char bytes[8];
APART void put(int *to, int n) { for (int i = 0; i < n; i++) to[i] = i ^ 5; }
APART int get(const int *from, int n) { int s = 0; for (int i = 0; i < n; i++) s ^= from[i]; return s; }
APART void put_byte(char *to) { *to = 1; }
APART int get_byte(const char *from) { return *from; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), shift = atoi(argv[2]);
    put(words, n);
    int a = get(words + shift, n);
    put_byte(bytes + argc);
    put_byte(bytes + argc - 1);
    int b = get_byte(bytes + argc);
    memcpy(copy, words, n * sizeof *copy);
    int c = get(copy, n);
    if (argc > 7) abort();
    return (a + b + c) * (argc - 3);
}
"""


@pytest.fixture(scope="module")
def flows():
    with tracing.built(Project(texts={"flows.c": FLOWS})) as program:
        yield lambda *words, **given: tracing.traced(program, Workload(tuple(map(str, words))), **given)


def between_lines(graph, kind):
    """The bytes that go from each line of `main` to each other."""
    line = np.array([(graph.sites.stack(place) or [(0, 0)])[0][1] for place in range(len(graph.counts()))])
    edges, totals = graph.edges[graph.edges.kinds == KINDS.index(kind)], Counter()
    ends = (line[graph.places[each]].tolist() for each in (edges.sources, edges.targets))
    for a, b, size in zip(*ends, edges.weights.tolist(), strict=True):
        totals[a, b] += size
    return {pair: size for pair, size in totals.items() if pair[0] != pair[1]}


@pytest.mark.parametrize(("shift", "shared"), [(0, 400), (70, 120), (100, 0)])
def test_memory_edges_follow_the_addresses_of_this_run_byte_by_byte(flows, shift, shared):
    expected = {(11, 12): shared, (13, 15): 1, (11, 16): 400, (16, 17): 400}

    assert between_lines(flows(100, shift), "memory") == {pair: n for pair, n in expected.items() if n}


def test_values_pass_through_calls_and_what_follows_a_loop_does_not_depend_on_its_branch(flows):
    graph = flows(100, 0)

    assert {(10, 11), (10, 12), (12, 19), (15, 19), (17, 19)} <= between_lines(graph, "data").keys()
    assert (11, 12) not in between_lines(graph, "data")
    assert between_lines(graph, "control").keys() == {(18, 19)}


def test_each_executed_instruction_is_a_node_and_every_edge_leads_forward(flows):
    small, large = flows(100, 0), flows(300, 0)
    opcodes = [Counter(map(each.sites.opcode, each.places.tolist())) for each in (small, large)]

    assert [opcodes[1][name] - opcodes[0][name] for name in ("store", "load", "ret")] == [200, 400, 0]
    assert len(large) == large.instructions and (large.edges.sources < large.edges.targets).all()
    assert 300 < passes.span(large) < len(large) / 5  # three loops at once, each a chain


def test_a_long_run_is_merged_within_its_memory_and_loses_no_bytes_between_nodes():
    text = (
        "int a[5000]; int main(void) { for (int i = 0; i < 40000; i++) a[i % 5000] += a[i * 7 % 4999] + i; }"
    )
    with tracing.built(Project(texts={"long.c": text})) as program:
        exact, merged = (tracing.traced(program, Workload(), memory) for memory in (1 << 28, 1 << 20))

    def totals(graph, grain):
        edges = graph.edges
        a, b = (each.astype(np.int64) // grain for each in (edges.sources, edges.targets))
        keys, inverse = np.unique(((a << 24 | b) << 2 | edges.kinds)[a != b], return_inverse=True)
        return keys.tolist(), np.bincount(inverse, edges.weights[a != b]).tolist()

    assert exact.grain == 1 < merged.grain and merged.instructions == exact.instructions
    assert 4 * len(merged) + 13 * len(merged.edges) < 1 << 20
    assert totals(merged, 1) == totals(exact, merged.grain)
    assert merged.counts() == pytest.approx(exact.counts(), rel=0.2, abs=2 * merged.grain)


HARD_C = """\
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
struct big { double a[9]; char name[3]; };
typedef float four __attribute__((vector_size(16)));
static jmp_buf back; static atomic_int turns; volatile long double wide = 2; four lanes = {1, 2, 3, 4};
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void dive(int n) { if (!n) longjmp(back, 1); dive(n - 1); puts("never"); }
static int sum(int n, ...) {
    va_list all; va_start(all, n); int s = 0;
    while (n--) s += va_arg(all, int);
    va_end(all); return s;
}
__attribute__((noinline)) struct big twice(struct big b) { b.a[3] *= 2; return b; }
static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static void *other(void *unused) { turns += fib(10); return unused; }
int main(int argc, char **argv) {
    int keys[argc + 4], expected = 55;
    for (int i = 0; i < argc + 4; i++) keys[i] = i * 7 % 5;
    qsort(keys, argc + 4, sizeof *keys, order);
    if (!setjmp(back)) dive(50);
    static void *const ways[] = {&&one, &&two};
    goto *ways[argc & 1];
two: switch (keys[2]) { case 0: puts("a"); break; case 2: puts("é"); case 7: wide *= 3; }
one:; pthread_t thread; pthread_create(&thread, 0, other, 0); pthread_join(thread, 0);
    atomic_compare_exchange_strong(&turns, &expected, 56);
    fflush(stdout);
    if (!fork()) _exit(fib(15) & 1);
    wait(0);
    lanes *= lanes; __asm__ volatile("" ::: "memory");
    struct big b = {{0, 0, 0, argc}, "hi"};
    printf("%d %d %g %Lg %g %d\\n", sum(3, 1, 2, keys[4]), fib(12), twice(b).a[3], wide, lanes[2], turns);
    fflush(stdout);
    _exit(3);
}
"""
HARD_CPP = """\
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>
struct Shape { virtual ~Shape() = default; virtual int area() const = 0; };
struct Square : Shape { int side; Square(int s) : side(s) {} int area() const { return side * side; } };
static std::map<std::string, int> names{{"three", 3}};
int main() {
    std::vector<std::unique_ptr<Shape>> all;
    for (int i = 0; i < 9; i++) all.push_back(std::make_unique<Square>(i));
    try {
        for (auto &each : all) if (each->area() > 40) throw std::runtime_error("large");
    } catch (const std::exception &error) { std::cout << error.what() << names.at("three") << "\\n"; }
}
"""


@pytest.mark.parametrize(
    ("name", "text", "caveats"), [("a b é.c", HARD_C, 1), ("hard.cpp", HARD_CPP, 0)], ids=["c", "c++"]
)
def test_a_traced_program_does_what_it_did(name, text, caveats):
    project = Project(texts={name: text})

    with tracing.built(project) as program, room.opened(1 << 26) as own:
        behaviour, graph = trials.executed(program, Workload(), own.environment), own.graph()

    assert trials.difference(Compiler().run(project), behaviour) is None
    assert len(graph) > 300 and (graph.edges.sources < graph.edges.targets).all()
    assert len(graph.caveats) == caveats
    assert name in {frame[0] for place in graph.places.tolist() for frame in graph.sites.stack(place)}


def test_a_crash_and_an_endless_loop_end_with_errors():
    text = "volatile int v; int main(int n, char **w) { if (n > 1) *(volatile int *)8 = 1; for (;;) v++; }"
    with tracing.built(Project(texts={"bad.c": text})) as program:
        with pytest.raises(FaultError, match="crashes"):
            tracing.traced(program, Workload(("x",)))
        with pytest.raises(RunTimeoutError):
            tracing.traced(program, Workload(timeout=0.3), 1 << 20)


def test_control_dependence_of_a_loop_around_a_branch():
    flow = {
        "entry": ["head"],
        "head": ["if", "end"],
        "if": ["then", "step"],
        "then": ["step"],
        "step": ["head"],
    }

    found = deciders(flow | {"end": []})

    assert found == {
        "entry": [],
        "head": ["head"],
        "if": ["head"],
        "then": ["if"],
        "step": ["head"],
        "end": [],
    }
