"""Instrumenting: where code goes, what stays as it was, and what is refused."""

import pytest

from demac_mapper import transforms
from demac_mapper.errors import RefusedError
from demac_mapper.meta.project import Project
from demac_runtime.errors import RequestError, SourceError

HEAD = "#define TWICE(v) ((v) + (v))\nvoid g(int);\nvoid f(int n)\n{\n"


def project_of(body):
    return Project(texts={"a.c": f"{HEAD}{body}\n}}\n"})


def first(project, pattern):
    return project.function("f").query(pattern).nodes()[0]


def body_of(project):
    return project.text().removeprefix(HEAD).removesuffix("\n}\n")


LOOP = "    while (n--) { // down\n        g(n);\n    }"
BARE = "    if (n)\n        g(n);"


@pytest.mark.parametrize(
    ("body", "pattern", "position", "code", "expected"),
    [
        (LOOP, "While", "before", "g(1);", f"    g(1);\n{LOOP}"),
        (LOOP, "While", "after", "g(1);\ng(2);", f"{LOOP}\n    g(1);\n    g(2);"),
        (LOOP, "While", "begin", "g(1);", "    while (n--) { // down\n        g(1);\n        g(n);\n    }"),
        (LOOP, "While", "end", "g(1);", "    while (n--) { // down\n        g(n);\n        g(1);\n    }"),
        (LOOP, "While", "replace", "if (n)\n    g(1);", "    if (n)\n        g(1);"),
        (LOOP, "Function", "end", "g(1);", f"{LOOP}\n    g(1);"),
        (BARE, "Evaluate", "before", "g(1);", "    if (n) {\n        g(1);\n        g(n);\n    }"),
        (BARE, "If", "end", "g(1);", "    if (n) {\n        g(n);\n        g(1);\n    }"),
        (BARE, "Call > Name", "before", "-", "    if (n)\n        g(-n);"),
        (BARE, "Call > Name", "after", " + 1", "    if (n)\n        g(n + 1);"),
        (
            "    if (n) g(n); else g(0);",
            "Evaluate",
            "after",
            "g(1);",
            "    if (n) { g(n); g(1); } else g(0);",
        ),
        ("    g(n); // why", "Evaluate", "after", "g(1);", "    g(n); // why\n    g(1);"),
        (f"    #pragma unroll\n{LOOP}", "While", "before", "g(1);", f"    g(1);\n    #pragma unroll\n{LOOP}"),
        ("    g(TWICE(n));", "Binary > Name", "replace", "7", "    g(TWICE(7));"),
        ("    g(TWICE(n));", "Binary", "replace", "7", "    g(7);"),
        ("\tif (n) {\n\t\tg(n);\n\t}", "If", "begin", "g(1);", "\tif (n) {\n\t\tg(1);\n\t\tg(n);\n\t}"),
    ],
)
def test_code_goes_where_it_is_asked(body, pattern, position, code, expected):
    project = project_of(body)
    first(project, pattern).instrument(position, code)
    assert body_of(project) == expected


def test_edits_at_one_place_nest_as_their_nodes_do():
    project = project_of("    g(n * 2 + 1);")
    for node, name in zip(project.query("Binary").nodes(), ("(long)", "(char)"), strict=True):
        node.instrument("after", ")")
        node.instrument("before", f"{name}(")
    assert body_of(project) == "    g((long)((char)(n * 2) + 1));"


def test_a_node_is_followed_through_commits_and_keeps_its_line():
    project = project_of(LOOP)
    call = first(project, "Call")
    for _ in range(2):
        first(project, "While").instrument("before", "g(1);")
        project.commit()
    assert (call.current().text, call.current().line) == ("g(n)", 6)
    first(project, "While").instrument("replace", ";")
    project.commit()
    with pytest.raises(RefusedError, match="removed"):
        call.current()


