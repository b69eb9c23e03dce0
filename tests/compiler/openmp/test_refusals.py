"""What OpenMP has and demac lacks is refused by name, and so are mistakes. `§` marks the place."""

from pathlib import Path

import pytest

import demac

LOOP = "\nfor (int i = 0; i < n; i++) a[i] = 0;"
BODIES = {
    "directive": ("#pragma omp §ordered\nn++;", "the directive `omp ordered` is not supported"),
    "threadprivate": ("#pragma omp §threadprivate(n)\n", "`omp threadprivate` is not supported"),
    "two words": ("#pragma omp §declare reduction(x : int : 0)\n", "`omp declare reduction`"),
    "misspelt": ("#pragma omp §paralel\nn++;", "Did you mean `parallel`?"),
    "nothing": ("#pragma §omp\n", "needs a directive"),
    "clause": (
        "#pragma omp parallel for §ordered" + LOOP,
        "`ordered` is not supported on `omp parallel for`",
    ),
    "other's clause": ("#pragma omp task §reduction(+ : n)\nn++;", "the clause `reduction`"),
    "detach": ("#pragma omp task §detach(n)\nn++;", "the clause `detach`"),
    "compare": ("#pragma omp atomic §compare\nn = n < 1 ? 1 : n;", "the clause `compare`"),
    "modifier": ("#pragma omp parallel for reduction(§task, + : n)" + LOOP, "`task` is not supported"),
    "iterator": ("#pragma omp task depend(§iterator(i = 0 : n), in : a[i])\nn++;", "`iterator`"),
    "schedule": ("#pragma omp for schedule(§dinamic)" + LOOP, "Did you mean `dynamic`?"),
    "if": ("#pragma omp parallel §if(task : n)\nn++;", "`if(task: ...)` names no part of `omp parallel`"),
    "twice": ("#pragma omp task final(n) §final(n)\nn++;", "given twice"),
    "no argument": ("#pragma omp task §shared\nn++;", "needs an argument"),
    "unclosed": ("#pragma omp task shared§(n\nn++;", "never closed"),
    "unknown name": ("#pragma omp task shared(§m)\nn++;", "undeclared identifier 'm'"),
    "both": ("#pragma omp task shared(n) private(§n)\nn++;", "in both `shared` and `private`"),
    "none": ("#pragma omp parallel default(none) shared(a)\na[0] = §n;", "how `n` is shared"),
    "no statement": ("§#pragma omp task\n", "must be followed by a statement"),
    "declaration": ("#pragma omp task\n§int m = 0;", "expected expression"),
    "no loop": ("#pragma omp parallel for\n§n++;", "followed by a `for` loop"),
    "shallow": ("#pragma omp for collapse(2)\nfor (int i = 0; i < n; i++) §a[i] = 0;", "2 `for` loops"),
    "step": ("#pragma omp for\n§for (int i = 1; i < n; i *= 2) a[i] = 0;", "each turn must add"),
    "test": ("#pragma omp for\n§for (int i = 0; i < n && a[i]; i++) a[i] = 0;", "must compare `i`"),
    "bound": ("#pragma omp for\n§for (int i = 0; i < 2.5; i++) a[i] = 0;", "must be an integer"),
    "break": ("#pragma omp for\nfor (int i = 0; i < n; i++) §break;", "`break` cannot leave `omp for`"),
    "return": ("#pragma omp critical\n§return;", "`return` cannot leave `omp critical`"),
    "atomic": ("#pragma omp atomic\n§n = a[0];", "`omp atomic update` takes"),
    "barrier": (
        "#pragma omp parallel\n#pragma omp single\n{\n§#pragma omp barrier\n}",
        "inside `omp single`",
    ),
    "pointer": ("#pragma omp parallel for reduction(+ : §a)" + LOOP, "needs a section"),
    "type": ("§omp_nest_lock_t lock;", "omp_nest_lock_t"),
}


@pytest.mark.parametrize("case", BODIES)
def test_an_error_names_its_place_and_cause(tmp_path, monkeypatch, case):
    body, cause = BODIES[case]
    text = f"#include <omp.h>\nvoid f(int n, int *a)\n{{\n{body}\n}}\n"
    before = text[: text.index("§")].split("\n")
    monkeypatch.chdir(tmp_path)
    Path("f.c").write_text(text.replace("§", ""))
    with pytest.raises(demac.SourceError) as raised:
        demac.load("f.c")
    assert str(raised.value).startswith(f"f.c:{len(before)}:{len(before[-1]) + 1}: ")
    assert cause in str(raised.value)
