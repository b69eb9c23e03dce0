"""The file: writers at once, kills, damage, versions, and its round trip through GraphML."""

import os
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from demac import RequestError, kb
from demac.kb import Configuration, KnowledgeBase, KnowledgeError, KnowledgeWarning, Part, Sample, Step
from demac_mapper.knowledge import drawing, store

HERE = Path(__file__).parent
ODD = 'é <&> "x" \\'


def filled(path=None):
    base = KnowledgeBase(path)
    for key, cost in (("fft", 3), ("product", 1), ("window", 9)):
        base.record_all(
            Sample(key, key, target, {"n": n}, cost * n / 1e3, cost * n, n / 1e6, {"loops": cost})
            for n in (100, 200, 400)
            for target in ("sim:cores=4", "cpu:workers=2")
        )
    ways = {"spectral": (Part("fft", {"n": 8}), Part("product"), Part("fft")), ODD: (Part("window"),)}
    base.add_step(Step("convolve", ways, {"precision": 32}))
    base.add_configuration(Configuration("sim:cores=4", 0.25))
    base.add_pairs({("fft", "product"): 7, ("fft", "window"): 1})
    base.remember("trial", {"seconds": [1.5]})
    return base


def contents(base):
    models = [base.models(kernel.key) for kernel in base.kernels()]
    return base.steps(), base.kernels(), base.configurations(), models, base.pairs(), base.notes()


