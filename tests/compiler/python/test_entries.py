"""Functions as entries: their arguments and outputs, from a file, a live module and a notebook's cells."""

import json
import linecache
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import demac
from demac_compiler import build, python
from demac_runtime.image import Architecture

CPU = "cpu:workers=2"
A, GRID = np.float32([4, 1, 5, 9, 2, 6]), np.float32(np.arange(6).reshape(2, 3))


def test_outputs_get_the_sizes_that_their_uses_show(machines, programs):
    expected = {
        "chunks": 2 * A,
        "product": GRID @ GRID.T,
        "turned": GRID.T,
        "flat": [0, 1, 2, 0, 1, 2],
        "gaps": np.diff(A),
        "inner": [0, *(A[:-2] + A[2:]), 0],
        "backward": A[::-1],
        "counts": [2, 2, 2],
        "pair": [1, 9],
        "whole": GRID / 2,
        "stated": np.full((4, 4), 7),
        "return_0": np.full((3, 2), 3),
        "return_1": [0, 1, 4],
        "return_2": True,
    }
    outputs = machines("cpu:check=on,seed=5").run(programs("outputs").many, n=3, a=A, grid=GRID).outputs
    assert {name: np.asarray(value).tolist() for name, value in outputs.items()} == {
        name: np.asarray(value).tolist() for name, value in expected.items()
    }


def test_an_output_of_no_evident_size_is_given_as_an_array(machines, programs):
    with pytest.raises(demac.ArgumentError, match="does not show how large its output `kept` is"):
        machines(CPU).run(programs("outputs").keep, a=A)
    outputs = machines(CPU).run(programs("outputs").keep, a=A, kept=np.zeros(5)).outputs
    assert (outputs["kept"].tolist(), outputs["return"]) == ([4, 5, 9, 6, 0], 4)


@pytest.mark.parametrize("which", range(4))
def test_a_size_that_was_guessed_too_small_is_a_fault_in_every_mode(machines, programs, which):
    with pytest.raises(demac.FaultError, match="beyond the size that was inferred"):
        machines(CPU).run(programs("outputs").overflow, which=which, a=[1, 2, 3])


def test_a_guess_that_is_large_enough_runs(machines, programs):
    outputs = machines(CPU).run(programs("outputs").overflow, which=4, a=[3, 1, 2]).outputs
    assert (outputs["out"].tolist(), outputs["both"].tolist()) == ([2, 3, 1], [3, 1, 2, 6, 2, 4])


@pytest.mark.parametrize(
    "item",
    [
        "a[i + 1] - a[i]",
        "a[2 * i]",
        "a[i // 2]",
        "sum(a[i + k] * b[k] for k in range(len(b)))",
        "a[i] if i < len(a) else b[i - len(a)]",
    ],
)
def test_an_output_does_not_borrow_a_length_that_its_loop_would_not_fit(tmp_path, item):
    (path := tmp_path / "misfit.py").write_text(
        "from demac import In, Out, f32\n"
        "def f(a: In[f32], b: In[f32], out: Out[f32]):\n"
        f"    for i in range(len(out)): out[i] = {item}\n"
    )
    with pytest.raises(demac.ArgumentError, match="does not show how large its output `out` is"):
        python.read(path).translate("f", {"a": A, "b": A})


def test_what_is_not_annotated_comes_from_the_arguments(machines, programs):
    given = np.zeros(2, np.uint8)
    outputs = machines(CPU).run(programs("outputs").untyped, a=given, b=[1.5, 4]).outputs
    assert list(outputs) == ["a"] and outputs["a"].dtype == np.uint8
    assert (outputs["a"].tolist(), given.tolist()) == ([3, 8], [0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 1, "a": A, "gird": GRID}, "no argument `gird`.*Did you mean `grid`"),
        ({"n": 1, "a": A, "grid": GRID, "pair": 2}, "`pair` is an output"),
        ({"n": 1, "a": np.zeros((2, 2, 2)), "grid": GRID}, "`a` has 3 dimensions"),
    ],
)
def test_wrong_arguments_are_named(machines, programs, arguments, message):
    with pytest.raises(demac.ArgumentError, match=message):
        machines(CPU).run(programs("outputs").many, arguments)


def test_tiles_and_columns_travel_to_another_node(machines, programs):
    a, b = np.arange(12).reshape(3, 4), np.full((3, 4), 100)
    run = machines("cluster:nodes=2").run(programs("outputs").travel, a=a, b=b, timeout=60)
    b[1:, :2] += a[:2, 1:3]
    b[:, 3] += a[::-1, 0]
    b[:2, 1:3] += a.T[:2, 1:]
    assert np.array_equal(run.outputs["b"], b)
    assert [node.tps for node in run.stats.nodes] == [1, 3]


