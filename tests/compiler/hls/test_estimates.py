"""A call's estimated cycles, against the simulator's count, where memory sets the pace."""

import numpy as np
import pytest

import demac

SOURCE = """\
#include <codir.h>
#pragma codir tp in(x[0:4096]) out(z[0:4096]) on(accelerator)
void wide(const int *x, int *z, codir_slot done) {
    #pragma unroll 8
    for (int i = 0; i < 4096; i++) z[i] = x[i] + 1;
    SIGNAL(done);
}
#pragma codir tp in(x[0:4096]) out(z[0:4096]) on(accelerator)
void backwards(const int *x, int *z, codir_slot done) {
    for (int i = 0; i < 4096; i++) z[i] = x[4095 - i];
    SIGNAL(done);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wide", "backwards"])
def test_an_estimate_is_within_a_tenth(machines, tmp_path, name):
    (tmp_path / "streams.c").write_text(SOURCE)
    entry = demac.load(tmp_path / "streams.c")[name]

    run = machines("sim:cores=1,accelerators=on").run(entry, x=np.arange(4096))

    (estimate,) = (each.cycles for each in entry.accelerators() if each.name == name)
    assert estimate == pytest.approx(run.stats.cycles, rel=0.1)
