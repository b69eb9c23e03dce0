"""The examples in the manuals of meta-programs give what the manuals say."""

import doctest
import re
from pathlib import Path

import pytest

from demac_mapper.meta.entities import GROUPS, KINDS

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("page", ["meta.md", "transforms.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    source = re.search(r"```c\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]
    (tmp_path / "app.c").write_text(source)
    monkeypatch.chdir(tmp_path)
    text = (DOCS / page).read_text().replace("\n```", "\n\n```")
    runner = doctest.DocTestRunner(verbose=False)
    outcome = runner.run(doctest.DocTestParser().get_doctest(text, {}, page, page, 0))
    assert outcome.attempted and not outcome.failed
    assert (tmp_path / "app.c").read_text() == source


def test_every_entity_is_in_the_manual():
    named = set(re.findall(r"`(\w+)`", (DOCS / "meta.md").read_text()))
    assert named >= {*KINDS, *GROUPS}
