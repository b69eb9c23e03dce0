"""Reading a program: patterns, filters, and what nodes say of themselves."""

import pytest

from demac_mapper.meta.project import Project
from demac_mapper.meta.types import FLOAT, Array, Pointer
from demac_runtime.errors import RequestError, SourceError

SOURCE = """\
#define N 8
#define TWICE(v) ((v) + (v))
#define EACH(i) for (int i = 0; i < N; i++)
static float table[N][2];
float one(int n, float a[restrict][2])
{
    float sum = 0;
    #pragma unroll 2
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 2; j++)
            sum += a[i][j];
    return TWICE(sum);
}
void two(void)
{
    int left = N * 2;
    EACH(k) while (left--) one(k, table);
    for (;; left++) break;
}
"""

CLASSES = """\
namespace shapes {
template <class T> struct Box {
    T side;
    T volume() const { T v = 1; for (int d = 0; d < 3; d++) v *= side; return v; }
};
template <class T> void unused(T n) { while (n--); }
}
double both() { return shapes::Box<int>{2}.volume() + shapes::Box<float>{2}.volume(); }
"""


@pytest.fixture(scope="module")
def project():
    return Project(texts={"a.c": SOURCE})


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("For", [(9,), (10,), (17,), (18,)]),
        ("Loop => Loop", [(9, 10), (17, 17)]),
        ("Function > For", []),
        ("Function > Block > For", [(5, 6, 9), (14, 15, 17), (14, 15, 18)]),
        ("For => While | Break", [(17, 17), (18, 18)]),
        ("f:Function => a:For => b:For => c:Assignment", [(5, 9, 10, 11)]),
    ],
)
def test_a_pattern_gives_a_row_for_each_match(project, pattern, lines):
    assert [tuple(node.line for node in row) for row in project.query(pattern)] == lines


def test_where_takes_labels_by_name_or_by_place(project):
    pattern = "f:Function => loop:For"
    by_name = project.query(pattern, where=lambda loop: loop.is_innermost)
    by_place = project.query(pattern, where=lambda a, b: b.is_innermost)
    assert [(row.f.name, row.loop.line) for row in by_name] == [("one", 10), ("two", 18)]
    assert by_name == by_place


@pytest.mark.parametrize(
    ("pattern", "where", "message"),
    [
        ("", None, "expected `label:Entity`"),
        ("For =>", None, "expected `label:Entity`"),
        ("a:For b:For", None, "expected `label:Entity`"),
        ("Fuction", None, "Function"),
        ("a:For => a:For", None, "another name"),
        ("for:For", None, "another name"),
        (None, None, "a pattern is a string"),
        ("a:For", "a.line > 2", "must be a function"),
        ("a:For", lambda x, y: True, "the pattern's labels"),
    ],
)
def test_a_bad_query_is_explained(project, pattern, where, message):
    with pytest.raises(RequestError, match=message):
        project.query(pattern, where)


def test_nodes_have_parts_types_and_values(project):
    outer, _, _, endless = project.query("For").nodes()
    assert (outer.init.text, outer.condition.operator, outer.step.text) == ("int i = 0;", "<", "i++")
    assert outer.pragmas == ["#pragma unroll 2"]
    assert (endless.init, endless.condition, endless.step.text) == (None, None, "left++")
    array = project.function("one").parameters[1]
    assert array.type == Pointer(Array(FLOAT, 2)) and array.type.restrict
    assert project.query("v:Variable", lambda v: v.name == "left").nodes()[0].initialiser.value == 16
    assert project.query("Call").nodes()[0].definition is project.function("one")


def test_only_what_has_text_of_its_own_is_editable(project):
    doubled = project.query("Return > Binary").nodes()[0]
    assert (doubled.text, doubled.macro, doubled.editable) == ("TWICE(sum)", "TWICE", True)
    assert (doubled.left.text, doubled.left.editable) == ("sum", True)
    hidden = project.function("two").query("For").nodes()[0]
    assert hidden.editable and hidden.body.editable and not hidden.condition.editable


def test_a_template_has_an_instance_for_each_use():
    project = Project(texts={"a.cpp": CLASSES})
    used, unused = project.query("Namespace => Loop").nodes()
    assert used.is_template and unused.instances == []
    sides = [each.query("Member").nodes()[0].cursor.type.spelling for each in used.instances]
    assert sorted(sides) == ["const float", "const int"]
    assert [row.f.name for row in project.query("Record > f:Function")] == ["volume"]


def test_a_header_of_two_sources_matches_once(tmp_path):
    (tmp_path / "both.h").write_text("static inline void spin(int n) { while (n--); }\nint g(void);\n")
    (tmp_path / "a.c").write_text('#include "both.h"\n#include <stdlib.h>\nint f(void) { return g(); }\n')
    (tmp_path / "b.c").write_text('#include "both.h"\nint g(void) { return K; }\n')
    project = Project(tmp_path / "a.c", tmp_path / "b.c", defines=["K=3"])
    assert [loop.location.file.rpartition("/")[2] for loop in project.query("Loop").nodes()] == ["both.h"]
    assert project.query("Call").nodes()[0].definition.body.children[0].expression.value == 3


@pytest.mark.parametrize(
    ("name", "data", "error", "message"),
    [
        ("a.c", b"int f(void) {\n  return 1 +;\n}", SourceError, r"a\.c:2"),
        ("a.c", b'#include "gone.h"', SourceError, r"gone\.h"),
        ("a.c", "int x;".encode("utf-16"), SourceError, "UTF-16"),
        ("a.py", b"x = 1", RequestError, "takes C"),
        ("b.c", None, RequestError, "does not exist"),
    ],
)
def test_a_bad_source_is_explained(tmp_path, name, data, error, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(error, match=message):
        Project(tmp_path / name)


def test_an_unknown_function_gets_a_suggestion(project):
    with pytest.raises(RequestError, match="`two`"):
        project.function("twoo")
