"""The hot loops of the example applications."""

from pathlib import Path

import pytest

from demac_mapper.analyses import dependence
from demac_mapper.meta.project import Project
from demac_mapper.plain.lowering import lower
from demac_mapper.plain.printing import Printer

EXAMPLES = Path(__file__).parents[3] / "examples" / "mapping"

# The sections of the first loop in a function.
HOT = {
    ("adpredictor.c", "predict"): {"in seen[0:count]", "out learnt[0:count]"},
    ("digits.c", "recognise"): {"in unknown[0:64]", "in known[0:500]", "out guesses[0:64]"},
    ("kmeans.cpp", "classify"): {"in points[0:1024]", "in centres[0:16]", "out classes[0:1024]"},
    ("nbody.cpp", "attract"): {"in bodies[0:count]", "out accelerations[0:count]"},
    ("optical_flow.c", "track"): {"in before[0:64]", "in after[1:62]", "inout gradients[1:62]"},
    ("rendering.c", "render"): {"in mesh[0:1024]", "out facets[0:1024]"},
}


@pytest.mark.parametrize(("source", "function"), HOT)
def test_a_hot_loop_is_parallel_with_tight_sections(source, function):
    loop = next(Project(EXAMPLES / source).function(function).walk("Loop"))
    verdict, show = dependence.parallel_loop(loop), Printer().expression
    assert verdict.parallel, verdict.reason
    found = dependence.sections(lower(loop)).items()
    spelt = {f"{s.access} {v.name}[{show(s.extent.first)}:{show(s.extent.length)}]" for v, s in found}
    assert spelt >= HOT[source, function]