def test_a_files_encoding_and_line_ends_are_kept(tmp_path):
    data = (
        b"\xef\xbb\xbf/* caf\xe9 \xe2\x82\xac */\r\nvoid f(int n, int *a)\r\n{\r\n"
        b"\tfor (int i = 0; i < n; i++) { /* \xff */\r\n\t\tint t = i; // \xe9\r\n\t\ta[i] = t;\r\n\t}\r\n}"
    )
    (tmp_path / "a.c").write_bytes(data)
    project = Project(tmp_path / "a.c")
    project.modules[0].instrument("begin", "#include <stddef.h>")
    transforms.extract(transforms.unroll(transforms.lanes(first(project, "For"), 2), 2), "part")
    made = project.files()["a.c"]
    assert made.startswith(b"\xef\xbb\xbf#include <stddef.h>\r\n")
    assert made.count(b"\n") == made.count(b"\r\n") == made.count(b"\r") and b"  " not in made
    assert b"/* caf\xe9 \xe2\x82\xac */" in made and made.count(b"{ /* \xff */\r\n\t\tint t") == 2


def test_a_header_is_edited_in_a_copy_and_never_in_place(tmp_path):
    files = {
        "src/a.c": '#include "k.h"\nint f(void) { return k(); }\n',
        "inc/k.h": "int k(void) { return 1; }\n",
    }
    for name, text in files.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True)
        (tmp_path / "user" / name).write_text(text)
    project = Project(tmp_path / "user/src/a.c", include=[tmp_path / "user/inc"])
    project.query("Literal").nodes()[0].instrument("replace", "2")
    assert project.write(tmp_path / "out") == [tmp_path / "out/src/a.c"]
    assert (tmp_path / "out/inc/k.h").read_text() == "int k(void) { return 2; }\n"
    with pytest.raises(RequestError, match="own files"):
        project.write(tmp_path / "user")
    assert {name: (tmp_path / "user" / name).read_text() for name in files} == files


def test_an_edit_through_an_instance_changes_its_template():
    project = Project(
        texts={"a.cpp": "template <class T> T f(T v) { return v; }\nint a = f(1), b = f(2.0);\n"}
    )
    for instance in project.query("Return > Name").nodes()[0].instances:
        instance.instrument("replace", "-v")
    assert "{ return -v; }" in project.text()


def test_a_copy_is_independent():
    project = project_of(LOOP)
    other = project.copy()
    other.forward(first(project, "While")).instrument("replace", "g(n);")
    assert (body_of(project), body_of(other)) == (LOOP, "    g(n);")


def test_overlapping_edits_are_refused():
    project = project_of(LOOP)
    first(project, "Call > Name").instrument("replace", "1")
    with pytest.raises(RefusedError, match="overlaps"):
        first(project, "While").instrument("replace", ";")
    assert body_of(project) == LOOP.replace("g(n)", "g(1)")


def test_edits_that_do_not_compile_are_dropped():
    project = project_of(LOOP)
    first(project, "While").instrument("begin", "g(missing);")
    with pytest.raises(SourceError, match="missing"):
        project.commit()
    assert body_of(project) == LOOP


def test_a_transaction_undoes_its_commits():
    project = project_of(LOOP)
    loop = first(project, "While")
    with pytest.raises(KeyError), project.transaction():
        loop.instrument("before", "g(1);")
        project.commit()
        raise KeyError
    assert body_of(project) == LOOP and loop.current() is loop


@pytest.mark.parametrize(
    ("pattern", "position", "code", "message"),
    [
        ("Call", "inside", "", "no position"),
        ("Call", "before", 3, "code is a string"),
        ("Evaluate", "begin", "g(1);", "no body"),
        ("Binary > Literal", "replace", "2", "macro"),
    ],
)
def test_a_bad_edit_is_explained(pattern, position, code, message):
    project = project_of("#define NEXT (n + 1)\ng(NEXT);")
    with pytest.raises(RequestError, match=message):
        first(project, pattern).instrument(position, code)
