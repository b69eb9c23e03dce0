"""CODIR as text: what the front end writes, what parses back, and each rule of the verifier."""

from pathlib import Path

import pytest

from demac_compiler import build
from demac_compiler.codir import dialect as ir
from demac_compiler.codir.structure import definer, location
from demac_compiler.codir.text import from_text, to_text
from demac_runtime.errors import Location, SourceError
from demac_runtime.image import Architecture

ROOT = Path(__file__).parents[2]
PROGRAMS = sorted([*(ROOT / "examples").glob("*.c"), *(ROOT / "tests" / "programs").iterdir()])


def sources_of(program):
    return build.Sources(tuple(sorted(program.glob("*.c"))) if program.is_dir() else (program,))


def codir(sources, architecture=None):
    return build.emit(sources, architecture or Architecture.host(), "codir")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_text_parses_back_and_is_the_same_for_every_machine(program):
    text = codir(sources_of(program))
    module = from_text(text, "x.mlir")
    assert to_text(module) == text
    generic = from_text(to_text(module, generic=True), "x.mlir")
    assert generic.is_structurally_equivalent(module)
    assert to_text(generic) == text
    assert codir(sources_of(program), Architecture.RV32IM_ZFINX) == text


def test_invokes_signals_and_uses_of_the_frame_are_operations():
    path = ROOT / "examples" / "fib.c"
    ops = list(from_text(codir(build.Sources((path,))), "x.mlir").walk())
    invokes = [op for op in ops if isinstance(op, ir.InvokeOp)]
    assert [location(op) for op in invokes] == [Location(str(path), 14, 13), Location(str(path), 15, 13)]
    assert [definer(op.slot).identifier.data for op in invokes] == ["adder", "adder"]
    assert [type(definer(op.slot)) for op in ops if isinstance(op, ir.SyncOp)] == [ir.DoneOp, ir.DoneOp]
    x = next(op for op in ops if isinstance(op, ir.VariableOp))
    assert sorted(use.operation.text.data for use in x.result.uses) == ["$0 + $1", "&$0"]


def test_text_needs_neither_the_source_nor_its_headers_nor_its_machine(write, run, tmp_path, monkeypatch):
    main = """#include "own.h"
#pragma codir tp out(r[0:WIDTH])
void f(long n, long *r, codir_slot done) { printf("é \\"$0\\" %" PRId64, INT64_MAX); SYNC(n, r, done); }
"""
    header = "#include <codir.h>\n#include <inttypes.h>\n#include <stdio.h>\n#define WIDTH sizeof(long)\n"
    text = codir(write(main, own_h=header))
    for name in ("main.c", "own.h"):
        Path(name).unlink()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    Path("x.mlir").write_text(text, encoding="utf-8")
    sources = build.Sources((Path("x.mlir"),))

    result = run(sources, "f", n=5)
    assert result.outputs["r"].tolist() == [5, 0, 0, 0, 0, 0, 0, 0]
    assert result.printed == f'é "$0" {2**63 - 1}'
    n, r = build.build(sources, Architecture.RV32IM_ZFINX).procedure("f").parameters
    assert (n.type.code, r.sections[0].length.value) == ("i4", 4)


MODULE = """codir.unit "x.c" {
  codir.c "#include <codir.h>"
  codir.procedure "put" {
    %to = codir.parameter "to" "int *$_"
    %done = codir.done
    codir.leaf {
      %seven = codir.expr "7"
      codir.sync %seven, %to to %done
      codir.c ";"
    }
  }
  codir.procedure "f" {
    %r = codir.parameter "r" "int *$_"
    %done = codir.done
    codir.section "out" "r" %r
    %a = codir.slot "a"
    %many, %i = codir.family "many" index "i"
    %x = codir.variable "x" "int $_"
    %zero = codir.expr "0"
    %one = codir.expr "1"
    // FRAME
    codir.codelet %many dep(%zero, %zero) each %one {
      %address = codir.expr "&$0 + $1"(%x, %i)
      codir.invoke @put(%address) to %a
      codir.c ";"
    }
    codir.codelet %a dep(%one, %zero) {
      // BODY
      codir.sync %x, %r to %done
      codir.c ";"
    }
  }
  // UNIT
}
"""
LEAF = "{ %d = codir.done codir.leaf { codir.return } }"


def test_written_text_builds_and_runs(run, tmp_path):
    (tmp_path / "x.mlir").write_text(MODULE)
    result = run(build.Sources((tmp_path / "x.mlir",)), "f")
    assert (result.outputs, result.stats.tps, result.stats.codelets) == ({"r": 7}, 2, 3)


