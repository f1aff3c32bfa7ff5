import re

import pytest

from tests.manual import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def source_path(path):
    """The pages for contributors name files from the repository's root, or from the package."""
    return ROOT / path if (ROOT / path).exists() else ROOT / "src/woodlens" / path


@each_page
def test_every_path_in_the_repository_exists(page):
    paths = re.findall(r"(?<=[ `])(?:src|tests|benchmarks|docs|examples)/[\w./-]*\w", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_code_is_where_contributors_are_sent(page):
    text = (ROOT / page).read_text("utf-8")
    paths = re.findall(r"`([\w./]+(?:/|\.py|\.toml))`", text)
    assert paths
    assert [path for path in paths if not source_path(path).exists()] == []
    for name, path in re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.py)`", text):
        assert re.search(rf"^(class |def |type )?{name}\b", source_path(path).read_text("utf-8"), re.MULTILINE), name
