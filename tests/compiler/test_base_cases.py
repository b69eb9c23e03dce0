"""Which recursions have their base case run in place. The program suite checks their results."""

import re
from pathlib import Path

from demac_compiler.build import Sources, emit
from demac_runtime.image import Architecture

SOURCE = Path(__file__).parents[1] / "programs" / "base_cases.c"


def test_only_base_cases_with_no_other_effect_are_peeled():
    text = emit(Sources((SOURCE,)), Architecture.host(), "c")

    starts = dict(re.findall(r"void codir_task(\d+)_(\w+)\(void \*\);", text))
    peeled = {starts[task] for task in re.findall(r"void codir_peeled_(\d+)\(", text)}
    assert peeled == {"total", "ternary", "countdown"}
