"""Outlines count the trips of loops with run-time bounds as the C would."""

from math import prod

import pytest

from demac_compiler.hls.outline import outline
from demac_compiler.hls.refusal import Refusal
from demac_runtime.errors import RequestError

HEAD = """\
#include <codir.h>
#pragma codir tp in(x[0:4 * n]) inout(z[0:4 * n]) on(accelerator)
void k(const int *x, int *z, short small, long long wide, int n, codir_slot done) {
"""


def outlined(body, trips=None, **arguments):
    return outline(f"{HEAD}{body}\nSIGNAL(done); }}", "k", arguments, trips)


def test_trips_follow_from_the_arguments():
    body = """int i = 3;
    for (; i + 7 <= n; i += 7) z[i] = x[i];
    for (; i < n; i++) z[i] = 1;
    for (int j = n; j > small; j -= 2) z[j] += 2;
    for (long j = 0; j < (wide >> 32); j++) z[j] ^= 3;
    for (int j = 200; j < n; j++) z[j] = 4;
    for (const int *p = x; p != x + n; p++) z[0] += *p * z[1];"""

    loops = outlined(body, n=100, small=-10, wide=9 << 32).loops

    assert [loop.trips for loop in loops] == [13, 6, 55, 9, 0, 100]


def test_a_triangle_has_half_the_trips_of_its_square():
    body = "for (int i = 0; i < n; i++)\nfor (int j = 0; j < i; j++) z[j] += x[i];"

    (nest,) = outlined(body, n=400).loops

    assert nest.trips == pytest.approx(400 * 399 / 2, rel=0.02)


def test_the_profile_counts_a_loop_that_its_data_end():
    body = "for (int i = 0; i < n; i++)\nfor (int j = 0; j < x[i]; j++) z[j] += i;"

    loops = outlined(body, {5: 11.0}, n=50).loops

    assert prod(loop.trips for loop in loops) == 550


def test_memory_bounds_a_wide_copy():
    made = outlined("#pragma unroll 8\nfor (int i = 0; i < 4 * n; i++) z[i] = x[i];", n=5000)

    assert made.loops[0].trips == 2500
    assert 20_000 <= made.traffic < made.cycles < 25_000


def test_what_cannot_be_built_is_refused_with_its_line():
    with pytest.raises(Refusal, match="double") as refusal:
        outlined("\nz[0] = x[0] * 0.3;")

    assert refusal.value.at.line == 5
    with pytest.raises(RequestError, match="no accelerator called `other`"):
        outline(HEAD + "SIGNAL(done); }", "other")
