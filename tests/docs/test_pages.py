"""The generated pages are current, and the manual's links lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support import ROOT
from tools.docs import PAGES, generate

README = ROOT / "README.md"
MANUAL = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def relative_links(page):
    """The file and the anchor that each one names."""
    inline = [child for token in parse(page) for child in token.children or ()]
    urls = [urlsplit(unquote(token.attrs["href"])) for token in inline if token.type == "link_open"]
    return [((page.parent / url.path).resolve() if url.path else page, url.fragment) for url in urls if not url.scheme]


def anchors(page):
    """Those that GitHub gives the headings."""
    tokens = parse(page)
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    assert (ROOT / page).read_text(encoding="utf-8") == generate(page), "run `make docs`"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    for target, anchor in relative_links(page):
        assert target.exists(), f"there is no {target}"
        assert not anchor or anchor in anchors(target), f"{target} has no heading for #{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {target for target, _ in relative_links(README)} == {README}
