"""`demac graph` and `demac.graph`, as a user has them: without torch."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import demac

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
TWO = """\
void two(int n, unsigned *a, unsigned *b)
{
    for (int i = 1; i < n; i++)
        a[i] = a[i - 1] * 3 + a[i];
    for (int i = 1; i < n; i++)
        b[i] = b[i - 1] * 5 + b[i];
}
"""


def command(*words, cwd=None):
    script = "import sys; sys.modules.update(torch=None, scipy=None); from demac.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "graph", "--json", *map(str, words)], capture_output=True, cwd=cwd
    )
    assert b"Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def test_a_main_is_partitioned_drawn_and_exported(tmp_path):
    source = tmp_path / "<b>&.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\nunsigned a[999], b[999];\n"
        + TWO
        + "int main(int c, char **v) { two(atoi(v[1]) * getchar(), a, b);"
        + 'fclose(fopen("made", "w")); return a[9]; }'
    )
    options = ("--clusters", 2, "--report", "g.html", "--graphml", "g.xml", "--whole", "--stdin", "in")
    (tmp_path / "in").write_bytes(bytes([9]))

    status, found = command(source.name, *options, "--", 100, cwd=tmp_path)

    assert status == 0 and sum(each["nodes"] for each in found["clusters"]) == found["nodes"] > 9000
    assert [each["lines"] for each in found["clusters"]] == [["<b>&.c:6-7"], ["<b>&.c:8-9"]]
    assert found["cut"] == sum(size for *_, size in found["edges"]) < 100
    graph = ElementTree.parse(tmp_path / "g.xml").find(f"{GRAPHML}graph")
    cluster = {n.get("id"): n.find("*[@key='cluster']").text for n in graph.findall(f"{GRAPHML}node")}
    cut = [e for e in graph.findall(f"{GRAPHML}edge") if cluster[e.get("source")] != cluster[e.get("target")]]
    assert (len(cluster), sum(int(e.find("*[@key='bytes']").text) for e in cut)) == (
        found["nodes"],
        found["cut"],
    )
    page = (tmp_path / "g.html").read_text()
    assert page.count("<svg") == 2 and "&lt;b&gt;&amp;.c:6-7" in page and "<b>" not in page
    assert not (tmp_path / "made").exists()


def test_a_function_takes_its_arguments_by_name(tmp_path):
    (tmp_path / "two.c").write_text(TWO)
    arguments = {"n": 500, "a": np.arange(500), "b": np.arange(500)}

    report = demac.graph(demac.load(tmp_path / "two.c").two, arguments, clusters=2, partitioner="metis")

    assert [each.lines[0].rpartition(":")[2] for each in report.clusters] == ["3-4", "5-6"]
    assert report.cut < 500 * 9 and {each.device for each in report.clusters} == {"host"}


def test_a_codelet_program_is_traced_without_its_scheduler():
    fib = demac.load(EXAMPLES / "fib.c").fib

    small, large = (demac.graph(fib, {"n": n}, target="cpu", partitioner="kmeans") for n in (10, 16))

    assert large.nodes / small.nodes == pytest.approx(3193 / 177, rel=0.1)
    assert large.parallelism > 3 * small.parallelism


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["n=5", "--partitioner", "metiss"], "`metis`"),
        (["n=5", "--clusters", "0"], "from 1 to the limit of 64"),
        (["n=5", "--memory", "3"], "--memory"),
        (["n=5", "--whole"], "--graphml"),
        (["n=5", "--on", "cluster:nodes=2"], "sim:cores=N"),
        (["n=5", "--report", EXAMPLES / "fib.c"], "overwrite"),
        (["m=5"], "no argument `m`"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(words, said):
    status, found = command(EXAMPLES / "fib.c", *words)

    assert status == 2 and said in found["error"]["message"]
