"""What is outside the subset is an error at its place, and what Python would raise is a fault at its line."""

import re
import textwrap
from pathlib import Path

import pytest

import demac
from demac_compiler import python
from tests.suite.targets import CHECKED

HEADER = """\
import random, numpy as np, demac
from demac import In, Slot, codelet, gather, i8, i32, f32
TABLE = [1, 2]
async def g(n: i32) -> i32: return n
async def h(a): a[0] = 1
"""


def check(tmp_path, text, message):
    """`§` marks the place."""
    before = text[: text.index("§")].split("\n")
    (path := tmp_path / "wrong.py").write_text(text.replace("§", ""))
    with pytest.raises(demac.SourceError) as caught:
        python.read(path).translate("f", None)
    place = f"{path}:{len(before)}:{len(before[-1]) + 1}: "
    assert str(caught.value).startswith(place) and message in str(caught.value).splitlines()[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 'é'; y = §missing", "the name `missing` is not defined"),
        ("y = §x\nx = 1", "`x` has no value yet"),
        ("for i in range(n):\n    y = §x\n    x = 1", "`x` has no value yet"),
        ("if False:\n    x = §{1: 2}", "a dict is not supported"),
        ("§try:\n    pass\nfinally:\n    pass", "`try` is not supported"),
        ("§global TABLE", "`global` is not supported"),
        ("x = §random.random()", "`random.random` is not supported"),
        ("x = §a.sum(axis=0)", "unexpected keyword argument 'axis'"),
        ("x = §'a' + 'b'", "strings can only be printed"),
        ("x = §1j", "complex"),
        ("§g(n)", "put `await` before it"),
        ("x = §g(n) + 1", "has not been awaited"),
        ("x = §await abs(n)", "only a call of a procedure can be awaited"),
        ("x = await §g(1.5)", "the parameter `n` of `g` is `i32`, and this is `float`"),
        ("x = await §g()", "missing a required argument: 'n'"),
        ("await §h([1, 2])", "is a list, which cannot go to a procedure"),
        ("§a[0] = 1", "read-only"),
        ("§TABLE[0] = 1", "a constant"),
        ("x = §a[0.5]", "an index must be an integer"),
        ("x = §a[n > 0]", "as a mask"),
        ("x = §a[0] & 1", "`&` is not defined for `f32` and `int`"),
        ("x = §i8(n) + 300", "300 is out of bounds for `i8`"),
        ("x = §1 // 0", "ZeroDivisionError"),
        ("if §a > 1:\n    pass", "neither true nor false"),
        ("x = a\nif n:\n    x = 1\ny = §x", "on one path"),
        ("x = [1]\n§x.append(a)", "must be alike"),
        ("x = §np.zeros((1, 2, 3))", "one or two dimensions"),
        ("§x, y = 1, 2, 3", "3 values cannot be unpacked into 2"),
        ("def r(t): return §r((t, t))\nr(1)", "256 numbers at most"),
        ("def r(): §nonlocal n\nr()", "only a codelet can use `nonlocal`"),
        ("@codelet\n§def c(): pass", "a codelet belongs directly in"),
    ],
)
def test_a_mistake_is_reported_at_its_place(tmp_path, body, message):
    check(
        tmp_path,
        f"{HEADER}@demac.tp\nasync def f(n: i32, a: In[f32]):\n{textwrap.indent(body, '    ')}\n",
        message,
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("@codelet\ndef c(): §g(n, c)", "cannot receive what a procedure returns"),
        ("@codelet\ndef c(): §h(np.zeros(1), c)", "a codelet's arrays end with its firing"),
        ("x = np.zeros(1)\n@codelet\ndef c(): §h(x, done)", "releases the frame"),
        ("x = np.zeros(1)\n@codelet\ndef c(): §h(x)", "ends with the slot to signal"),
        ("@codelet\ndef c(): §return n", "a codelet returns nothing"),
        ("@§codelet(1, each=n)\ndef c(): pass", "has one parameter"),
        ("@codelet(each=n)\ndef c(i): §c.signal()", "a slot for each index"),
        ("@codelet\ndef c(): pass\n§x = 1", "can follow the first codelet"),
    ],
)
def test_a_mistake_in_the_explicit_form(tmp_path, body, message):
    check(
        tmp_path, f"{HEADER}@demac.tp\ndef f(n: i32, done: Slot):\n{textwrap.indent(body, '    ')}\n", message
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(n: int):\n    return n +§\n", "invalid syntax"),
        ("x = §1 / 0\n", "importing the file raised ZeroDivisionError"),
        ("import sys\n§sys.exit()\n", "put what a script does under"),
        ("class Odd(BaseException):\n    __str__ = None\n§raise Odd\n", "importing the file raised Odd"),
        ("§x = 1\n", "defines no function"),
        ("def f(n: §dict): pass\n", "`dict` is not a type that can be compiled"),
        ("def f(*§n): pass\n", "`*` and `**` parameters"),
        ("§def f(n: int) -> int: pass\n", "returns none"),
    ],
)
def test_a_mistake_in_the_file(tmp_path, text, message):
    check(tmp_path, text, message)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        (0, "IndexError: index 4 is out of range for length 4"),
        (1, "IndexError: index -4 is out of range for length 3"),
        (2, "IndexError: index 2 is out of range for length 2"),
        (3, "IndexError"),
        (4, "OverflowError"),
        (5, "math domain error"),
        (6, "ZeroDivisionError"),
        (7, "needs more than 64 bits"),
        (8, "shapes of these arrays do not match"),
        (9, 'ValueError: a "reason"'),
        (10, "AssertionError: not ten"),
        (11, "UnboundLocalError"),
    ],
)
def test_an_exception_is_a_fault_at_its_line(machines, programs, which, message):
    lines = (Path(__file__).with_name("programs") / "faults.py").read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {which}"))
    with pytest.raises(demac.FaultError, match=rf"faults\.py:{number} .*{re.escape(message)}"):
        machines(CHECKED).run(programs("faults").fail, which=which, a=[1, 2, 3, 4])
