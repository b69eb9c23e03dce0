"""The call graph, what code does to a variable, and the flow of data between calls and loops."""

import pytest

from demac_mapper.analyses.calls import call_graph
from demac_mapper.analyses.dataflow import data_flow
from demac_mapper.analyses.variables import variable_access
from demac_mapper.errors import RefusedError
from demac_mapper.meta.project import Project

C = """int printf(const char *, ...); void *memset(void *, int, unsigned long); void *malloc(unsigned long);
int odd(int), total, untouched;
int even(int n) { return n == 0 || odd(n - 1); }
static void fill(int *to, int n) { for (int i = 0; i < n; i++) to[i] = i; }
static void add(const int *from, int *to) { *to += from[0]; }
static int sum(const int *from) { total++; return from[0] + from[1]; }
static void pipeline(int *in, int *middle, int *out, int *cleared, int *unused, int n)
{
    int i, result;
    fill(in, n);
    for (i = 0; i < n; i++) middle[i] = in[i];
    for (i = 0; i < n; i++) add(middle, out);
    result = sum(out);
    memset(cleared, 0, 4);
    printf("%d", even(result));
}
int main(void)
{
    int a[4], b[4], c[4], d[4], *e = malloc(16), *alias = b;
    void (*step)(const int *, int *) = add;
    pipeline(a, b, c, d, e, 4);
    for (int t = 0; t < 2; t++) {
        step(a, alias);
        add(b, a);
    }
}
"""
OTHER = "int even(int); int odd(int n) { return n && even(n - 1); }"
CPP = """struct Shape { virtual int area() const { return 0; } };
struct Square : Shape { int side; int area() const override { return side * side; } void grow() { side++; } };
template <typename T> void set(T &to, const T &from) { to = from; }
int measure(const Shape &shape) { return shape.area(); }
int main()
{
    Square square, spare;
    int from = 1, to, captured = 0;
    auto bump = [&] { captured++; };
    for (int i = 0; i < 2; i++) {
        set(to, from);
        square.grow();
        bump();
    }
    return measure(square);
}
"""


@pytest.fixture(scope="module")
def c():
    return Project(texts={"a.c": C, "b.c": OTHER})


@pytest.fixture(scope="module")
def cpp():
    return Project(texts={"a.cpp": CPP})


def names(nodes):
    return sorted(node.name for node in nodes)


def test_a_call_graph_crosses_files_and_pointers(c):
    graph = call_graph(c.function("main"))
    assert names(graph.callees) == ["add", "even", "fill", "odd", "pipeline", "sum"]
    assert names(graph.recursive) == ["even", "odd"]
    assert sorted(name for _, name in graph.library) == ["malloc", "memset", "printf"]
    assert [call.text for call in graph.indirect] == ["step(a, alias)"]
    assert str(call_graph(c.function("odd"))) == (
        'digraph calls {\n    "odd";\n    "odd" -> "even";\n    "even" -> "odd";\n}'
    )


def test_a_call_graph_has_overriders_instances_and_lambdas(cpp):
    text = str(call_graph(cpp.function("main")))
    for edge in ('"measure" -> "Square::area"', '"main" -> "set"', '"main" -> "lambda at line 9"'):
        assert edge in text


def test_a_variable_is_read_or_written_through_calls(c):
    expected = {
        "in": "RW",
        "out": "RW",
        "cleared": "W",
        "unused": "",
        "n": "R",
        "total": "RW",
        "untouched": "",
    }
    assert {name: variable_access(c.function("pipeline"), name) for name in expected} == expected
    loop = next(c.function("pipeline").walk("Loop"))
    assert [variable_access(loop, name) for name in ("in", "middle", "out", "i")] == ["R", "W", "", "RW"]


def test_a_variable_is_written_through_another_name(c):
    call = next(c.function("main").walk("Loop")).body.children[0]
    assert [variable_access(call, name) for name in "abc"] == ["R", "RW", ""]
    declaration = next(each for each in c.function("main").walk("Variable") if each.name == "a")
    assert variable_access(c.function("fill"), declaration) == "W"


def test_references_methods_and_lambdas_are_followed(cpp):
    expected = {"to": "W", "from": "R", "square": "RW", "spare": "", "captured": "RW"}
    loop = next(cpp.function("main").walk("Loop"))
    assert {name: variable_access(loop, name) for name in expected} == expected
    assert [variable_access(cpp.function("set"), name) for name in ("to", "from")] == ["W", "R"]


def test_each_task_feeds_those_that_read_what_it_writes(c):
    found = data_flow(c.function("pipeline"))
    assert [(task.name, task.reads, task.writes) for task in found.tasks] == [
        ("fill at line 10", ("n",), ("in",)),
        ("loop at line 11", ("in", "n"), ("i", "middle")),
        ("loop at line 12", ("middle", "n", "out"), ("i", "out")),
        ("sum at line 13", ("out", "total"), ("result", "total")),
        ("even at line 15", ("result",), ()),
    ]
    flows = [(flow.source.node.line, flow.sink.node.line, flow.variable) for flow in found.flows]
    assert flows == [(10, 11, "in"), (11, 12, "middle"), (12, 13, "out"), (13, 15, "result")]
    assert 'task0 -> task1 [label="in"];' in str(found)


def test_a_loop_carries_data_back_to_earlier_tasks(c):
    flows = data_flow(next(c.function("main").walk("Loop"))).flows
    between = {(f.source.node.line, f.variable, f.is_carried) for f in flows if f.source is not f.sink}
    assert between == {(23, "b", False), (23, "alias", False), (24, "a", True)}


def test_the_wrong_node_or_name_is_refused(c):
    with pytest.raises(RefusedError, match=r"no variable here is called `midle`.*middle"):
        variable_access(c.function("pipeline"), "midle")
    with pytest.raises(RefusedError, match="takes a function, not a Block"):
        call_graph(c.function("main").body)
    with pytest.raises(RefusedError, match="does not define `printf`"):
        data_flow(next(c.modules[0].walk("Function")))
