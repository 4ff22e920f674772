"""Every link of the manual, and every mention of it in the code, leads to what exists."""

import re

import pytest
from outputs import PAGES
from support.host import ROOT

pytestmark = pytest.mark.once

SOURCES = ("ext", "sql", "examples", "tests")
TEXT_FILES = {".c", ".h", ".md", ".py", ".sh", ".sql", ""}


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", without_blocks(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/*.md") if page not in listed] == []


def test_the_code_names_only_pages_that_exist():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file()]
    missing = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in [ROOT / "CMakeLists.txt", *files]
        if path.suffix in TEXT_FILES
        for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text("utf-8", "replace"))
        if not (ROOT / name).exists()
    ]
    assert missing == []
