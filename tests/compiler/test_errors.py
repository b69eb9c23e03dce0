"""Every mistake in a source is reported at its own file, line and column. `§` marks the expected place."""

import pytest

from demac_compiler import build
from demac_runtime.errors import SourceError
from demac_runtime.image import Architecture

HEAD = """#include <codir.h>
#pragma codir tp
void child(int *p, codir_slot done) { SIGNAL(done); }
#pragma codir tp
void relay(codir_slot to, codir_slot done) { SIGNAL(to); SIGNAL(done); }
#pragma codir tp out(one, some[0:n])
void fill(int *one, int *some, int n, codir_slot done) { SIGNAL(done); }
"""


def leaf(body, clauses="", before=""):
    function = f"void f(int n, int *r, codir_slot done)\n{{\n{body}\n}}"
    return f"{HEAD}{before}\n#pragma codir tp {clauses}\n{function}\n"


def codelet(body="", frame="", clauses="id(a) dep(0, 0)", between="", tp=""):
    return leaf(
        f"{frame}\n#pragma codir cod {clauses}\n{{ {body} }}\n{between}\n"
        "#pragma codir cod id(b) dep(1, 0)\n{ last: SIGNAL(done); }\n"
        "#pragma codir cod id(many) each(i, n) dep(1, 0)\n{ }",
        tp,
    )


def signature(text, clauses=""):
    return f"{HEAD}#pragma codir tp {clauses}\n{text} {{ }}\n"


