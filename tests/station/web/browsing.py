"""What the tests in Chromium share, besides the fixtures."""

import pytest

at_both_widths = pytest.mark.parametrize("page", [1280, 390], indirect=True)


def fits(page):
    """Whether the page, its menu and its cards need no scrolling sideways."""
    parts = "document.querySelectorAll('html, .top nav, .card')"
    return page.evaluate(f"[...{parts}].every((part) => part.scrollWidth <= part.clientWidth)")


def jpeg(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def download(page, link):
    with page.expect_download() as started:
        page.get_by_role("link", name=link).click()
    return started.value.path()


def spans(record):
    return [(each["kind"], *map(round, each["along_mm"] + each["across_mm"])) for each in record.document["defects"]]


def hold_requests(page, pattern):
    """Requests of that pattern wait in the returned list until the test lets them go on."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def next_held(page, held):
    while not held:
        page.wait_for_timeout(20)
    return held.pop(0)
