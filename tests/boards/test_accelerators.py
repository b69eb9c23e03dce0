"""A program's accelerators, from `demac build` to a board."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import demac
from demac.cli import app
from demac_hdl.boards.ecp5.flow import Ecp5Flow
from demac_hdl.boards.flow import Built
from demac_hdl.boards.zynq.flow import ZynqFlow
from demac_hdl.config import Config
from demac_hdl.synthesis.resources import Resources
from demac_runtime.bundles import Bundle
from demac_runtime.fitting import fit
from tests.boards.test_build import answer
from tests.boards.ulx3s.board import Board

SOURCE = Path(__file__).parents[1] / "sim" / "accelerated.c"


@pytest.fixture
def designs(monkeypatch):
    """Stands in for both flows' tools, and keeps what they were asked to build."""
    asked = []

    def build(flow, folder):
        asked.append(flow)
        (folder / "machine.bit").write_text("bits")
        return Built("machine.bit", flow.design.clock_mhz, 99.0, Resources(1, 1, 1, 1), {}, {})

    for flow in (Ecp5Flow, ZynqFlow):
        monkeypatch.setattr(flow, "build", build)
    monkeypatch.setattr(ZynqFlow, "lacks", "")
    return asked


@pytest.mark.parametrize(
    ("board", "megahertz"),
    [("ulx3s-85f", 50), pytest.param("pynq-z2", 25, marks=pytest.mark.slow), ("kv260", 50)],
)
def test_a_bundle_has_the_sources_accelerators_and_says_how_to_build_them_again(
    designs, capsys, monkeypatch, tmp_path, board, megahertz
):
    monkeypatch.chdir(SOURCE.parent)
    words = f"build {SOURCE.name} -D FACTOR=5 --copies wander:2 --board {board} --cores 1 --json -o"

    app([*words.split(), str(tmp_path / "out")], standalone_mode=False)

    expected = demac.load(SOURCE, defines={"FACTOR": 5}).scale.accelerators(megahertz)
    bundle, (flow,) = Bundle.open(tmp_path / "out"), designs
    assert json.loads(capsys.readouterr().out)["accelerators"] == bundle.manifest.accelerators
    assert bundle.manifest.accelerators == [
        {"name": each.name, "digest": each.digest, "copies": copies, "megahertz": megahertz}
        for each, copies in zip(expected, (1, 2), strict=True)
    ]
    assert expected[0].digest.encode() in bundle.contents("reports/accelerators.txt")
    assert flow.forecast(flow.design.config).flip_flops > flow.forecast(Config(cores=1)).flip_flops + sum(
        each.footprint.flip_flops for each in expected
    )

    monkeypatch.chdir(tmp_path)
    app(shlex.split(bundle.rebuild.strip("`"))[1:], standalone_mode=False)
    assert designs[1].design.options == flow.design.options
    assert Bundle.open(bundle.folder).manifest.build_id == bundle.manifest.build_id


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--copies 2", "no SOURCE is given"),
        (f"{SOURCE} --copies wonder:2", "`--copies` names `wonder`"),
        (f"{SOURCE} --copies 17", "`--copies` must be a whole number"),
        (f"{SOURCE} --scheduler software", "need the hardware scheduler"),
        (f"{SOURCE} --cores 6 --copies 8", "6 cores and 16 accelerators does not fit"),
    ],
)
def test_a_wrong_request_is_refused(tmp_path, words, expected):
    refusal = answer(*words.split(), "--board", "ulx3s-85f", "-o", tmp_path / "out", status=2)

    assert expected in refusal["error"]["message"] and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_board_without_accelerators_says_so_or_refuses():
    scale = demac.load(SOURCE).scale

    with Board() as board:
        with demac.connect(board.target) as machine:
            assert (machine.description.synthesis, machine.description.accelerators) == (None, ())
            with pytest.warns(
                demac.AcceleratorWarning, match=r"`demac build \S*accelerated.c --board ulx3s-85f"
            ):
                assert machine.run(scale, n=2, a=[1, 2]).outputs["b"].tolist() == [4, 7]
        with (
            demac.connect(f"{board.target},accelerators=on") as machine,
            pytest.raises(demac.TargetError, match="needs an accelerator for `scale`"),
        ):
            machine.run(scale, n=2, a=[1, 2])


@pytest.mark.slow
def test_a_board_runs_calls_in_its_accelerators():
    program, a = demac.load(SOURCE), np.arange(40 * 20)
    config = Config(cores=1, accelerators=fit(program.scale.accelerators(), "1"))

    with Board(config) as board, demac.connect(f"{board.target},accelerators=on") as machine:
        run = machine.run(program.flood, rows=40, n=20, a=a)

    assert np.array_equal(run.outputs["b"], 3 * a + 1) and run.stats.accelerators[0].calls == 40
