"""`demac export-ip`. Its descriptions are compared with the manual's tables and with the Verilog."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from demac_hdl import verilog
from demac_hdl.config import Config
from demac_toolchain import zig
from tests.boards.stand_in import demac

MANUAL = (Path(__file__).parents[2] / "docs/registers.md").read_text()
MACHINE, CORE, _ = re.split("^## (?:Each core|Links)$", MANUAL, flags=re.MULTILINE)  # the export has no links
SHAPE = 4 | 15 << 8 | 8 << 13 | 14 << 18 | 1 << 23 | 1 << 24
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ip") / "new földer"
    ended = demac("export-ip", "--cores", 4, "--base", "0xA000_0000", "-o", folder, "--json")
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def registers(manual):
    """The name, offset and access of each."""
    rows = re.findall(r"^\| `(0x\w+)` \| (\w+) \| (\w+) \|", manual, re.MULTILINE)
    assert len(rows) >= 8
    return [(name, int(offset, 16), access) for offset, name, access in rows]


def fields(manual):
    """The register, name, lowest bit and width of each."""
    found = [
        (register, name, int(low), int(high or low) - int(low) + 1)
        for title, table in re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", manual, re.MULTILINE)
        for register in title.split(" and ")
        for high, low, name in re.findall(r"^\| (?:(\d+):)?(\d+) \| `(\w+)`", table, re.MULTILINE)
    ]
    assert len(found) >= 8
    return found


@pytest.mark.parametrize("language", [("c", "-std=c11"), ("c++", "-std=c++11")], ids=["c", "c++"])
def test_the_header_compiles_cleanly_and_agrees_with_the_manual(exported, tmp_path, language):
    facts = {
        **{f"REG_{name}": offset for name, offset, _ in registers(MACHINE)},
        **{f"REG_CORE_{name}(1 + 2)": 0x4C00 + offset for name, offset, _ in registers(CORE)},
        "REG_CORE_COUNTER(1, 1 + 1, DEMAC_COUNTER_STEALS)": 0x4400 + 0x200 + 64 + 16,
        **{"REG_INVOKED_AT(1 + 2)": 0x130, "REG_DONE_AT(15)": 0x1F8, "SPAN": 0x8000, "CORES": 4},
        **{"IDENTITY_VALUE": int.from_bytes(b"DEMC", "big"), "SHAPE_VALUE": SHAPE},
        **{"BUILD_ID_VALUE": int(exported["build_id"], 16), "OP_LAUNCH": 8, "FAULT_ASSERTION": 9},
    }
    for prefix, manual in (("", MACHINE), ("CORE_", CORE)):
        for register, name, low, width in fields(manual):
            facts[f"{prefix}{register}_{name.upper()}_SHIFT"] = low
            facts[f"{prefix}{register}_{name.upper()}_MASK"] = 2 ** (low + width) - 2**low
    keyword = "_Static_assert" if language[0] == "c" else "static_assert"
    checks = "".join(f'{keyword}(DEMAC_{name} == {value}u, "");\n' for name, value in facts.items())
    (tmp_path / "check").write_text(2 * '#include "demac_machine.h"\n' + checks)
    include = Path(exported["header"]).parent

    zig.run(["clang", *STRICT, "-fsyntax-only", "-I", include, "-x", *language, "check"], cwd=tmp_path)


@pytest.mark.parametrize(
    ("path", "manual"), [(".", MACHINE), ("cluster[name='CORE[%s]']", CORE)], ids=["machine", "core"]
)
def test_the_svd_agrees_with_the_manual(exported, path, manual):
    keys = ("bitOffset", "bitWidth")
    kinds = {"read-only": "r", "write-only": "w", "read-write": "rw", "oneToClear": "w1c"}
    found = ElementTree.parse(exported["svd"]).find(".//registers").find(path).findall("register")

    assert registers(manual) == [
        (
            each.findtext("name"),
            int(each.findtext("addressOffset"), 0),
            kinds[each.findtext("modifiedWriteValues") or each.findtext("access")],
        )
        for each in found
    ]
    assert fields(manual) == [
        (each.findtext("name"), field.findtext("name"), *(int(field.findtext(key)) for key in keys))
        for each in found
        for field in each.iter("field")
    ]


def test_the_svd_describes_this_machine(exported):
    device = ElementTree.parse(exported["svd"])
    core = device.find(".//cluster[name='CORE[%s]']")

    assert int(device.findtext(".//baseAddress"), 0) == 0xA000_0000
    assert int(device.findtext(".//register[name='SHAPE']/resetValue"), 0) == SHAPE
    place = [int(core.findtext(key), 0) for key in ("dim", "addressOffset", "dimIncrement")]
    assert place == [4, 0x4000, 0x400]


def test_the_verilog_is_the_simulators_and_the_core_file_lists_the_rest(exported):
    text, core = Path(exported["verilog"]).read_text(), Path(exported["core"])
    listed = re.findall(r"\w+\.\w+", " ".join(re.findall(r"files: \[(.*)\]", core.read_text())))

    assert text == verilog.export(Config(cores=4)).read_text()
    assert re.search(rf"'(d{int(exported['build_id'], 16)}|h0*{exported['build_id'].lstrip('0')})\b", text)
    assert sorted([*listed, core.name]) == sorted(path.name for path in core.parent.iterdir())
    assert f"module {re.search('toplevel: (.*)', core.read_text())[1]}(" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--cores 17 -o {}/ip", "--cores"),
        ("--base 0x100 -o {}/ip", "multiple of 0x8000"),
        ("--base top -o {}/ip", "multiple of 0x8000"),
        ("--cores 4", "`-o DIR` is missing"),
        ("-o {}/demac_machine.v", "is not a folder"),
        ("-o {}", "demac_machine.svd: it is a folder"),
    ],
)
def test_a_wrong_request_writes_nothing(tmp_path, words, message):
    (tmp_path / "demac_machine.v").write_text("old")
    (tmp_path / "demac_machine.svd").mkdir()

    ended = demac("export-ip", *(word.format(tmp_path) for word in words.split()))

    assert ended.returncode == 2 and message in ended.stderr
    assert len(list(tmp_path.rglob("*"))) == 2 and (tmp_path / "demac_machine.v").read_text() == "old"
