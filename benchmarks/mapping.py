"""The six plain applications on the FPGA, beside one core, the modelled host and tuned versions."""

import statistics
from collections.abc import Iterator
from functools import cache

from demac.meta import Compiler, Design, Mapping, Project, Report, map_program

from .figures import EXAMPLES, PROGRAMS, Figure, check

TARGET = "sim:cores=1"
APPLICATIONS = sorted(path for path in (EXAMPLES / "mapping").iterdir() if path.suffix in (".c", ".cpp"))
TUNED = {
    "nbody.cpp": "attract",
    "kmeans.cpp": "classify",
    "adpredictor.c": "predict",
    "digits.c": "recognise",
}
"""The function that a file in `programs/tuned` replaces."""
_TARGETS = dict.fromkeys(list(TUNED)[:3], 85)


@cache
def mapped(name: str) -> Report:
    return map_program(Project(EXAMPLES / "mapping" / name), TARGET, fresh=True, partitioner="none")


def on_one_core(name: str, lines: list[int]) -> dict[int, int]:
    """The same loops as they are written."""

    def strategy(mapping: Mapping) -> None:
        for loop in mapping.project.query("loop:Loop", lambda loop: loop.line in lines).nodes():
            mapping.place(loop, Design("cores"))

    report = map_program(Project(EXAMPLES / "mapping" / name), TARGET, strategy=strategy, fresh=True)
    return {loop.line: loop.cycles or 0 for loop in report.kernels}


def beside_a_core() -> Iterator[Figure]:
    """The kernels are those that the mapper moves unasked, because they beat the modelled host."""
    gains = []
    for name in (path.name for path in APPLICATIONS):
        report = mapped(name)
        slow = on_one_core(name, [loop.line for loop in report.kernels])
        yield Figure(f"{name}: kernels", len(report.kernels), at_least=1)
        for loop in report.kernels:
            title = f"{name}:{loop.line}"
            assert loop.cycles and loop.gain
            yield Figure(f"{title}: cycles on one core", slow[loop.line])
            yield Figure(f"{title}: cycles on the {loop.placed}", loop.cycles)
            gains.append(slow[loop.line] / loop.cycles)
            yield Figure(f"{title}: times faster than one core", gains[-1], at_least=3)
            yield Figure(f"{title}: microseconds on the modelled host", 1e6 * loop.seconds)
            yield Figure(f"{title}: times faster than the modelled host, with transfers", loop.gain)
        yield Figure(
            f"{name}: times faster than the modelled host, whole", report.seconds / report.mapped_seconds
        )
    yield Figure(
        "mapped: times faster than one core, in geometric mean", statistics.geometric_mean(gains), 20
    )


def tuned_project(name: str) -> Project:
    project = Project(EXAMPLES / "mapping" / name)
    text = (PROGRAMS / "tuned" / name).with_suffix(".h").read_text()
    project.function(TUNED[name]).instrument("replace", text)
    project.modules[0].instrument("begin", "#include <string.h>")
    return Project(texts={name: project.text()})


def beside_tuned() -> Iterator[Figure]:
    """The search runs on the tuned source too, so that it has every advantage."""
    for name, function in TUNED.items():
        project = tuned_project(name)
        check(
            f"the tuned {name}",
            Compiler().run(project).stdout,
            Compiler().run(Project(EXAMPLES / "mapping" / name)).stdout,
        )
        reports = mapped(name), map_program(project, TARGET, fresh=True, partitioner="none")
        automatic, tuned = (
            sum(k.cycles or 0 for k in each.kernels if k.function == function) for each in reports
        )
        yield Figure(f"{name}: cycles of `{function}`, mapped as it is", automatic)
        yield Figure(f"{name}: cycles of `{function}`, tuned by editing", tuned)
        yield Figure(f"{name}: % of the tuned speed", 100 * tuned / automatic, at_least=_TARGETS.get(name))
