"""The Verilog that a simulator is built from is the same circuit as the exported one."""

import pytest

from demac_hdl import verilog
from demac_hdl.control.lite import LiteSlave
from demac_hdl.scheduler.slots import SlotUnit
from demac_runtime.errors import ToolError
from demac_sim.condensing import condensed
from demac_toolchain import yosys

PROCESS = r"""module block(clk, go, x, y);
  input clk;
  reg [1:0] \$1 ;
  wire [1:0] \x.copy ;
  wire \x.low ;
  always @(posedge clk)
    x <= \$1 ;
  always @* begin
    if (\$auto$1 ) begin end
    \$1  = x;
    if (go) begin
      \$1 [0] = x[1];
    end
  end
  assign \x.copy  = x;
  assign \x.low  = \x.copy [0];
  assign y = go;
endmodule
"""


def prove_alike(first, second, folder):
    script = []
    for name, text in (("first", first), ("second", second)):
        (folder / f"{name}.v").write_text(text)
        script += [f"read_verilog {name}.v; hierarchy -top block; proc -norom; flatten; opt_clean"]
        script += [f"rename block {name}; design -stash {name}"]
    script += [f"design -copy-from {name} {name}" for name in ("first", "second")]
    script += ["equiv_make first second both; equiv_simple; equiv_induct; equiv_status -assert"]
    yosys.run("; ".join(script), cwd=folder)


@pytest.mark.parametrize("block", [SlotUnit, LiteSlave])
def test_a_block_is_proved_to_be_the_same(block, tmp_path):
    text = verilog.convert(block(), "block")
    short = condensed(text)

    assert short.count("always @*") < text.count("always @*") and short.count("wire") < text.count("wire")
    prove_alike(text, short, tmp_path)
    with pytest.raises(ToolError, match="unproven"):
        prove_alike(text, short.replace("if (rst)", "if (!rst)"), tmp_path)


def test_a_next_value_moves_into_its_register_and_unread_wires_go():
    assert condensed(PROCESS).splitlines()[1:-1] == [
        "  input clk;",
        "  always @(posedge clk) begin",
        "    if (go) begin",
        "      x[0] <= x[1];",
        "    end",
        "  end",
        "  assign y = go;",
    ]
    assert r"assign \x.low " in condensed(PROCESS, keeps_names=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [("y = go", r"y = \$1 [0]"), ("= x[1]", r"= \$1 [1]"), (r"\$1 [0] =", "y ="), ("    \\$1  = x;\n", "")],
)
def test_a_process_that_is_more_than_a_next_value_stays(old, new):
    text = PROCESS.replace(old, new)

    assert condensed(text, keeps_names=True) == text
