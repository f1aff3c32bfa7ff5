"""What Live, History, Report and a board's page show, and correcting boards from them."""

import time

import pytest
from playwright.sync_api import expect

from tests.station.web.browsing import at_both_widths, fits
from woodlens.boards.cutting.bill import Part
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store.lines import open_line, write_heartbeat
from woodlens.station.store.space import delete_old_pictures

DAY = 86_400


def with_bill(quantity):
    return Setup(scale=1, cut_bill=[Part("rail", 450, 3, quantity)], bill_name="order.csv")


def test_a_click_on_change_lot_outlasts_a_redraw_and_a_failure_keeps_the_dialog_open(page, store, setup, faults):
    open_line(store, "planer", {}, source="", setup=setup)
    write_heartbeat(store, "planer", state="running", backlog=1, per_minute=0)
    page.goto("/live")
    page.get_by_role("button", name="Change lot").hover()
    page.mouse.down()
    write_heartbeat(store, "planer", state="running", backlog=2, per_minute=0)
    expect(page.locator("[data-backlog]")).to_have_text("2")
    page.mouse.up()
    page.get_by_label("Lot").fill("W20")
    page.route("**/api/lines/labels", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Set").click()
    expect(page.locator("dialog [role=alert]")).to_have_text("The station does not answer.")
    assert "Failed to load" in faults.pop()
    page.get_by_role("button", name="Set").click()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".line .facts")).to_contain_text("lot W20")


@at_both_widths
def test_live_shows_the_present_bill_from_the_start_and_says_when_it_is_filled(page, store, add):
    add(setup=with_bill(50))
    open_line(store, "planer", {}, source="", setup=with_bill(2))
    page.goto("/live")
    expect(page.locator("#bills li .number")).to_have_text(["2 of 2"])
    for _ in range(6):
        add(setup=with_bill(2))
    expect(page.get_by_text("The order order.csv is filled")).to_be_in_viewport()
    expect(page.locator(".passing").first).to_contain_text("Board 7")
    expect(page.locator(".passing").first).to_contain_text("the order is already filled for rail")
    expect(page.locator(".passing board-strip image")).to_have_count(6)
    expect(page.locator("#space")).to_contain_text("left")
    assert fits(page)


def test_regrade_names_an_edited_rule_file_and_can_drop_it(page, add, tmp_path):
    add(("dead_knot", 300, 20))
    (rules := tmp_path / "mine.toml").write_text('name = "mine"\n[[grade]]\nname = "X"\nrules = []\n')
    page.goto("/history")
    page.get_by_role("button", name="Regrade").click()
    show = page.get_by_role("button", name="Show what would change")
    page.set_input_files("[name=rule_file]", rules)
    show.click()
    expect(page.locator("#regrading")).to_contain_text("under “mine”")
    time.sleep(1.1)
    rules.write_text(rules.read_text().replace("mine", "edited"))
    show.click()
    expect(page.locator("#alert")).to_contain_text("mine.toml was changed or moved after it was chosen")
    page.get_by_role("button", name="Remove the file").click()
    show.click()
    expect(page.locator("#regrading")).to_contain_text("under “appearance”")


@at_both_widths
def test_a_lots_report_covers_all_its_days(page, add):
    for days_ago, lot in ((3, "W2"), (0, "W2"), (0, "W10"), (0, "W1")):
        add(
            ("dead_knot", 300, 20),
            lot=lot,
            scanned_at=time.time() - days_ago * DAY,
            complete=False,
            setup=with_bill(99),
        )
    page.goto("/report")
    expect(page.locator("td.label")).to_have_text(["W1", "W2", "W10"])
    assert fits(page)
    page.get_by_label("Lot", exact=True).fill("W2")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".stat b").first).to_have_text("2")


@at_both_widths
def test_boards_are_relabelled_voided_and_restored(page, add, stored):
    for _ in range(4):
        add(lot="W12")
    page.goto("/history")
    page.get_by_role("button", name="Correct these").click()
    expect(page.locator("#alert")).to_have_text("Search for the boards to correct, or tick them.")
    page.goto("/history?lot=W12")
    dialog = page.locator("dialog")
    page.get_by_label("Tick 4").click()
    page.get_by_label("Tick 2").click(modifiers=["Shift"])
    page.get_by_role("button", name="Correct 3 ticked").click()
    dialog.get_by_label("Lot").fill("W20")
    dialog.get_by_role("button", name="Change labels").click()
    expect(page.locator("#boards tbody tr")).to_have_count(1)
    assert fits(page)

    add(lot="W12")
    page.get_by_role("button", name="Correct these").click()
    expect(dialog.locator("h2")).to_have_text("Correct 1 board")
    dialog.get_by_role("button", name="Void").click()
    expect(page.get_by_role("link", name="5", exact=True)).to_be_visible()
    assert [(each.summary.number, each.summary.lot) for each in stored()] == [
        (2, "W20"),
        (3, "W20"),
        (4, "W20"),
        (5, "W12"),
    ]

    page.goto("/boards/1")
    page.get_by_role("button", name="Restore or relabel").click()
    dialog.get_by_role("button", name="Restore").click()
    expect(page.locator(".record td:nth-child(2)")).to_have_text(
        ["Correction, restored", "Correction, voided", "Original, 0 defects"]
    )
    assert fits(page)


def test_the_original_result_has_a_page(page, add, store):
    add(("dead_knot", 300, 20))
    review_board(store, 1, Review(revision=0, faces=[[]]))
    page.goto("/boards/1")
    page.get_by_role("link", name="Original").click()
    expect(page.locator(".board-head .grade")).to_have_text("B")
    expect(page.locator(".stage .defect")).to_have_count(1)


@pytest.mark.parametrize("page", [390], indirect=True)
def test_on_a_phone_a_row_shows_its_defect_and_a_mark_names_itself(page, add):
    add(*(("live_knot", 60 * number, 12) for number in range(1, 15)), ("resin", 900, 40))
    page.goto("/boards/1")
    page.locator(".defects tr").last.click()
    expect(page.locator(".stage .frame")).to_be_in_viewport(ratio=0.9)
    page.locator(".stage [data-defect='0,13']").click()
    expect(page.locator(".caption")).to_have_text("live knot of 12 mm, 840 to 852 along, 20 to 32 across.")
    assert fits(page)


def test_a_board_whose_picture_was_deleted_is_drawn_without_it(page, add, store):
    add(("dead_knot", 300, 20), scanned_at=time.time() - 9 * DAY)
    delete_old_pictures(store, 5)
    for path in ("/live", "/boards/1", "/review/1"):
        page.goto(path)
        expect(page.locator(".drawing .blank").first).to_be_visible()
