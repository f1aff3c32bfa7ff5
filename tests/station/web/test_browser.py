"""Whole jobs in headless Chromium, at the widths of a desktop and a phone."""

import csv
import zipfile

import pytest
from playwright.sync_api import expect

from benchmarks.station_rig import drawn_jpeg
from tests.station.web.browsing import at_both_widths, download, fits, jpeg, spans

LOT = "<script>alert(1)</script>"


@at_both_widths
def test_upload_search_regrade_export_and_report(page, add, stored):
    add(("dead_knot", 300, 20), lot="=cmd()")
    page.goto("/")
    page.get_by_label("Lot").fill(LOT)
    page.get_by_label("Board's width").fill("100")
    page.set_input_files("#files", [jpeg("bad.jpg", b"not a picture"), jpeg("good.jpg", drawn_jpeg())])
    expect(page.locator(".rows [data-state=failed]")).to_contain_text("bad.jpgNot inspected: not a JPEG")
    expect(page.locator(".board .facts")).to_contain_text(f"lot {LOT}")
    drawing = page.locator(".stage .drawing")
    width = float(drawing.get_attribute("width"))
    page.get_by_label("Zoom in").click()
    assert float(drawing.get_attribute("width")) == pytest.approx(1.5 * width)
    assert stored()[1].summary.length_mm == pytest.approx(300, abs=3)
    assert fits(page)

    page.get_by_role("link", name="History").click()
    expect(page.locator("#boards tbody tr")).to_have_count(2)
    page.get_by_label("Lot").fill("=cmd()")
    page.get_by_label("With a defect").select_option("dead_knot")
    page.get_by_role("button", name="Search").click()
    page.wait_for_url("**kind=dead_knot**")
    expect(page.locator("#boards tbody tr")).to_have_count(1)
    with download(page, "Export CSV").open(encoding="utf-8-sig") as file:
        assert [(row["number"], row["lot"], row["grade"]) for row in csv.DictReader(file)] == [("1", "'=cmd()", "B")]
    page.get_by_role("button", name="Regrade").click()
    page.locator("[name=rules]").select_option("clear")
    page.get_by_role("button", name="Show what would change").click()
    expect(page.locator("#regrading")).to_contain_text("1 of 1 boards would change grade")
    assert fits(page)

    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.locator("td.label")).to_have_text([LOT, "=cmd()"])
    assert fits(page)
    page.emulate_media(media="print")
    expect(page.locator("nav")).to_be_hidden()
    expect(page.locator("#grades")).to_be_visible()


def test_correcting_by_mouse(page, add, stored):
    add(("dead_knot", 100, 20), ("resin", 200, 30))
    page.goto("/review")
    page.get_by_label("Show the whole board").click()
    board = page.locator(".stage image").bounding_box()

    def at(along, across):
        return board["x"] + board["width"] * along / 1000, board["y"] + board["height"] * (1 - across / 100)

    def drag(start, end):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()

    page.mouse.click(*at(215, 35))
    page.get_by_role("button", name="Delete").click()
    page.mouse.click(*at(110, 30))
    page.get_by_role("button", name="live knot").click()
    drag(at(110, 30), at(160, 60))
    page.get_by_role("button", name="pith").click()
    drag(at(500, 10), at(600, 40))
    handle = page.locator("[data-corner='1,0']").bounding_box()
    drag((handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2), at(700, 50))
    assert fits(page)
    page.get_by_role("button", name="Confirm and next").click()
    expect(page.get_by_text("No more boards to review")).to_be_visible()

    (record,) = stored()
    knot, pith = spans(record)
    assert (knot, pith) == (
        pytest.approx(("live_knot", 150, 170, 50, 70), abs=2),
        pytest.approx(("pith", 500, 700, 10, 50), abs=2),
    )
    assert (record.summary.grade, record.summary.confirmed) == ("C", True)
    with zipfile.ZipFile(download(page, "Export confirmed boards")) as exported:
        assert b'"pith"' in exported.read("annotations.json")


