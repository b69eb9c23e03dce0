"""Outside tools: their input, their failures and their end."""

import pytest

from demac_runtime.errors import ToolError
from demac_toolchain import process


def test_a_tool_gets_its_input_and_environment():
    assert process.run(["sh", "-c", "cat; echo $WORD"], stdin=b"a ", env={"WORD": "b"}).stdout == b"a b\n"


def test_a_failure_quotes_the_tool():
    with pytest.raises(ToolError, match="sh failed with status 3:\nwhy"):
        process.run(["sh", "-c", "echo why >&2; exit 3"])


def test_a_missing_tool_points_to_the_doctor(tmp_path):
    with pytest.raises(ToolError, match="demac doctor"):
        process.run([tmp_path / "absent"])


def test_a_slow_tool_is_stopped():
    with pytest.raises(ToolError, match="sleep did not finish"):
        process.run(["sleep", "60"], timeout=0.1)