@pytest.mark.parametrize(
    ("place", "line", "cause"),
    [
        ("BODY", "codir.singal %a", "Did you mean `codir.signal`?"),
        ("BODY", 'codir.c "' + "never closed " * 9, "closing string"),
        ("BODY", "codir.signal to", "expected"),
        ("BODY", '"codir.signal"() : () -> ()', "malformed"),
        ("BODY", '%v = codir.variable "v" "int $_"', "cannot be directly inside `codir.codelet`"),
        ("FRAME", "codir.signal %a", "cannot be directly inside `codir.procedure`"),
        ("UNIT", "codir.return", "cannot be directly inside `codir.unit`"),
        ("BODY", '%e = codir.expr "$0"(%e)', "before it is defined"),
        ("BODY", 'codir.c "$0 = $1;"(%x)', "placeholders must be `$0`"),
        ("FRAME", '%v = codir.variable "v" "int v"', "placeholders must be `$_`"),
        ("FRAME", '%v = codir.variable "v w" "int $_"', "not a C identifier"),
        ("FRAME", '%v = codir.variable "a" "int $_"', "declared twice"),
        ("FRAME", '%s = codir.slot "s"', "exactly one codelet"),
        ("FRAME", "codir.initialise %r with %one", "latest variable"),
        ("FRAME", "codir.initialise %x with %i", "outside its codelet"),
        ("FRAME", "codir.codelet %x dep(%one, %one) { codir.return }", "needs a `codir.slot`"),
        ("FRAME", 'codir.section "up" "r" %r', "a section is"),
        ("FRAME", 'codir.section "in" "r" %r[%one]', "a section is"),
        ("FRAME", 'codir.section "in" "x" %x', "must be of a parameter"),
        ("FRAME", 'codir.section "in" "r" %r[%zero, %x]', "only parameters"),
        ("FRAME", 'codir.c "enum { K = sizeof $0 };"(%a)', "only parameters and variables"),
        ("FRAME", "codir.node %one codir.node %one", "more than one `codir.node`"),
        ("BODY", 'codir.c "g($0);"(%done)', "`done` can only be"),
        ("BODY", "codir.expect %done, %one", "`done` can only be"),
        ("BODY", "codir.signal %many", "needs an index"),
        ("BODY", "%m = codir.member %a[%one]", "needs a family"),
        ("BODY", 'codir.c "$0;"(%i)', "outside its codelet"),
        ("BODY", "codir.invoke @absent() to %a", "not defined in any source"),
        ("BODY", "codir.invoke @put() to %a", "takes 1 arguments"),
        ("BODY", "codir.invoke @put(%a) to %done", "cannot go to a tail invoke"),
        ("UNIT", f'codir.procedure "f" {LEAF}', "`f` is already defined"),
        ("UNIT", f'codir.procedure "g" id "f" {LEAF}', "the id `f` is already used"),
        ("UNIT", f'codir.procedure "g" on "moon" {LEAF}', "`on` takes"),
        ("UNIT", 'codir.procedure "g" { codir.leaf { codir.return } }', "exactly one `codir.done`"),
        ("UNIT", 'codir.procedure "g" { %d = codir.done }', "either codelets or one leaf"),
    ],
)
def test_the_verifier_names_the_line_that_breaks_a_rule(place, line, cause):
    number = MODULE[: MODULE.index(f"// {place}")].count("\n") + 1
    with pytest.raises(SourceError) as caught:
        from_text(MODULE.replace(f"// {place}", line), "x.mlir")
    assert cause in str(caught.value)
    assert str(caught.value).startswith(f"x.mlir:{number}:")


def test_an_accelerator_must_be_a_leaf():
    with pytest.raises(SourceError, match=r"x.mlir:12:3: `on\(accelerator\)` needs a leaf"):
        from_text(MODULE.replace('"f" {', '"f" on "accelerator" {'), "x.mlir")


def test_a_mistake_in_written_c_text_points_at_its_operation(tmp_path):
    (tmp_path / "x.mlir").write_text(MODULE.replace("// BODY", 'codir.c "$0 = absent;"(%x)'))
    with pytest.raises(SourceError, match=r"x.mlir:28:21: use of undeclared identifier 'absent'"):
        build.procedures(build.Sources((tmp_path / "x.mlir",)))


def test_the_graph_has_a_cluster_for_each_procedure_and_every_edge():
    text = build.emit(build.Sources((ROOT / "examples" / "stuck.c",)), Architecture.host(), "dot")
    lines = [line.strip() for line in text.splitlines()]
    assert [line for line in lines if line.startswith("label=")] == ['label="identity";', 'label="stuck";']
    assert 'p1_1 [label="adder\\ndep(3, 0)"];' in lines
    assert {line for line in lines if "->" in line} == {
        "p0 -> p0_0;",
        "p0_0 -> p0_done;",
        "p1 -> p1_0;",
        'p1_0 -> p0 [style=bold, label="invoke"];',
        "p0_done -> p1_1 [style=dashed];",
        "p1_1 -> p1_done;",
    }


def test_names_and_clauses_stay_text_in_the_graph(write):
    main = r"""#include <codir.h>
#pragma codir tp
void digraph(codir_slot done) {
    #pragma codir cod id(node) dep(sizeof "\"];" - 4, 0)
    { SIGNAL(done); }
}"""
    text = build.emit(write(main), Architecture.host(), "dot")
    assert r'p0_0 [label="node\ndep(sizeof \"\\\"];\" - 4, 0)"];' in text


@pytest.mark.parametrize(
    ("page", "language", "suffix"), [("language", "c", ".c"), ("compiler", "mlir", ".mlir")]
)
def test_the_manual_s_example_runs(run, tmp_path, page, language, suffix):
    manual = (ROOT / "docs" / f"{page}.md").read_text()
    path = tmp_path / f"fib{suffix}"
    path.write_text(manual.split(f"```{language}\n")[1].split("```")[0])
    assert run(build.Sources((path,)), "fib", n=10).outputs == {"result": 55}


@pytest.mark.parametrize("generic", [False, True])
def test_text_has_a_version_and_a_later_one_is_refused(generic):
    module = from_text(codir(sources_of(ROOT / "examples" / "fib.c")), "a.mlir")
    text = to_text(module, generic=generic)
    assert "codir.version = 1" in text

    later = text.replace("codir.version = 1", "codir.version = 2").replace("codir.sync", "codir.novelty")
    with pytest.raises(SourceError, match="version 2 of CODIR, and this demac reads version 1"):
        from_text(later, "a.mlir")