def test_only_calls_that_write_their_own_slices_can_move(tmp_path):
    (path := tmp_path / "moving.py").write_text(
        "from demac import InOut, gather, i32\n"
        "async def own(a: InOut[i32]): a[0] = 1\n"
        "async def common(a: InOut[i32], i: int): a[i] = 1\n"
        "async def main(a: InOut[i32]):\n"
        "    await gather(own(a[i:i + 1]) for i in range(len(a)))\n"
        "    await gather(common(a, i) for i in range(len(a)))\n"
        "    await gather(common(a, 0), common(a, 1))\n"
    )
    translation = build.translator(build.Sources((path,))).translate("main", None)
    image = build.build(build.Sources((path,), translation=translation), Architecture.host())
    assert {each.name: each.movable for each in image.procedures} == {
        "own": True,
        "common": False,
        "main": True,
    }


def test_a_notebook_sees_what_later_cells_redefine(machines, monkeypatch):
    names = {"demac": demac}

    def cell(text):
        """As IPython runs one: its text is only in the line cache."""
        file = f"<cell {len(linecache.cache)}>"
        monkeypatch.setitem(linecache.cache, file, (len(text), None, text.splitlines(keepends=True), file))
        exec(compile(text, file, "exec"), names)
        return machines(CPU).run(names["f"], n=5).outputs["return"]

    assert (
        cell("K = 2\ndef g(n): return n\n@demac.tp\nasync def f(n: int) -> int:\n    return K * g(n)\n") == 10
    )
    assert cell("K = 3\ndef g(n): return -n\n") == -15
    with pytest.raises(demac.SourceError, match=r"<cell \d+>:2:12: .*\n    return n.real"):
        cell("def g(n):\n    return n.real\n")


def test_codelets_keep_their_names_where_c_allows(tmp_path):
    (path := tmp_path / "named.py").write_text(
        "from demac import Slot, codelet, tp\n"
        "@tp\n"
        "def f(done: Slot):\n"
        "    @codelet(0)\n"
        "    def double(): adder.signal()\n"
        "    @codelet(1)\n"
        "    def adder(): print('adder_1'); done.signal()\n"
    )
    text = python.read(path).translate("f", None).text
    assert re.findall(r"cod id\((\w+)\)", text) == ["double_1", "adder"] and '"adder_1' in text


def test_every_process_writes_the_same_c_and_imports_the_translator_only_to_use_it():
    """Otherwise no build would be found in the cache."""
    script = (
        "import sys, pathlib, demac\n"
        "from demac_compiler import python\n"
        "assert [name for name in sys.modules if name.startswith('demac_compiler.python.')] == "
        "['demac_compiler.python.markers']\n"
        "print(python.read(pathlib.Path(sys.argv[1])).translate('queens', {'n': 1}).text, end='')\n"
    )
    queens = Path(__file__).parents[3] / "examples" / "queens.py"
    result = subprocess.run(
        [sys.executable, "-c", script, queens], capture_output=True, text=True, timeout=120, check=True
    )
    assert result.stdout == python.read(queens).translate("queens", {"n": 1}).text


def test_a_procedure_is_never_interpreted():
    @demac.tp
    def double(n: int) -> int:
        return 2 * n

    with pytest.raises(demac.RequestError, match="compiled and never interpreted"):
        double(1)


def test_the_command_runs_a_script_as_windows_saves_it(tmp_path):
    (folder := tmp_path / "mon café").mkdir()
    (folder / "neighbour.py").write_text("def twice(n):\n    return 2 * n\n")
    text = "# é\nfrom neighbour import twice\nprint('loading')\ndef f(n: int) -> int:\n\treturn twice(n)\n"
    text += "import argparse, atexit, os, sys\nargparse.ArgumentParser().parse_args()\nos.chdir('..')\n"
    text += "os.write(1, b'raw')\nprint('real', file=sys.__stdout__)\natexit.register(print, 'bye')\n"
    text += "def main():\n\tprint(f(1))\nif __name__ == '__main__':\n\traise SystemExit(1)"
    (folder / "a script.py").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1"))
    command = [sys.executable, "-m", "demac", "run", str(folder / "a script.py"), "n=21", "--json"]
    command += ["--trace", "trace.json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True, cwd=folder)
    assert json.loads(result.stdout)["outputs"] == {"return": 42}
    assert (folder / "trace.json").exists()
