"""Traces and reports say what a run did."""

import json
import subprocess
import sys
from base64 import b64decode
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import demac
from demac_runtime.trace import RECORD, Kind, Trace
from tests.patience import PATIENCE

EXAMPLES = Path(__file__).parents[2] / "examples"
TRACED = "cpu:workers=2,trace=on"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = Counter(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def command(*words):
    words = [sys.executable, "-m", "demac", "run", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)


def test_work_and_span_follow_from_the_records():
    a, b, slot = 0x100, 0x200, 0x110
    records = [
        (0, a, a, 0, 0, Kind.START),
        (2, b, 0, 0, 0, Kind.INVOKE),
        (5, slot, 0, 0, 0, Kind.SIGNAL),
        (6, 0, 0, 0, 0, Kind.END),
        (20, b, b, 0, 1, Kind.START),
        (30, slot, 0, 0, 1, Kind.SIGNAL),
        (31, 0, 0, 0, 1, Kind.END),
        (40, slot, a, 1, 0, Kind.FIRING),
        (44, 0, 0, 0, 0, Kind.END),
        (0, 0, 0, 0, 0, 0),
    ]
    trace = Trace.of(None, np.array(records[::-1], RECORD), target="cpu", cores=2)

    assert (trace.duration, trace.work, trace.span) == (44, 6 + 11 + 4, 2 + 10 + 4)


def test_a_chain_has_no_parallelism_and_a_tree_has_much(machines):
    chain = machines(TRACED).run(demac.load(EXAMPLES / "chain.c"), n=500).trace
    tree = machines(TRACED).run(demac.load(EXAMPLES / "fib.c"), n=15).trace

    def longest_path(trace):
        depths = [1] * len(trace.tasks)
        for source, target, *_ in trace.edges.tolist():
            depths[target] = max(depths[target], depths[source] + 1)
        return max(depths)

    assert (len(chain.tasks), longest_path(chain)) == (1000, 1000)
    assert (len(tree.tasks), longest_path(tree)) == (1973 + 986, 15 + 14)


def test_the_trace_has_every_task_and_an_arrow_for_every_signal(tmp_path):
    result = command(
        EXAMPLES / "fib.c", "n=12", "--on", "cpu:workers=2", "--trace", tmp_path / "t.json", "--json"
    )
    stats, trace = json.loads(result.stdout)["stats"], json.loads((tmp_path / "t.json").read_text())
    events = {phase: [e for e in trace["traceEvents"] if e["ph"] == phase] for phase in "MXsf"}

    assert trace["otherData"]["capped"] is False
    assert [e["args"]["name"] for e in events["M"] if "tid" in e] == ["core 0", "core 1"]
    assert Counter(e["name"] for e in events["X"]) == {"fib.check": 465, "fib.adder": 232}
    assert stats["codelets"] == len(events["X"])
    assert Counter(e["name"] for e in events["s"]) == {"invoke": 464, "signal": 464}
    tracks = {e["tid"] for e in events["M"] if "tid" in e}
    assert not tracks & {0, events["X"][0]["pid"]}, "Perfetto would merge these"
    assert {e["tid"] for e in events["X"]} <= tracks
    for core in tracks:
        spans = [(e["ts"], e["ts"] + e["dur"]) for e in events["X"] if e["tid"] == core]
        assert all(end <= start + 1e-6 for (_, end), (start, _) in pairwise(spans))
    for tail, head in zip(events["s"], events["f"], strict=True):
        assert tail["id"] == head["id"] and tail["ts"] <= head["ts"]


def test_a_capped_trace_says_so_and_the_run_is_whole(tmp_path):
    result = command(EXAMPLES / "fib.c", "n=26", "--report", tmp_path / "r.html")

    assert "result = 121393" in result.stdout
    assert "the trace is capped" in result.stderr
    assert "The trace is capped" in (tmp_path / "r.html").read_text()


def test_a_run_that_fails_leaves_its_trace_and_report(tmp_path):
    files = ("--trace", tmp_path / "t.json", "--report", tmp_path / "r.html")
    result = command(EXAMPLES / "stuck.c", "n=2", *files)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]

    assert result.returncode == 1 and "deadlock" in result.stderr
    assert sum(event["ph"] == "X" for event in events) == 3
    assert "still waits for 1 of 3 signals" in (tmp_path / "r.html").read_text()


def test_the_page_stands_alone_and_names_stay_text(machines, tmp_path):
    source = tmp_path / "<img src=x>&.c"
    source.write_text((EXAMPLES / "heat.c").read_text())
    program = demac.load(source)
    run = machines(TRACED).run(program, n=10, steps=3, rod=[1] * 10)
    demac.save_report(run, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())

    assert page.links == ["data:,"]
    assert {"work", "span", "parallelism", "relax", "heat.step", "24", f"{source}:7"} <= set(page.texts)
    for shown, text in (
        (program, "in(from[0:length + 2]) out(to[0:length])"),
        (run, "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1]"),
    ):
        fragment = Page(shown._repr_html_())
        assert text in fragment.texts and not fragment.tags["script"]
        assert all(link.startswith("data:image/svg+xml;base64,") for link in fragment.links)
    (drawing,) = Page(program._repr_html_()).links
    assert "relax" in ElementTree.fromstring(b64decode(drawing.partition(",")[2])).itertext()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--trace", EXAMPLES), "is a folder"),
        (("--report", EXAMPLES / "fib.c"), "would overwrite the source"),
        (("--trace", "same", "--report", "./same"), "both name"),
        (("--trace", "t.json", "--on", "cpu:check=on"), "cannot be traced"),
    ],
)
def test_a_bad_request_is_refused_before_the_run(options, message):
    result = command(EXAMPLES / "fib.c", "n=90", *options)
    assert result.returncode == 2 and message in result.stderr


def test_saving_needs_a_traced_run(machines, tmp_path):
    run = machines("cpu:workers=2").run(demac.load(EXAMPLES / "fib.c"), n=3)
    with pytest.raises(demac.RequestError, match="trace=on"):
        demac.save_trace(run, tmp_path / "t.json")
