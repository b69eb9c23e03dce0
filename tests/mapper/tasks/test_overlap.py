"""`demac map` on programs whose parts can overlap, though no loop in them is parallel."""

import json
import subprocess

import pytest

from demac.mapped import run_folder
from demac.meta import Project, map_program

SIM = "sim:cores=4"
CHAINS = """\
#include <stdio.h>
#include <stdlib.h>
static unsigned memory[1500];

static void stir(unsigned *v, int n, unsigned key)
{
    for (int round = 0; round < 4; round++)
        for (int i = 0; i < n; i++)
            v[i] = key = (key ^ v[i]) * 2654435761u + (key >> 15);
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    unsigned *a = memory, *b = memory + atoi(argv[2]), *c = memory + 1000;
    stir(a, n, 1);
    stir(b, n, 2);
    stir(c, n, 3);
    printf("%u %u %u\\n", a[n - 1], b[0], c[n / 2]);
    return 0;
}
"""


def plainly(source, *argv):
    subprocess.run(["gcc", source, "-o", source.with_suffix(""), "-lm"], check=True)
    return subprocess.run([source.with_suffix(""), *argv], capture_output=True, text=True).stdout


@pytest.mark.slow
def test_independent_calls_overlap_on_the_cores_unless_their_arrays_do(tmp_path):
    (source := tmp_path / "chains.c").write_text(CHAINS)
    project, mapped = Project(source), tmp_path / "mapped"

    report = map_program(project, SIM, mapped, argv=["500", "500"], place="cores")

    (group,) = report.groups
    assert group.moved and [task.after for task in group.tasks] == [
        (),
        (0,),
        (),
        (2,),
        (),
        (4,),
    ]  # a key, a loop
    assert [(loop.placed, loop.parallel) for loop in report.loops] == [("cores", False)] * 2
    assert json.loads((mapped / "report.json").read_text())["groups"][0]["cycles"] == group.cycles
    apart, overlapping = (run_folder(mapped, SIM, ["400", shift]) for shift in ("450", "100"))
    assert (apart.printed, overlapping.printed) == (
        plainly(source, "400", "450"),
        plainly(source, "400", "100"),
    )
    assert [each.stats.kernels[0].calls for each in (apart, overlapping)] == [1, 0]
    assert sum(core.busy + core.stalled for core in apart.stats.cores) > 2.5 * apart.stats.cycles


def test_without_proof_the_programs_order_stays(tmp_path):
    text = CHAINS.replace("(key ^ v[i])", "(key ^ memory[key % 1500])").replace("atoi(argv[2])", "500")
    (source := tmp_path / "chains.c").write_text(text.replace("v[i] =", "memory[v - memory + i] ="))

    asked = map_program(Project(source), "cpu:workers=2", argv=["500"], place="cores", partitioner="metis")
    unasked = map_program(Project(source), SIM, argv=["500"], place="cores")

    (group,) = asked.groups
    assert [task.after for task in group.tasks if task.kernel] == [(0,), (1, 2), (3, 4)]
    assert not any(group.moved for group in unasked.groups)


BESIDE = """\
#include <stdio.h>
static unsigned char text[96]; static unsigned sums[96];
int main(int argc, char **argv)
{
    double x = argc;
    for (int i = 0; i < 96; i++) text[i] = i * argc;
    printf("start\\n");
    for (int i = 0; i < 96; i++) {
        unsigned sum = 0;
        for (int j = 0; j < 96; j++) sum += (text[i] + 1000u) / (text[j] + 1u);
        sums[i] = sum;
    }
    for (int i = 0; i < 9000; i++)
        x = x / (x + 0.3) + 1;
    printf("%u %.9f\\n", sums[17], x);
}
"""


def test_what_is_predicted_best_on_the_host_runs_there_meanwhile(tmp_path, monkeypatch):
    from demac_mapper.execution import devices

    def device(cycles, moved, setting):  # the cores would lose, and an accelerator takes long to build
        return "host" if cycles[-1] > 1e20 else "cores"

    monkeypatch.setattr(devices, "device", device)
    monkeypatch.setattr("demac_mapper.hosts.HERTZ", 50e6)
    (source := tmp_path / "beside.c").write_text(BESIDE)

    report = map_program(Project(source), SIM, tmp_path / "mapped", partitioner="kmeans")

    (group,) = report.groups
    assert group.moved and group.beside == (13,) and [task.line for task in group.tasks] == [8]
    for target in (SIM, "cpu:workers=2", "cpu:workers=1"):
        run = run_folder(tmp_path / "mapped", target, ["more"])
        assert run.printed == plainly(source, "more") and run.stats.kernels[0].calls == 1


@pytest.mark.slow
def test_each_task_of_an_example_gets_its_predicted_device(request):
    example = request.config.rootpath / "examples" / "graphs" / "molecules.c"

    report = map_program(Project(example), SIM, partitioner="metis")

    (group,) = (each for each in report.groups if each.moved)
    assert group.gain > 1 and "accelerator" in {task.placed for task in group.tasks}


AWKWARD = """\
#include <cstdio>
#include <cstdlib>
#include <omp.h>
#include <vector>
static int mean(const int *v, int n, double by, unsigned char low, long wide) {
    double s = 0;
    for (int k = 0; k < n; k++) s += v[k] / by + low + wide * wide % 11;
    return s / n;
}
struct Work {
    int scale = 5;
    void run(int *a, int *b, const std::vector<int> &sizes, int k) {
        auto n = sizes.size();
        for (size_t i = 1; i < n; i++) a[i] = (a[i - 1] * scale + 1) % 1000;
        auto m = sizes.size();
        for (size_t i = 1; i < m; i++) b[i] = (b[i - 1] * 7 + 2) % 1000;
        int scale = 3;
        double x = mean(a, n, k, k * 100, k * 20000);
        double y = mean(b, m, scale, k, k);
        printf("%f %f %d\\n", x, y, omp_get_thread_num());
    }
};
int main(int argc, char **argv) {
    std::vector<int> all(200000), sizes(90000);
    Work().run(all.data(), all.data() + atoi(argv[1]), sizes, atoi(argv[2]));
}
"""


def test_conversions_and_names_mean_in_a_group_what_they_meant_in_the_source(tmp_path):
    (source := tmp_path / "awkward.cpp").write_text(AWKWARD)
    subprocess.run(["g++", source, "-o", tmp_path / "plain", "-lgomp"], check=True)

    report = map_program(
        Project(source),
        "cpu:workers=2",
        tmp_path / "m",
        argv=["100000", "1"],
        place="cores",
        partitioner="metis",
    )

    assert [(g.line, g.last_line) for g in report.groups if g.moved] == [(14, 16), (18, 19)]
    for words in (["100000", "7"], ["5", "9"]):
        expected = subprocess.run([tmp_path / "plain", *words], capture_output=True, text=True).stdout
        assert run_folder(tmp_path / "m", "cpu:workers=2", words).printed == expected
