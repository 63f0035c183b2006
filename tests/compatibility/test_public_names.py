"""The modules and names that docs/compatibility.md calls public are those that are exported."""

import importlib
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
ROW = re.compile(r"^\| \[`(pipeproof[\w.]*)`\]\(.*?\) \| (.*) \|$", re.MULTILINE)
PUBLIC = {
    module: re.findall(r"`(\w+)`", names)
    for module, names in ROW.findall((DOCS / "compatibility.md").read_text(encoding="utf-8"))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_module_exports_what_the_page_lists(name):
    pytest.importorskip("sqlalchemy", reason="the extra `streams` is absent")
    module = importlib.import_module(name)
    assert set(PUBLIC[name]) <= set(module.__all__)
    if name != "pipeproof.usefiles":  # the package itself uses its other names
        assert set(module.__all__) <= set(PUBLIC[name])
    assert all(getattr(module, each) for each in PUBLIC[name])


def test_the_manual_imports_only_from_public_modules():
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    imported = set(re.findall(r"from (pipeproof[\w.]*) import", text))
    assert "pipeproof.streams" in imported
    assert imported <= set(PUBLIC)
