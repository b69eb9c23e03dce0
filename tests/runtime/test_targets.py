"""Target strings."""

import pytest

from demac_runtime.errors import TargetError
from demac_runtime.targets import CpuTarget, SimTarget, parse_target


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("cpu: workers = 3, memory=32MiB", CpuTarget(workers=3, memory=32 << 20)),
        ("sim", SimTarget(cores=4, latency=20)),
        ("sim:cores=16,scratchpad=8k", SimTarget(cores=16, scratchpad=8192)),
    ],
)
def test_a_target_reads_back_from_its_own_text(text, target):
    assert parse_target(text) == target == parse_target(str(target))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("simm", "Did you mean `sim`"),
        ("sim:core=2", "Did you mean `cores`"),
        ("sim:4", "not key=value"),
        ("sim:cores=17", "limit of 16"),
        ("sim:cores=1,cores=2", "given twice"),
        ("sim:scratchpad=12K", "power of two"),
    ],
)
def test_a_wrong_target_says_what_was_expected(text, cause):
    with pytest.raises(TargetError, match=cause):
        parse_target(text)
