"""Every file that is given to Inspect or Identify ends with a result or a reason."""

import pytest
from playwright.sync_api import expect

from benchmarks.station_rig import drawn_jpeg
from tests.station.web.browsing import at_both_widths, fits, hold_requests, jpeg, next_held
from woodlens.station.records import Labels
from woodlens.station.setup import Setup
from woodlens.station.store.lines import open_line, relabel_line
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access


@pytest.fixture
def make_app(store):
    return lambda models: create_app(Station(store, Setup(), models, line="planer"), Access())


def give(page, *names):
    page.set_input_files("#files", [jpeg(f"{name}.jpg", drawn_jpeg()) for name in names])


def rows(page, state):
    return page.locator(f".rows [data-state={state}]")


def open_inspect(page, together=None):
    page.goto("/")
    page.get_by_label("Board's width").fill("100")
    if together:
        page.get_by_text("Faces, frames, rules").click()
        page.get_by_label("Several pictures are").select_option(together)


@at_both_widths
def test_each_file_has_a_row_and_a_lost_answer_stops_and_doubles_nothing(page, stored, faults):
    open_inspect(page)
    page.route("**/api/boards", lambda route: (page.request.fetch(route.request), route.abort()), times=1)
    page.route("**/boards/3", lambda route: route.abort())
    give(page, *range(14))
    expect(page.locator("#batch [role=status]")).to_have_text("13 done, 1 not sent")
    expect(rows(page, "unsent")).to_contain_text("0.jpgThe station does not answer")
    assert fits(page)
    page.get_by_role("button", name="Try again").click()
    expect(rows(page, "done")).to_have_count(14)
    assert sorted(record.summary.source for record in stored()) == sorted(f"{number}.jpg" for number in range(14))
    assert all("Failed to load" in faults.pop() for _ in faults[:])
    page.goto("/history")
    expect(page.get_by_role("cell", name="13.jpg")).to_be_visible()


def test_a_link_or_a_reload_drops_no_waiting_file(page, stored, faults):
    open_inspect(page)
    held = hold_requests(page, "**/api/boards")
    give(page, 1, 2)
    first = next_held(page, held)
    with page.context.expect_page():
        page.get_by_role("link", name="History").click()
    page.evaluate("location.reload()")
    first.continue_()
    next_held(page, held).continue_()
    assert (len(stored(2)), faults.pop()) == (2, "beforeunload")


def faces(record):
    return [face.source.removesuffix(".jpg") for face in record.board.faces]


def test_a_face_waits_for_the_other_one(page, stored):
    open_inspect(page, "faces")
    for name, missing in (("7_bottom", "top"), ("IMG_1", "bottom")):
        give(page, name)
        expect(rows(page, "waiting").first).to_contain_text(f"It waits for its {missing} face")
    assert stored() == []
    give(page, "7_TOP")
    give(page, "IMG_2")
    expect(rows(page, "done")).to_have_count(4)
    assert list(map(faces, stored())) == [["7_TOP", "7_bottom"], ["IMG_1", "IMG_2"]]


def test_many_faces_are_paired_by_name_or_refused(page, stored):
    open_inspect(page, "faces")
    give(page, *range(19))
    expect(rows(page, "failed")).to_have_count(19)
    give(page, "1_top", "1_bottom", "2_top", "3_top", "3_bottom")
    expect(rows(page, "done")).to_have_count(4)
    assert list(map(faces, stored())) == [["1_top", "1_bottom"], ["3_top", "3_bottom"]]
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(rows(page, "waiting")).to_have_count(0)


def test_the_lot_follows_the_lines_until_someone_types_another(page, store, setup):
    open_line(store, "planer", {"lot": "W12"}, source="", setup=setup)
    page.goto("/")
    page.get_by_label("Species").fill("oak")
    relabel_line(store, "planer", Labels("W20", "fir"))
    expect(page.get_by_label("Lot")).to_have_value("W20")
    expect(page.get_by_label("Species")).to_have_value("oak")


def test_files_on_identify_keep_their_declaration_and_outlast_a_failure(page, models, faults):
    page.goto("/identify")
    page.get_by_label("Model").select_option("spectra.woodlens")
    page.get_by_label("Declared species").fill("teak")
    held = hold_requests(page, "**/api/identify")
    page.set_input_files("#files", [models.with_name("spectra") / "teak" / f"{number}.csv" for number in range(2)])
    first = next_held(page, held)
    page.get_by_label("Declared species").fill("iroko")
    first.abort()
    expect(rows(page, "unsent")).to_have_count(1)
    next_held(page, held).continue_()
    expect(rows(page, "done")).to_contain_text("declared as teak")
    assert "Failed to load" in faults.pop()
