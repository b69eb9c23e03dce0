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
        ("sim:waves=C:/é x=1/a b.FST, cores=2", SimTarget(cores=2, waves="C:/é x=1/a b.FST")),
        ("sim:waves = [a,cores=1,[b].vcd] ,cores=2", SimTarget(cores=2, waves="a,cores=1,[b].vcd")),
        ("sim:waves=[ a.vcd]", SimTarget(waves=" a.vcd")),
        ("sim:waves=[1].vcd,cores=2", SimTarget(cores=2, waves="[1].vcd")),
        ("sim:waves=[a.vcd,cores=2", SimTarget(cores=2, waves="[a.vcd")),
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
        ("sim:scheduling=dedicated", "add `scheduler=software`"),
        ("sim:cores=1,scheduler=software,scheduling=dedicated", "`cores` must be 2 or more"),
        ("sim:scheduler=software,queue=8", "hardware scheduler's queues"),
        ("sim:cores=1,", "not key=value"),
        ("sim:waves=a.txt", "ends in `.fst` or `.vcd`"),
        ("sim:waves=", "ends in `.fst` or `.vcd`"),
        ("sim:waves=a,b.vcd", "in brackets if it has a comma"),
    ],
)
def test_a_wrong_target_says_what_was_expected(text, cause):
    with pytest.raises(TargetError, match=cause):
        parse_target(text)
