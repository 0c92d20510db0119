"""Every link to a file or heading of this repository leads somewhere."""

import re
from functools import cache

import pytest

from tests.harness.cluster import ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "charts/*/*.md") for path in ROOT.glob(pattern))
_FOLDERS = ("benchmarks", "charts", "examples", "monitoring", "operator", "tests", "tools")


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


@cache
def anchors(page):
    """As GitHub makes them. A repeated heading gets a number, so link only to the first."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_the_pages_that_code_and_manifests_name_exist():
    files = (
        path for folder in _FOLDERS for suffix in ("py", "yaml", "md") for path in ROOT.glob(f"{folder}/**/*.{suffix}")
    )
    named = {
        (str(path.relative_to(ROOT)), link)
        for path in files
        if "released" not in path.parent.parent.name
        for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text())
    }
    assert named
    assert sorted(each for each in named if not resolves(each[1], ROOT / "README.md")) == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
