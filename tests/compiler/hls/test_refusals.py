"""What cannot become hardware is refused at its line, in plain words."""

import gc

import pytest

import demac

HEADERS = ("codir", "math", "stdarg", "stdatomic", "stdio", "stdlib")
SUM = "static int sum(int n, ...) { va_list a; va_start(a, n); return va_arg(a, int); }"

# What is above the procedure, its body, and the cause. The line to blame is marked.
CASES = {
    "recursion": (
        "static int f(int n) { return n ? n * f(n - 1) : 1; } // here",
        "*y = f(n);",
        "recursion: `f`",
    ),
    "pointer": ("int (*hook)(int);", "*y = hook(n); // here", "a call through a function pointer"),
    "malloc": ("", "int *t = malloc(n); // here\n*y = t[1];", "a call of `malloc`"),
    "double": ("", "for (int i = 0; i < n; i++)\n*y += n * 0.1; // here", "`double` arithmetic"),
    "printf": ("", 'float x = n;\nprintf("%f", x); // here', "a call that prints"),
    "sinf": ("", "*y = sinf(n); // here", "a call of `sinf`"),
    "vla": ("", "int t[n]; // here\nt[*y] = 1;\n*y = t[2];", "a local array whose size is not a constant"),
    "large": ("", "int t[99999];\nt[n] = 1; // here\n*y = t[*y];", "more than 256 KB of local"),
    "unrolled": (
        "",
        "#pragma unroll\nfor (int i = 0; i < 3000; i++) y[i * n] += i; // here",
        "more than 8,000",
    ),
    "volatile": ("volatile int flag;", "*y = flag; // here", "an atomic or volatile access"),
    "atomic": ("atomic_int count;", "*y = count++; // here", "an atomic or volatile access"),
    "assembly": ("", '__asm__("nop"); // here', "inline assembly"),
    "goto": ("", "if (n & 1) goto in;\nwhile (n > 1) { n /= 3; in: *y += n--; } // here", "a jump into the"),
    "static": ("", "static int calls;\n*y = ++calls; // here", "the `static` variable `calls`"),
    "thread": ("_Thread_local int mine;", "*y = ++mine; // here", "a thread-local variable"),
    "varargs": (SUM, "*y = sum(1, n); // here", "a call of `sum`, which takes a variable number"),
    "complex": (
        "",
        "float _Complex z = __builtin_complex(1.0f * n, 1.0f * *y);\n*y = z * z; // here",
        "a product",
    ),
    "signals": ("", "for (int i = 0; i < n; i++)\nSIGNAL(extra); // here", "a signal inside a loop"),
    "table": (
        "int a, b, *const both[] = {&a, &b};",
        "*y = *both[n]; // here",
        "a constant table that points",
    ),
}

pytestmark = pytest.mark.filterwarnings("error")


def program(above, body):
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS)
    return (
        f"{includes}{above}\n#pragma codir tp inout(y) on(accelerator)\n"
        f"static void unit(int n, int *y, codir_slot extra, codir_slot done) {{\n{body}\nSIGNAL(done); }}\n"
        "#pragma codir tp inout(y)\nvoid entry(int n, int *y, codir_slot done) {\n"
        "#pragma codir cod id(go) dep(0, 0)\n{ unit(n, y, end, end); }\n"
        "#pragma codir cod id(end) dep(1, 0)\n{ SIGNAL(done); } }\n"
    )


def refusal(*sources):
    with pytest.raises(demac.SourceError) as caught:
        demac.load(*sources).entry.accelerators()
    return str(caught.value)


def marked(source):
    lines = source.read_text().splitlines()
    return f"{source}:{next(n for n, line in enumerate(lines, 1) if line.endswith(' here'))}:"


@pytest.mark.parametrize("case", CASES)
def test_a_refusal_names_the_line_and_the_cause(tmp_path, case):
    above, body, cause = CASES[case]
    source = tmp_path / "program.c"
    source.write_text(program(above, body))

    message = refusal(source)

    assert message.startswith(marked(source))
    assert f"`unit` cannot be built as an accelerator: it has {cause}" in message
    assert "`accelerators=off`" in message


def test_another_files_static_is_not_taken_for_one_of_the_same_name(tmp_path):
    source, other = tmp_path / "program.c", tmp_path / "other.c"
    source.write_text(program("static int count;\nint next(void);", "*y = next();"))
    other.write_text("static int count;\nint next(void) { return count++; } // here\n")

    assert refusal(source, other).startswith(marked(other))
    gc.collect()  # Amaranth warns of hardware that was made and dropped


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("y[0] = math.sqrt(y[1]) + 0.1", "use `demac.f32`"), ("y[:] = y * 2 + 1", "Loop over the elements")],
)
def test_python_is_refused_in_its_own_terms(tmp_path, statement, cause):
    source = tmp_path / "kernel.py"
    source.write_text(
        "import math\nimport demac\n\n@demac.tp(on='accelerator')\n"
        f"def entry(y: demac.InOut[demac.f32]):\n    {statement}  # here\n"
    )

    message = refusal(source)

    assert message.startswith(f"{marked(source)}5: ")
    assert cause in message
