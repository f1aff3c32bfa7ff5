"""No edit on the Review page is lost, and its queue tells the truth."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.station.web.browsing import at_both_widths, download, fits, hold_requests, next_held, spans

FLAGGED = ("unknown", 900, 40)


def review(page, path="/review"):
    page.goto(path)
    expect(page.locator(".stage image")).to_be_visible()
    return page.locator(".board-head h2 a").inner_text()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def kinds(record):
    return sorted(kind for kind, *_ in spans(record))


def on_board(page, number):
    expect(page.locator(".board-head h2 a")).to_have_text(f"Board {number}")
    expect(page.locator(".stage image")).to_be_visible()


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_board_can_be_edited_after_going_back_to_it(page, add, stored, is_cached):
    add()
    add(("resin", 200, 30))
    if is_cached:
        # Chromium keeps no page in its back/forward cache that may not be stored, but other browsers do.
        def storable(route):
            answer = route.fetch()
            route.fulfill(response=answer, headers=answer.headers | {"cache-control": "no-cache"})

        page.route("**/review/2", storable, times=1)
    review(page, "/review/2")
    page.evaluate("window.wasKept = true")
    press(page, "a Control+Enter")
    on_board(page, 1)
    page.evaluate("history.back()")
    page.wait_for_function(
        "() => location.pathname == '/review/2' && document.querySelectorAll('.stage .defect').length == 2"
    )
    assert page.evaluate("window.wasKept") or not is_cached
    press(page, "4 a Control+s")
    page.wait_for_function("() => document.body.innerText.includes('Review, 3 defects')")
    assert kinds(stored()[1]) == ["crack", "live_knot", "resin"]


@pytest.mark.parametrize("key", ["Control+s", "Control+Enter"])
def test_edits_during_a_slow_save_stay(page, add, stored, key):
    add()
    review(page)
    held = hold_requests(page, "**/revisions")
    press(page, f"a {key}")
    slow = next_held(page, held)
    press(page, "Escape 4 a")
    slow.continue_()
    expect(page.get_by_text("Review, 1 defect")).to_be_visible()
    expect(page.locator(".stage .defect")).to_have_count(2)
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    press(page, "Control+s")
    next_held(page, held).continue_()
    expect(page.get_by_text("Review, 2 defects")).to_be_visible()
    assert kinds(stored()[0]) == ["crack", "live_knot"]


def test_a_note_keeps_a_board_confirmed_and_a_button_unconfirms_it(page, add, stored):
    add(("resin", 200, 30))
    review(page)
    press(page, "Control+Enter")
    expect(page.get_by_text("No more boards")).to_be_visible()
    review(page, "/review/1")
    page.get_by_label("Note").fill("checked twice")
    press(page, "Control+s")
    expect(page.get_by_text("“checked twice”")).to_be_visible()
    assert stored()[0].summary.confirmed
    page.get_by_role("button", name="Unconfirm").click()
    expect(page.get_by_role("button", name="Unconfirm")).to_be_hidden()
    assert not stored()[0].summary.confirmed


def test_choosing_the_next_kind_leaves_the_last_defect_alone(page, add, stored):
    add(("resin", 200, 30))
    review(page)
    press(page, "n 2 4 a ArrowRight 5 a Control+Enter")
    expect(page.get_by_text("No more boards")).to_be_visible()
    assert kinds(stored()[0]) == ["crack", "dead_knot", "resin"]


def test_nor_does_it_rename_the_flagged_defect_or_one_that_was_moved(page, add, stored):
    add(("rot", 200, 30))
    review(page)
    press(page, "w a Escape n ArrowRight 4 a Control+Enter")
    expect(page.get_by_text("No more boards")).to_be_visible()
    assert kinds(stored()[0]) == ["crack", "rot", "wane"]


def test_a_held_key_confirms_only_one_board(page, add, stored):
    for _ in range(3):
        add()
    review(page)
    page.keyboard.down("Control")
    page.keyboard.down("Enter")
    on_board(page, 2)
    for _ in range(3):
        page.keyboard.down("Enter")
    page.wait_for_timeout(500)
    assert [record.summary.confirmed for record in stored()] == [False, False, True]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [(None, ["crack", "pith"]), ("Keep only my marks", ["pith", "resin"])],
)
def test_the_second_of_two_graders_keeps_their_work(new_page, add, stored, faults, choice, expected):
    add(("resin", 100, 30), ("live_knot", 800, 20))
    first, second = new_page(), new_page()
    review(first, "/review/1")
    review(second, "/review/1")
    press(first, "n 4 Control+s")
    expect(first.get_by_text("Review, 2 defects")).to_be_visible()
    press(second, "p Delete 6 a Control+s")
    expect(second.get_by_text("combined with yours")).to_be_visible()
    assert "409" in faults.pop()
    if choice:
        second.get_by_role("button", name=choice).click()
    press(second, "Control+s")
    expect(second.get_by_text("Review, 2 defects")).to_have_count(2)
    assert kinds(stored()[0]) == expected


def test_graders_get_different_boards_and_are_told_of_the_rest(new_page, add):
    add(FLAGGED)
    add(FLAGGED)
    first, second, third = new_page(), new_page(), new_page()
    assert [review(each) for each in (first, second, first)] == ["Board 2", "Board 1", "Board 2"]
    third.goto("/review")
    expect(third.get_by_text("2 boards are open on other screens")).to_be_visible()
    review(third, "/review/1")
    expect(third.get_by_text("Another grader has this board open")).to_be_visible()


def test_the_queue_comes_back_to_skipped_and_newer_boards(page, add):
    add(FLAGGED)
    add(FLAGGED)
    review(page)
    page.get_by_role("link", name="Skip").click()
    on_board(page, 1)
    add(FLAGGED)
    for number in (3, 2):
        press(page, "Control+Enter")
        on_board(page, number)
    press(page, "s")
    expect(page.get_by_text("Board 2 still waits")).to_be_visible()


@at_both_widths
def test_the_flagged_defect_is_selected_and_in_view_and_has_a_key(page, add, stored):
    add(("resin", 100, 30), FLAGGED)
    review(page)
    expect(page.locator(".stage .frame")).to_be_in_viewport(ratio=0.9)
    assert fits(page)
    press(page, "r Control+Enter")
    expect(page.get_by_text("No more boards")).to_be_visible()
    assert kinds(stored()[0]) == ["resin", "rot"]


def test_the_export_holds_only_the_selection(page, add):
    add(("resin", 100, 30), lot="a")
    add(("resin", 100, 30), lot="b")
    for lot in "ab":
        review(page, f"/review?lot={lot}")
        press(page, "Control+Enter")
        expect(page.get_by_text("No more boards")).to_be_visible()
    with zipfile.ZipFile(download(page, "Export confirmed boards")) as exported:
        assert [name for name in exported.namelist() if name.endswith(".jpg")] == ["images/board-2/board-2-face-1.jpg"]
