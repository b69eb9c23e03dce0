"""Bundles that are whole open, and any other is refused with its fix."""

import json
import shutil
from pathlib import Path

import pytest

import demac
from demac_runtime.bundles import Bundle
from demac_runtime.fpga import registers
from tests.boards.ulx3s.bundle import bundle_in


@pytest.fixture
def bundle(tmp_path):
    return bundle_in(tmp_path / "bundle")


def edit(bundle, **changes):
    document = json.loads((bundle / "manifest.json").read_text()) | changes
    (bundle / "manifest.json").write_text(json.dumps({k: v for k, v in document.items() if v is not ...}))


def test_bundle_of_the_first_version_opens():
    manifest = Bundle.read(Path(__file__).parent / "ulx3s/first-bundle").manifest

    assert (manifest.board, manifest.shape["scratchpad_bits"], manifest.clock_mhz) == ("ulx3s-85f", 15, 50)


def test_bundle_works_without_its_reports_and_with_keys_of_a_later_release(bundle):
    shutil.rmtree(bundle / "reports")
    edit(bundle, colour="red")
    text = (bundle / "manifest.json").read_text()
    (bundle / "manifest.json").write_text("\ufeff" + text + "\r\n")

    assert Bundle.open(bundle, flow="ecp5").bitstream == bundle / "machine.bit"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"register_map": registers.VERSION - 1}, "is stale.* `demac build --board ulx3s-85f --cores 1 -o "),
        ({"register_map": registers.VERSION + 1}, "is too new.* Upgrade demac"),
        ({"version": 2}, "has version 2, .* Upgrade demac"),
        ({"flow": "zynq"}, "for the wrong board.* `demac flash --host"),
        ({"bitstream": None}, "no bitstream yet. Run `vivado"),
        ({"format": "other"}, "damaged: it is not a bundle's manifest"),
        ({"build_id": ...}, "damaged: it has no `build_id`.* `demac build`"),
        ({"build_id": 7}, "its `build_id` makes no sense"),
        ({"config": {"cores": 4}}, "its `config` makes no sense"),
        ({"clock_mhz": 0}, "its `clock_mhz` makes no sense"),
        ({"files": {"../machine.bit": "0"}}, "its `files` makes no sense"),
        ({"bitstream": "other.bit"}, "its `bitstream` makes no sense"),
        ({"bitstream": "reports/nextpnr.log"}, "its `bitstream` makes no sense"),
    ],
)
def test_manifest_that_does_not_fit_is_refused(bundle, changes, words):
    edit(bundle, **changes)

    with pytest.raises(demac.BundleError, match=words):
        Bundle.open(bundle, flow="ecp5")


@pytest.mark.parametrize(
    ("name", "harm", "words"),
    [
        ("machine.bit", lambda data: data[:-1], "machine.bit is not the file that was built.* rebuild it"),
        ("machine.bit", None, "machine.bit is missing.* Copy the whole folder"),
        ("manifest.json", lambda data: data[:100], "manifest.json is damaged"),
        ("manifest.json", lambda data: b"\xff\x00\x80", "manifest.json is damaged"),
        ("manifest.json", None, "has no manifest.json.* `demac build -o`"),
    ],
)
def test_damage_is_found(bundle, name, harm, words):
    data = (bundle / name).read_bytes()
    (bundle / name).unlink()
    if harm:
        (bundle / name).write_bytes(harm(data))

    with pytest.raises(demac.BundleError, match=words):
        Bundle.open(bundle)


@pytest.mark.parametrize(("name", "words"), [("machine.bit", "is no folder"), ("absent", "does not exist")])
def test_path_that_is_no_bundle_is_refused(bundle, name, words):
    with pytest.raises(demac.BundleError, match=words):
        Bundle.open(bundle / name)
