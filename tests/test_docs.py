"""The manual's code blocks and links, and the API reference."""

import re
import shlex
from pathlib import Path

import demur
import pytest
from demur._cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for kind, block in re.findall(
        r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL
    ):
        if kind == "python":
            exec(compile(block, page.name, "exec"), names)
        for command in re.findall(r"^\$ demur (.*)", block, re.MULTILINE):
            assert main(shlex.split(command)) == 0
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_reference_lists_each_public_name_once():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = re.findall(r"^   ~demur\.(\w+)$", reference, re.MULTILINE)
    assert sorted(listed) == sorted(demur.__all__)
