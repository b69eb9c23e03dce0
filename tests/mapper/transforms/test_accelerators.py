"""What the accelerator compiler makes of transformed loops."""

import demac
from demac_mapper import transforms
from demac_mapper.meta.project import Project
from tests.mapper.transforms.rig import loops

LOOPS = """
static void product(const float *restrict a, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < 6; i++) {
        y[i] = 0;
        for (int j = 0; j < 64; j++)
            y[i] += a[i * 64 + j] * x[j];
    }
}

static void blur(const int *restrict image, int *restrict out)
{
    for (int y = 1; y < 15; y++)
        for (int x = 1; x < 15; x++) {
            int sum = 0;
            for (int i = -1; i <= 1; i++)
                for (int j = -1; j <= 1; j++)
                    sum += image[(y + i) * 16 + x + j];
            out[y * 16 + x] = sum;
        }
}
"""

PROCEDURE = """
#pragma codir tp in(a[0:384], x[0:64], image[0:256]) out(y[0:6]) inout(out[0:256]) on(accelerator)
void both(const float *a, const float *x, float *y, const int *image, int *out, codir_slot done)
{
    product(a, x, y);
    blur(image, out);
    SIGNAL(done);
}
"""


def test_lanes_hide_an_addition_and_a_window_takes_a_cycle_for_each_element(tmp_path):
    project = Project(texts={"loops.c": LOOPS})
    rows, columns = loops(project, "product")
    transforms.remove_dependency(columns, "y[i]")
    transforms.lanes(rows, 3)
    transforms.local_buffer(rows, "x")
    transforms.window_buffer(loops(project, "blur")[0], "image")
    (tmp_path / "both.c").write_text(f"#include <codir.h>\n{project.text()}{PROCEDURE}")
    (accelerator,) = demac.load(tmp_path / "both.c").both.accelerators()
    pipelines = [(loop.trips, loop.interval) for loop in accelerator.loops if loop.interval]
    # An addition takes 3 cycles, in which the three lanes each start one.
    assert (64, 3) in pipelines
    assert pipelines[-1] == (16 * 16, 1)