@contextmanager
def writer(path, name, count):
    command = [sys.executable, HERE / "writer.py", path, name, str(count)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_three_queries_coverage_and_merges():
    base = filled()
    assert base.kernels_of("convolve") == {"spectral": ["fft", "product", "fft"], ODD: ["window"]}
    assert base.model("fft", "sim:cores=4").estimate({"n": 800}).cycles == 2400
    assert sorted(base.models("fft")) == ["cpu:workers=2", "sim:cores=4"]
    assert (base.kernels_of("none"), base.model("fft", "none"), base.models("none")) == ({}, None, {})
    assert base.coverage(["fft", "product", "unknown"]) == 2 / 3
    assert [(m.first.name, m.second.name, m.times) for m in base.merges()] == [("fft", "product", 8)]


def test_forgetting_a_kernel_takes_its_edges_and_decompositions():
    base = filled()
    base.forget(kernel="product")
    assert base.kernels_of("convolve") == {ODD: ["window"]}
    assert (base.models("product"), base.pairs()) == ({}, {("fft", "window"): 1})
    base.forget_all()
    assert not any(contents(base))


def test_writers_at_once_and_a_kill_in_mid_write_lose_nothing_committed(tmp_path):
    path = tmp_path / "new" / "base.sqlite"
    with writer(path, "a", 60) as a, writer(path, "b", 60) as b, writer(path, "stuck", 20) as stuck:
        for process in (a, b, stuck):
            assert process.stdout.readline() == "ready\n"
        for process in (a, b, stuck):
            process.stdin.close()
        assert stuck.stdout.readline() == "writing\n"
        stuck.kill()
        assert (a.wait(100), b.wait(100)) == (0, 0)
    with KnowledgeBase(path) as base:
        runs = {kernel.key: base.model(kernel.key, "c").runs for kernel in base.kernels()}
        assert (runs, base.notes()) == ({"a": 60, "b": 60, "stuck": 20, "shared": 140}, {})


def _sql(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


DAMAGE = {
    "not a database": lambda path: path.write_bytes(b"my notes\n" * 500),
    "one byte": lambda path: path.write_bytes(b"x"),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "a page": lambda path: path.write_bytes(
        path.read_bytes()[:8192] + b"\xff" * 4096 + path.read_bytes()[12288:]
    ),
    "newer": lambda path: _sql(path, "PRAGMA user_version = 2"),
    "another's": lambda path: _sql(path, "PRAGMA application_id = 7"),
    "a table": lambda path: _sql(path, "DROP TABLE models"),
    "a row": lambda path: _sql(path, "UPDATE models SET points = '[[1'"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_unusable_file_warns_once_and_is_left_alone(knowledge, damage):
    filled(knowledge).close()
    DAMAGE[damage](knowledge)
    before = knowledge.read_bytes()
    with pytest.warns(KnowledgeWarning, match="nothing is recorded") as heard:
        for _ in range(2):
            with kb.opened() as base:
                base.record(Sample("fft", "fft", "sim:cores=4", {"n": 1}, 2.0))
                assert base.estimate("fft", "sim:cores=4", {"n": 1}).seconds == 2.0
    assert len(heard) == 1
    with pytest.raises(KnowledgeError, match=r"knowledge\.sqlite"), KnowledgeBase(knowledge) as base:
        base.estimate("fft", "sim:cores=4", {"n": 1})
    assert knowledge.read_bytes() == before


@pytest.mark.parametrize("trouble", ["locked", "read-only"])
def test_file_that_cannot_be_written_is_still_read(knowledge, monkeypatch, trouble):
    filled(knowledge).close()
    monkeypatch.setattr(store, "_LENIENT_SECONDS", 0.01)
    with closing(sqlite3.connect(knowledge, isolation_level=None)) as other:
        if trouble == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:  # modes mean nothing to root
            monkeypatch.setattr(os, "access", lambda *_: False)
        with pytest.warns(KnowledgeWarning, match=trouble), kb.opened() as base:
            base.remember("new", 1)
            assert base.notes() == {"trial": {"seconds": [1.5]}, "new": 1}
    assert contents(KnowledgeBase(knowledge)) == contents(filled())


def test_disk_that_fills_in_mid_write_keeps_what_was_there(knowledge):
    filled(knowledge).close()
    with kb.opened() as base, pytest.warns(KnowledgeWarning, match="full"):
        base._store.rows("PRAGMA max_page_count = 1")
        base.together(lambda: [base.remember(key, "x" * 100_000) for key in "ab"])
        assert list(base.notes()) == ["trial", "a", "b"]
    assert contents(KnowledgeBase(knowledge)) == contents(filled())


def test_data_folder_that_is_a_file_stops_nothing_even_if_warnings_are_errors(knowledge):
    knowledge.parents[1].write_text("")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with kb.opened() as base:
            base.remember("key", 1)
            assert base.recall("key") == 1 and "Not a directory" in base.problem


def test_off_touches_no_file(knowledge, monkeypatch):
    monkeypatch.setenv("DEMAC_KB", "off")
    kb.opened().remember("key", 1)
    assert kb.opened().recall("key") is None and not knowledge.parent.exists()


def test_version_1_is_read_in_both_forms(tmp_path):
    _sql(tmp_path / "old", (HERE / "version-1.sql").read_text())
    imported = KnowledgeBase()
    kb.from_graphml(imported, (HERE / "version-1.graphml").read_bytes())
    assert contents(KnowledgeBase(tmp_path / "old")) == contents(imported) == contents(filled())


def test_graphml_round_trip_adds_and_is_idempotent():
    data, base = kb.to_graphml(filled()), KnowledgeBase()
    for _ in range(2):
        assert kb.from_graphml(base, data) == {"steps": 1, "kernels": 3, "configurations": 2, "models": 6}
        assert contents(base) == contents(filled())
    base.record(Sample("fft", "fft", "sim:cores=4", {"n": 7}, 1.0))
    kb.from_graphml(base, data)
    assert base.model("fft", "sim:cores=4").runs == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<graphml", '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml', "document type"),
        ("<graphml", '<!DOCTYPE g [<!ENTITY a SYSTEM "absent.txt">]><graphml', "document type"),
        ("</graphml>", "", "not well-formed"),
        ("utf-8", "klingon", "not well-formed"),
        ("</graph>", "<a>" * 99 + "</a>" * 99 + "</graph>", "nested"),
        ('"demac">1', '"demac">2', "version 2"),
        ('target="n1"', 'target="n99"', "no such node"),
        ('target="n1"', 'target="n4"', "from a step to a configuration"),
        ('node id="n2"', 'node id="n1"', "twice"),
        (">0.25<", ">NaN<", "reconfiguration"),
        ("[[0.3,", "[[-0.3,", "seconds must be"),
        ('{"n": 8.0}', '{"n": "8"}', "must be a number"),
        ('<data key="kind">step</data>', "", "has no `kind`"),
    ],
)
def test_bad_graphml_is_refused_and_changes_nothing(old, new, cause):
    text, base = kb.to_graphml(filled()).decode(), KnowledgeBase()
    base.record(Sample("fft", "fft", "sim:cores=4", {"n": 7}, 1.0))
    before = contents(base)
    with pytest.raises(RequestError, match=cause):
        kb.from_graphml(base, text.replace(old, new, 1).encode())
    assert contents(base) == before


def test_drawings_have_every_node_and_edge():
    picture = ElementTree.fromstring(drawing.svg(filled()))
    assert {"convolve", "fft fft", "sim:cores=4 (0.25 s)", ODD} <= {text.text for text in picture}
    assert len(picture.findall("{*}line")) == drawing.dot(filled()).count(" -> ") == 3 + 6
