"""Copies of accelerators, and their queues."""

import pytest

from demac_runtime.accelerators import Accelerator
from demac_runtime.errors import TargetError
from demac_runtime.fitting import Queue, fit, queue_numbers
from demac_runtime.targets import parse_target

A, B, C = (digit * 16 for digit in "abc")
PROGRAM = [Accelerator(name, digest, "", 1, 1) for name, digest in (("gemm", A), ("fir", B), ("twin", A))]


@pytest.mark.parametrize(
    ("text", "copies"), [("2", [2, 2, 2]), ("fir:3+gemm:2", [2, 3, 1]), ("fir : 1 + 4", [4, 1, 4])]
)
def test_copies_go_by_name_and_a_bare_number_is_for_the_rest(text, copies):
    target = parse_target(f"sim:copies={text}")

    assert parse_target(str(target)) == target
    assert [fitting.copies for fitting in fit(PROGRAM, target.copies)] == copies


@pytest.mark.parametrize("text", ["", "0", "17", "fir", "fir:", ":2", "2+3", "fir:1+fir:2", "fir:2+", "-1"])
def test_wrong_copies_say_what_is_expected(text):
    with pytest.raises(TargetError, match="`copies` must be a whole number from 1 to the limit of 16, or"):
        parse_target(f"sim:copies={text}")


@pytest.mark.parametrize(
    ("digests", "numbers"), [((A, B, A), [0, 1, 2]), ((C, A), [1, None, 1]), ((), [None] * 3)]
)
def test_procedures_with_the_same_hardware_share_a_queue_only_if_they_must(digests, numbers):
    assert queue_numbers(PROGRAM, [Queue(digest, 1, 50) for digest in digests]) == numbers
