"""Which recursions have their base case run in place. The program suite checks their results."""

import re
from pathlib import Path

import pytest

from demac_compiler.build import Sources, emit
from demac_compiler.emission.statements import is_straight
from demac_runtime.image import Architecture

SOURCE = Path(__file__).parents[1] / "programs" / "base_cases.c"


def test_only_base_cases_with_no_other_effect_are_peeled():
    text = emit(Sources((SOURCE,)), Architecture.host(), "c")

    starts = dict(re.findall(r"void codir_task(\d+)_(\w+)\(void \*\);", text))
    peeled = {starts[task] for task in re.findall(r"void codir_peeled_(\d+)\(", text)}
    assert peeled == {"total", "ternary", "countdown"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = ( int32_t ) ( a + b )", True),
        ("x = ( uint8_t ) ( ( int64_t ) ( a ) )", True),
        ("x = ( int32_t ) f ( a )", False),
        ("x = ( int32_t ) ( f ) ( a )", False),
        ("x = ( int32_to ) ( a )", False),
        ("x = table [ sizeof ( int32_t ) ] ( a )", False),
    ],
)
def test_a_cast_to_an_exact_width_is_not_taken_for_a_call(code, expected):
    assert is_straight(code.split()) is expected