DONE = "`done` can only be signalled"
TAIL = "cannot go to a tail invoke"
CASES = {
    # Ordinary C.
    "undeclared": (leaf("  int  x  =  §y;"), "undeclared identifier 'y'"),
    "tab": (leaf("\t/* é */\tn = §y;"), "undeclared identifier 'y'"),
    "semicolon": (leaf("n = 1§\nSIGNAL(done);"), "expected ';'"),
    "parenthesis": (leaf("child§(r, done;"), "never closed"),
    "brace": (HEAD + "void g(void) §{ if (1) { }\n", "never closed"),
    "extra brace": (HEAD + "§}\n", "closes nothing"),
    "string": (leaf('char *s = §"abc;'), "never closed"),
    "comment": (HEAD + "§/* for ever", "unterminated"),
    "header": ('#include §"absent.h"\n', "'absent.h' file not found"),
    "#error": ("#§error stop here\n", "stop here"),
    "after a macro": (leaf("n = TWO + TWO + §y;", before="#define TWO (1 + 1)"), "'y'"),
    "macro argument": (leaf("SYNC(n,\n   §s, done);"), "undeclared identifier 's'"),
    "macro body": (leaf("n = 1 + §BAD(n);", before="#define BAD(v) (v + y)"), "'y'"),
    "macro arity": (leaf("SYNC(n,   r§);"), "too few arguments"),
    "no codir.h": ("#pragma codir tp\nvoid f(§codir_slot done) { }", "#include <codir.h>"),
    "undeclared function": (leaf("§launch(n);"), "undeclared function 'launch'"),
    "too few arguments": (leaf("child(r§);"), "too few arguments"),
    "not a slot": (leaf("SIGNAL(§n);"), "codir_slot"),
    "pointer for a slot": (leaf("SIGNAL(§r);"), "codir_slot"),
    "reserved name": (leaf("n = §codir_core();"), "Did you mean `codir_cores`?"),
    # Pragmas.
    "omp": (leaf("§#pragma omp taskwait\n"), "cannot hold `#pragma omp`"),
    "misspelt codir": (HEAD + "#pragma §codri tp\n", "Did you mean `codir`?"),
    "misspelt kind": (HEAD + "#pragma codir §codelet\n", "Did you mean `cod`?"),
    "misspelt clause": (leaf("", "in(n)  §otu(r)"), "Did you mean `out`?"),
    "continued clause": (leaf("", "in(n) \\\n  §inuot(r)"), "Did you mean `inout`?"),
    "clause of the other": (leaf("", "§dep(0, 0)"), "has no clause `dep`"),
    "bare clause": (leaf("", "§out"), "expected `(`"),
    "empty clause": (leaf("", "§out()"), "is empty"),
    "open clause": (leaf("", "out§(r"), "never closed"),
    "misspelt place": (leaf("", "on(§core)"), "Did you mean `cores`?"),
    "two places": (leaf("", "on(host) §on(cores)"), "contradicts"),
    "accelerator": (codelet(tp="on(§accelerator)"), "needs a leaf"),
    "unknown parameter": (leaf("", "out(§rr)"), "Did you mean `r`?"),
    "section shape": (leaf("", "out(r§[n])"), "a section is"),
    "unknown bound": (leaf("", "out(r[0:n + §m])"), "undeclared identifier 'm'"),
    "frame in a bound": (codelet(frame="int k = 2;", tp="out(r[0:§k])"), "undeclared identifier 'k'"),
    "global in a bound": (leaf("", "out(r[0:§g])", "int g;"), "mutable global"),
    "float bound": (leaf("", "out(r[0:§n * 0.5])"), "needs an integer"),
    "changing bound": (leaf("", "out(r[0:§n++])"), "cannot change"),
    "out by value": (leaf("", "out(§n)"), "passed by value"),
    "out const": (signature("void f(const int *p, codir_slot done)", "out(§p)"), "points to const"),
    "incomplete": (signature("void f(struct s *p, codir_slot done)", "in(§p)"), "incomplete type"),
    "tp on a variable": (HEAD + "§#pragma codir tp\nint g;", "followed by a function"),
    "tp at the end": (HEAD + "§#pragma codir tp", "followed by a function"),
    "tp inside": (leaf("§#pragma codir tp"), "outside any other"),
    "brace in a pragma": (leaf("#pragma codir cod id(a) dep(0, 0) §{\nSIGNAL(done);\n}"), "move this `{`"),
    "no id": (codelet(clauses="dep(0, 0)").replace("cod dep", "§cod dep"), "needs `id(name)`"),
    "no dep": (codelet(clauses="id(z)").replace("cod id(z)", "§cod id(z)"), "needs `dep(count, reset)`"),
    "no reset": (codelet(clauses="id(a) dep(§0)"), "a count and a reset"),
    "bad id": (codelet(clauses="id(§1) dep(0, 0)"), "one name"),
    "bad each": (codelet(clauses="id(a) each(§n) dep(0, 0)"), "`each` takes"),
    "unknown count": (codelet(clauses="id(a) dep(n + §m, 0)"), "undeclared identifier 'm'"),
    "index in a size": (codelet(clauses="id(a) each(k, §k) dep(0, 0)"), "undeclared identifier 'k'"),
    "pointer count": (codelet(clauses="id(a) dep(§r + 1, 0)"), "needs an integer"),
    "huge count": (codelet(clauses="id(a) dep(§1 << 28, 0)"), "limit"),
    "negative size": (codelet(clauses="id(a) each(k, §-1) dep(0, 0)"), "limit"),
    "_Pragma": (leaf('§_Pragma("codir cod id(a) dpe(0, 0)") { }'), "Did you mean `dep`?"),
    # Procedures.
    "result": (signature("int §f(codir_slot done)"), "must return `void`"),
    "no done": (signature("void f(int §n)"), "must be `codir_slot done`"),
    "no parameters": (signature("void §f(void)"), "must be `codir_slot done`"),
    "renamed done": (signature("void f(codir_slot §end)"), "must be `codir_slot done`"),
    "variadic": (signature("void §f(codir_slot done, ...)"), "cannot take `...`"),
    "same id": (signature("void §f(codir_slot done)", "id(child)"), "the id `child` is already used"),
    "no procedure": ("§int first(int **rows) { return **rows; }", "no threaded procedure"),
    "empty": ("§", "no threaded procedure"),
    "plain invoke": (HEAD + "void g(codir_slot s) { §child(0, s); }", "`g` is a plain function"),
    "address": (leaf("void *p = &§child;"), "address of the threaded procedure `child`"),
    "global address": (HEAD + "void *table[] = {§child};", "address of the threaded procedure"),
    "undefined": (leaf("§g(done);", before="#pragma codir tp\nvoid g(codir_slot done);"), "not defined"),
    "return a value": (leaf("§return 1;"), "should not return a value"),
    # Codelets and frames.
    "plain codelet": (HEAD + "void g(void) {\n§#pragma codir cod id(a) dep(0, 0)\n{ } }", "belongs in"),
    "nested codelet": (codelet("\n§#pragma codir cod id(c) dep(0, 0)\n{ }"), "directly in"),
    "no block": (leaf("§#pragma codir cod id(a) dep(0, 0)\nSIGNAL(done);"), "followed by a block"),
    "same slot": (codelet(between="#pragma codir cod id(§a) dep(0, 0)\n{ }"), "already used at main.c:"),
    "slot and variable": (codelet(frame="int §b;"), "both a codelet's slot and a name in the frame"),
    "slot and parameter": (codelet(clauses="id(§n) dep(0, 0)"), "both a codelet's slot"),
    "statement above": (codelet(frame="int x; §x = 1;"), "only declarations"),
    "statement between": (codelet(between="§SIGNAL(b);"), "only codelets"),
    "declaration between": (codelet(between="§int late;"), "only codelets"),
    "goto": (codelet("goto §last;"), "in another codelet"),
    "break": (codelet("§break;"), "not in loop or switch"),
    "variable array": (codelet(frame="int §v[n];"), "size must be a constant"),
    "variable type": (codelet(frame="typedef int §Row[n];"), "constant size"),
    "changing shape": (codelet("n++;", frame="int (*§m)[n] = 0;"), "`n` must keep its first value"),
    "signal in a frame": (codelet(frame="int x = (§SIGNAL(b), 1);"), "only a codelet can"),
    "slot in a size": (codelet(clauses="id(a) each(k, !§many[0]) dep(0, 0)"), "do not exist until"),
    "size from a slot": (
        codelet(frame="codir_slot §s = many[0];", clauses="id(a) each(k, !s) dep(0, 0)"),
        "before the size of every `each` is known",
    ),
    "slot before a side effect": (
        codelet(frame="codir_slot §s = many[n - 1]; int m = n++;"),
        "before the size of every `each` is known",
    ),
    "no index": (codelet("SIGNAL(§many);"), "needs an index"),
    "family as a value": (codelet("const void *p = §many;"), "needs an index"),
    "assigned slot": (codelet("b §= a;"), "cannot assign"),
    "address of a slot": (codelet("const void *p = §&b;"), "address"),
    # Ending.
    "stored done": (codelet(frame="codir_slot s = §done;"), DONE),
    "passed done": (leaf("relay(§done, done);"), DONE),
    "chosen done": (codelet("SIGNAL(n ? §done : b);"), DONE),
    "expected done": (leaf("EXPECT(§done, 1);"), DONE),
    "done to a function": (leaf("g(§done);", before="void g(codir_slot s) { SIGNAL(s); }"), DONE),
    "done in a section": (leaf("", "out(§done)"), DONE),
    "tail slot": (codelet("relay(§b, done);"), f"the slot `b` {TAIL}"),
    "tail member": (codelet("relay(§many[0], done);"), f"the slot `many` {TAIL}"),
    "tail variable": (codelet("child(§&x, done);", "int x;"), f"the address of `x` {TAIL}"),
    "tail parameter": (leaf("child(§&n, done);"), f"the address of `n` {TAIL}"),
    "tail array": (codelet("child(§s.v + 1, done);", "struct { int v[2]; } s;"), f"`s` {TAIL}"),
    "tail alias": (codelet("int *p = &v[1]; child(§p, done);", "int v[2];"), f"`v` {TAIL}"),
    "tail local": (leaf("int x; child(§&x, done);"), f"`x` {TAIL}"),
    "local": (codelet("int x; fill(§&x, 0, 0, b);"), "locals end with its firing"),
    "local array": (codelet("int v[2]; fill(r, §v, 2, b);"), "locals end with its firing"),
    # Across nodes.
    "node pointer": (leaf("", "node(§n)"), "the pointer `r` has no section"),
    "node element": (signature("void f(int **p, codir_slot done)", "in(p) node(§0)"), "holds a pointer"),
    "node global": (leaf("*r = g();", "out(r) node(§1)", "int v; int g(void) { return v; }"), "global `v`"),
}


