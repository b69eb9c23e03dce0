"""An entry of the cache is whole or absent, and is built once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from demac_toolchain import cache


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def fill(folder):
    (folder / "data").write_text("whole")


def test_racing_users_build_an_entry_once():
    built = []

    def use(_):
        return cache.entry("kind", "name", lambda folder: built.append(fill(folder)))

    with ThreadPoolExecutor(4) as pool:
        assert [(folder / "data").read_text() for folder in pool.map(use, range(4))] == ["whole"] * 4
    assert len(built) == 1


@pytest.mark.parametrize("damage", [lambda path: path.write_text("w"), lambda path: path.unlink()])
def test_a_damaged_entry_is_built_again(damage):
    damage(cache.entry("kind", "name", fill) / "data")
    assert cache.find("kind", "name") is None
    assert (cache.entry("kind", "name", fill) / "data").read_text() == "whole"


def test_an_interrupted_build_leaves_no_files(tmp_path):
    def interrupted(folder):
        fill(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("kind", "name", interrupted)
    assert not list(tmp_path.rglob("data"))


def test_a_key_depends_on_where_its_parts_end():
    assert cache.key("ab", "c") == cache.key(b"ab", "c") != cache.key("a", "bc")
