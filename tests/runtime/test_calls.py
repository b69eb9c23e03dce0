"""Bounds follow C, calls are sized by their sections, and an image survives as JSON."""

from pathlib import Path

import pytest

from demac_compiler import build
from demac_runtime.bounds import Expression, evaluate
from demac_runtime.calls import prepare
from demac_runtime.errors import ArgumentError, RequestError
from demac_runtime.image import Architecture, Image
from demac_runtime.types import Scalar

SQUARES = {"rows": 1, "n": 2, "a": [1, 2], "b": [3, 4, 5, 6]}


@pytest.fixture(scope="module")
def image():
    return build.build(
        build.Sources((Path(__file__).parents[2] / "examples/matmul.c",)), Architecture.RV32IM_ZFINX
    )


def compute(op, *values, code="i4"):
    operands = tuple(Expression("constant", value=value) for value in values)
    return evaluate(Expression(op, operands, type=Scalar("T", code)), None, None)


def test_a_bound_computes_as_c_does():
    assert (compute("/", -7, 2), compute("%", -7, 2), compute("?:", 0, 1, 2)) == (-3, -1, 2)
    assert (compute("-", 0, 1, code="u4"), compute("cast", 200, code="i1")) == (2**32 - 1, -56)


@pytest.mark.parametrize("case", [("/", 1, 0), ("*", 1 << 16, 1 << 15), ("<<", 1, -1)])
def test_an_undefined_bound_has_no_value(case):
    with pytest.raises(ArithmeticError):
        compute(*case)


def test_a_call_has_a_buffer_for_each_pointer(image):
    call = prepare(image, image.procedure("matmul"), SQUARES)
    described = {b.parameter.name: (b.size, b.shape, b.data is None) for b in call.buffers}
    assert described == {"a": (8, None, False), "b": (16, None, False), "c": (8, (2,), True)}
    offset = call.buffers[1].parameter.offset
    assert call.frame([0x100, 0x200, 0x300])[offset : offset + 4] == bytes.fromhex("00020000")


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"a": [1, 2, 3]}, "`a` has 3 elements; expected 2"),
        ({"rows": -1}, "negative size"),
        ({"rows": 2**31 - 1}, "overflows `int`"),
        ({"n": [1, 2]}, "must be one `int`"),
        ({"c": [0, 0]}, "is an output"),
        ({"row": 1}, "Did you mean `rows`"),
    ],
)
def test_a_wrong_argument_is_named(image, change, text):
    with pytest.raises(ArgumentError, match=text):
        prepare(image, image.procedure("matmul"), SQUARES | change)


def test_an_image_comes_back_from_json_unless_it_is_damaged(image):
    assert Image.from_json(image.to_json()) == image
    with pytest.raises(RequestError, match="damaged"):
        Image.from_json(image.to_json()[:-9])