def test_boards_with_unknown_defects_come_first_and_those_can_be_named_or_deleted(page, add, stored):
    add(("unknown", 100, 30), ("unknown", 500, 40))
    add(("resin", 200, 30))
    page.goto("/review")
    expect(page.locator(".needs-review")).to_contain_text("unknown defect of 30 mm at 115 mm")
    expect(page.locator(".stage .defect text")).to_have_text(["? 40", "? 30"])
    expect(page.locator("#unnamed")).to_be_visible()
    for key in ("Delete", "n", "w"):
        page.keyboard.press(key)
    expect(page.locator("#unnamed")).to_be_hidden()
    page.get_by_role("button", name="Confirm and next").click()
    page.get_by_role("link", name="Go on to the other boards").click()
    expect(page.get_by_role("link", name="Board 2")).to_be_visible()
    assert spans(stored()[0]) == [("wane", 500, 540, 20, 60)]


def test_correcting_by_keyboard(page, add, stored):
    add(("dead_knot", 100, 20), ("resin", 200, 30), ("crack", 700, 30))
    page.goto("/review/1")
    expect(page.locator(".stage .defect")).to_have_count(3)
    keys = "n 1 ArrowRight ArrowUp Shift+ArrowRight n Delete Control+z p p Delete 6 a g g Control+s"
    for key in keys.split():
        page.keyboard.press(key)
    expect(page.get_by_text("A reviewer set this grade")).to_be_visible()
    expect(page.get_by_text("Original, 3 defects")).to_be_visible()
    (record,) = stored()
    assert spans(record)[:2] == [("live_knot", 101, 122, 21, 41), ("resin", 200, 230, 20, 50)]
    assert ([kind for kind, *_ in spans(record)[2:]], record.summary.grade) == (["pith"], "B")


@at_both_widths
def test_boards_appear_live_and_the_lot_can_be_changed(page, scans, running, stored):
    page.goto("/live")
    with running(scans, patience_s=0.5):
        page.get_by_role("button", name="Change lot").click()
        page.get_by_label("Lot").fill(LOT)
        page.get_by_role("button", name="Set").click()
        expect(page.locator(".line .facts")).to_contain_text(LOT)
        (scans / "1.jpg").write_bytes(drawn_jpeg())
        (scans / "2.jpg").write_text("this will never be a picture")
        expect(page.locator("board-strip image")).to_be_visible()
        expect(page.locator(".passing .grade").first).to_have_text("not inspected")
        expect(page.locator("[data-backlog]")).to_have_text("0")
        assert fits(page)
    expect(page.locator(".state")).to_contain_text("stopped")
    assert stored()[0].summary.lot == LOT
    page.get_by_role("link", name="Board 2").click()
    expect(page.locator(".board .notice.bad")).to_contain_text("Not inspected: not a JPEG")


def test_capturing_from_the_camera_and_dropping_a_file(page, stored):
    page.goto("/")
    page.get_by_role("button", name="Use the camera").click()
    page.get_by_role("button", name="Capture").click()
    expect(page.locator("#alert")).to_contain_text("How wide is the board?")
    assert stored() == []
    page.keyboard.type("100\n")
    expect(page.locator(".stage image")).to_be_visible()
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(data, bytes) => data.items.add(new File([new Uint8Array(bytes)], 'a.jpg'))", list(drawn_jpeg()))
    page.dispatch_event("file-drop", "drop", {"dataTransfer": dropped})
    expect(page.locator(".rows [data-state=done]")).to_have_count(2)
    assert [(each.summary.source, each.summary.grade) for each in stored()] == [("camera.jpg", "B"), ("a.jpg", "B")]


@at_both_widths
def test_identifying(page, models):
    page.goto("/identify")
    page.get_by_label("Model").select_option("bark.woodlens")
    page.set_input_files("#files", min(models.with_name("photos").glob("banded/*/*")))
    expect(page.locator(".answer h2")).to_have_text("banded")
    page.get_by_label("Model").select_option("spectra.woodlens")
    page.get_by_label("Declared species").fill("iroko")
    page.set_input_files("#files", models.with_name("spectra") / "teak" / "0.csv")
    expect(page.locator(".answer h2")).to_have_text(["teak", "banded"])
    expect(page.locator(".answer").first).to_contain_text("Declared as iroko")
    assert fits(page)
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/api/identify")).to_be_visible()
    assert fits(page)
