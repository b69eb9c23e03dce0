"""The accelerators' report, from records that are written out here."""

from demac_report import accelerators
from demac_runtime.accelerators import Accelerator, Footprint, LoopReport
from demac_runtime.errors import Location

EXPECTED = """\
fir: accelerator 0123456789abcdef, for 50 MHz on an ECP5
  cycles     depend on the call
  footprint  about 1,200 LUTs, 900 flip-flops, 1 block RAM, 0 multipliers
  memories   taps: 64 bytes
             x: streamed
  operators  none

  loop        trips  interval  depth  cycles
  fir.c:8         ?         -      2       ?
    fir.c:10  1,024         3     11   3,080
      - flattened with lines 11, dot.h:4
      - limit: the sum's recurrence
      - unrolled by 2
  (? depends on the call)
"""


def test_loops_are_a_table_with_their_remarks():
    flattened = (Location("fir.c", 11), Location("dot.h", 4))
    loops = (
        LoopReport(Location("fir.c", 8), 0, None, None, 2, None),
        LoopReport(
            Location("fir.c", 10), 1, 1024, 3, 11, 3080, "the sum's recurrence", flattened, ("unrolled by 2",)
        ),
    )
    parts = {"footprint": Footprint(1200, 900, 1), "memories": ("taps: 64 bytes", "x: streamed")}

    assert (
        accelerators.text([Accelerator("fir", "0123456789abcdef", "", 4, 1, loops=loops, **parts)])
        == EXPECTED
    )
