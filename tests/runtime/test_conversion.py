"""Values convert to C types only when nothing but precision is lost."""

import numpy as np
import pytest

from demac_runtime.conversion import convert
from demac_runtime.errors import ArgumentError
from demac_runtime.types import Array, Field, Scalar, Struct

PAIR = Struct("pair", 8, (Field("tag", 0, Scalar("char", "i1")), Field("x", 4, Scalar("float", "f4"))))


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (np.array([1, 258], ">i8"), "i2", [1, 258]),
        (np.array([3.0, -4.0]), "i4", [3, -4]),
        (0.1, "f4", float(np.float32(0.1))),
        ([2**64 - 1, 1], "u8", [2**64 - 1, 1]),
        ([2**53 + 1, 2.0], "i8", [2**53 + 1, 2]),
        ([0, 1], "b1", [False, True]),
    ],
)
def test_a_safe_value_keeps_its_meaning(value, code, expected):
    result = convert(value, Scalar("T", code), "a")
    assert (result.dtype, result.tolist()) == (np.dtype(code), expected)


@pytest.mark.parametrize(
    ("value", "code"),
    [(2.5, "i4"), (-1, "u4"), (2, "b1"), (1e39, "f4"), (float("nan"), "i4"), (2.0**63, "i8"), (2**63, "i8")],
)
@pytest.mark.parametrize("container", [list, np.array])
def test_an_unsafe_element_is_named(value, code, container):
    with pytest.raises(ArgumentError, match=r"element 0 of `a` is .* does not fit `T`"):
        convert(container([value]), Scalar("T", code), "a")


def test_a_struct_is_laid_out_as_in_c():
    for value in ({"x": 1.0, "tag": 7}, [7, 1.0]):
        assert convert(value, PAIR, "p").tobytes() == bytes.fromhex("07000000 0000803f")


@pytest.mark.parametrize(
    ("value", "value_type", "text"),
    [
        ([[1], [2, 3]], Scalar("int", "i4"), "rows of different lengths"),
        ("12", Scalar("int", "i4"), "must hold numbers"),
        ([1, 2, 3], Array(Scalar("int", "i4"), 2), "do not fill whole"),
        ({"tag": 1}, PAIR, "lacks the member `x`"),
    ],
)
def test_a_value_of_the_wrong_shape_is_refused(value, value_type, text):
    with pytest.raises(ArgumentError, match=text):
        convert(value, value_type, "a")
