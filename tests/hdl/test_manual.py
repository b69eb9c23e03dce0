"""What the manual says of the RTL is true of it."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from demac_hdl.control import reference

ROOT = Path(__file__).parents[2]


def test_the_register_reference_is_current():
    assert (ROOT / "docs" / "registers.md").read_text() == reference.page(), "run `make docs`"


def test_the_engine_computes_fib_again_and_again():
    command = [
        sys.executable,
        "-W",
        "error",
        ROOT / "examples/hardware/fib_engine.py",
        "0",
        "1",
        "12",
        "2",
        "9",
    ]

    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()

    assert lines == ["fib(0) = 0", "fib(1) = 1", "fib(12) = 144", "fib(2) = 1", "fib(9) = 34"]


@pytest.mark.parametrize(
    "row",
    re.findall(r"\| (`.*\)`) \| `([a-z.]+)` \|", (ROOT / "docs" / "scheduler-ip.md").read_text()),
    ids=str,
)
def test_the_listed_blocks_exist(row):
    module = importlib.import_module(f"demac_hdl.{row[1]}")

    assert all(hasattr(module, name) for name in re.findall(r"`(\w+)\(", row[0]))