def expect_error(write, marked, cause, action, file="main.c", **others):
    before = marked[: marked.index("§")]
    number, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    text = marked.replace("§", "")
    sources = (
        write(text, **others) if file == "main.c" else write(others.pop("main"), **{file: text}, **others)
    )
    with pytest.raises(SourceError) as caught:
        action(sources)
    first, *excerpt = str(caught.value).split("\n")
    assert cause in first
    assert first.startswith(f"{file.replace('_', '.')}:{number}:{column}: ")
    if text:
        assert excerpt[0] == text.split("\n")[number - 1]
        assert excerpt[1].index("^") == column - 1


def emit(sources):
    return build.emit(sources, Architecture.host(), "c")


@pytest.mark.parametrize("name", CASES)
def test_a_mistake_is_reported_where_it_is(write, name):
    expect_error(write, *CASES[name], emit)


def test_a_mistake_in_a_header_is_reported_in_the_header(write):
    expect_error(write, "\nint g = §y;\n", "'y'", emit, "own_h", main=leaf("", before='#include "own.h"'))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("int §g = 1;", "`g` is already defined at main.c:8:5"),
        ("#include <codir.h>\nvoid §relay(codir_slot done);", "does not match its declaration"),
        ("#include <codir.h>\nvoid §later(int n, codir_slot done) { }", "does not match its declaration"),
        ("#include <codir.h>\n#pragma codir tp\nvoid §child(int *p, codir_slot done) { }", "already defined"),
    ],
)
def test_sources_that_disagree_are_refused(write, other, cause):
    main = leaf("", before="int g;\n#pragma codir tp\nvoid later(codir_slot done);")
    expect_error(write, other, cause, emit, "other_c", main=main)


@pytest.mark.parametrize(
    ("architecture", "marked", "cause"),
    [
        (Architecture.host(), leaf("*r = 1 + §g(n);", before="int g(int);"), "`g` is not defined"),
        (
            Architecture.RV32IM_ZFINX,
            leaf("*r = §fork();", before="#include <unistd.h>"),
            "`fork` is not defined",
        ),
    ],
)
def test_a_call_that_the_machine_lacks_is_named(write, architecture, marked, cause):
    expect_error(write, marked, cause, lambda sources: build.build(sources, architecture))
