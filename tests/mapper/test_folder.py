"""Writing a mapped program's folder without losing anything, and reading one that may be damaged."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from demac_mapper.folder import KernelFile, Mapped, Parameter, check, read, write
from demac_runtime.errors import Error, RequestError

KERNEL = KernelFile("sum", "/* a kernel */", (Parameter("a", None, True), Parameter("n", "int")), {"sum": 2})
MAPPED = Mapped(
    {"src/a.c": b"\xe9\r\n", "inc/a.h": b""},
    ("src/a.c",),
    ("inc",),
    ("N=1",),
    kernels=(KERNEL,),
    target="sim:cores=8",
    extras={"report.md": "a report"},
)


@pytest.fixture
def folder(tmp_path):
    write(MAPPED, tmp_path / "out")
    return tmp_path / "out"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_manifest(folder, **changes):
    path = folder / "mapped.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_folder_reads_back_and_is_replaced_whole(folder):
    manifest = read(folder)
    assert (manifest.target, manifest.defines, manifest.copies) == ("sim:cores=8", ("N=1",), {"sum": 2})
    assert contents(folder)["host/src/a.c"] == b"\xe9\r\n"
    write(replace(MAPPED, kernels=(), extras={}), folder)
    assert set(contents(folder)) == {
        "host/src/a.c",
        "host/inc/a.h",
        "main.c",
        "demac_kernels.h",
        "mapped.json",
    }
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda folder: (folder / "kernels/sum.c").write_text("tuned"), "kernels/sum.c"),
        (lambda folder: (folder / "host/.notes").write_text("mine"), "host/.notes"),
        (lambda folder: (folder / "data").symlink_to(folder.parent), "data"),
        (lambda folder: edit_manifest(folder, defines=["N=2"]), "mapped.json"),
        (lambda folder: (folder / "mapped.json").write_text("{"), "mapped.json"),
    ],
)
def test_a_users_work_is_replaced_only_by_force(folder, change, named):
    written = contents(folder)
    change(folder)
    before = contents(folder)
    for attempt in (check, lambda path: write(MAPPED, path)):
        with pytest.raises(RequestError, match=f"{named}.*--force"):
            attempt(folder)
    assert contents(folder) == before
    write(MAPPED, folder, force=True)
    assert contents(folder) == written


def test_other_places_are_never_replaced(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/a.c").write_text("mine")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    for place, message in (("own", "not empty"), ("own/a.c", "a file"), ("own/a.c/x", "not a folder")):
        with pytest.raises(RequestError, match=message):
            write(MAPPED, tmp_path / place, force=True)
    with pytest.raises(RequestError, match="working folder"):
        write(MAPPED, ".")
    assert contents(tmp_path) == {"own/a.c": b"mine"}


def test_another_tools_manifest_does_not_make_a_folder_ours(tmp_path):
    (tmp_path / "mapped.json").write_text('{"cities": []}')
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(RequestError, match="did not write it"):
        write(MAPPED, tmp_path, force=True)


def test_a_failed_write_leaves_the_old_folder(folder, monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    before = contents(folder.parent)
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(Error, match="No space left"):
        write(replace(MAPPED, extras={}), folder)
    assert contents(folder.parent) == before and list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    "change",
    [
        {"files": {"../a.c": b""}},
        {"extras": {"main.c": ""}},
        {"kernels": (KERNEL, KERNEL)},
        {"kernels": (replace(KERNEL, name="../sum"),)},
        {"kernels": (replace(KERNEL, parameters=(Parameter("n", "size_t"),)),)},
    ],
)
def test_a_program_that_cannot_be_a_folder_is_refused(tmp_path, change):
    with pytest.raises(RequestError):
        write(replace(MAPPED, **change), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "has version 2, and this demac reads version 1"),
        ({"version": "1"}, "`version` must be a whole number"),
        ({"sources": ["../../a.c"]}, "leaves the folder"),
        ({"include": ["/usr/include"]}, "leaves the folder"),
        ({"sources": []}, "`sources` is empty"),
        ({"sources": ["gone.c"]}, "gone.c is missing"),
        ({"defines": "N=1"}, "`defines` must be a list of strings"),
        ({"defines": ["\ud800"]}, "damaged"),
        ({"kernels": [{"name": "../sum"}]}, "must be an identifier"),
        ({"kernels": [{"name": "sum", "copies": {"sum": 0}}]}, "the `copies` of `sum`"),
        ({"kernels": [{"name": "sum", "copies": {"sum": 17}}]}, "from 1 to 16"),
    ],
)
def test_a_wrong_manifest_is_explained(folder, changes, message):
    edit_manifest(folder, **changes)
    with pytest.raises(RequestError, match=message):
        read(folder)


@pytest.mark.parametrize("text", [b"", b"[]", b"\xff{", b"[" * 100_000])
def test_a_damaged_manifest_is_explained(folder, text):
    (folder / "mapped.json").write_bytes(text)
    with pytest.raises(RequestError, match=r"mapped\.json is damaged"):
        read(folder)


def test_a_manifest_that_an_editor_saved_again_is_the_same(folder):
    before, path = read(folder), folder / "mapped.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read(folder) == before


def test_a_missing_manifest_and_a_link_out_are_explained(folder):
    with pytest.raises(RequestError, match=r"it has no mapped\.json"):
        read(folder / "host")
    (folder / "main.c").rename(folder.parent / "main.c")
    (folder / "main.c").symlink_to(folder.parent / "main.c")
    with pytest.raises(RequestError, match="a link that leaves the folder"):
        read(folder)
