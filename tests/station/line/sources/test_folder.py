import os
import shutil
import sys
import time

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st
from PIL import Image
from sqlalchemy import event

from benchmarks.station_rig import PIXEL_MM, drawn_board, drawn_jpeg, kill_trial, wait_for
from tests.scenes import two_boards
from woodlens.boards.cutting.bill import Part
from woodlens.boards.inspection import Inspector
from woodlens.core.errors import UsageError
from woodlens.io.images import encode_picture, write_picture
from woodlens.station.line.sources import folder
from woodlens.station.line.sources.folder import can_decode, has_unfilled_space
from woodlens.station.setup import Setup
from woodlens.station.store import Store, writing
from woodlens.station.store.bills import remainders
from woodlens.station.store.lines import line_statuses
from woodlens.station.store.revisions import read_details

FACES = ["top", "bottom"]


def write(parent, *names, length_mm=300):
    for name in names:
        (parent / name).parent.mkdir(exist_ok=True)
        (parent / name).write_bytes(drawn_jpeg(length_mm))


def lengths(records):
    return [record.summary.length_mm and round(record.summary.length_mm, -1) for record in records]


def spooled(home):
    return list(home.glob("spool/*/*/arrival.json"))


def test_boards_are_stored_once_as_inspect_sees_them_and_files_stay(scans, once):
    write(scans, "1.jpg", "sub/2.jpg", ".hidden.jpg", "3.jpg.part", "1.woodlens.jpg")
    first, second = once(labels={"lot": "L1"})
    assert (first.summary.source, second.summary.source, second.summary.lot) == ("1.jpg", "sub/2.jpg", "L1")
    direct = Inspector(scale=PIXEL_MM).inspect(scans / "1.jpg")
    assert (first.board.defects, first.board.grade) == (direct.defects, direct.grade)
    assert len(once()) == 2
    assert (scans / "1.jpg").read_bytes() == drawn_jpeg()


def test_a_reused_name_is_a_new_board(scans, running, stored):
    with running(scans):
        for count, length in enumerate([300, 400, 350], 1):
            write(scans, "latest.jpg", length_mm=length)
            stored(count)
    assert lengths(stored()) == [300, 400, 350]


def test_a_change_of_one_pixel_under_a_reused_name_is_a_new_board(scans, once):
    for count in (1, 2):
        picture = drawn_board().copy()
        picture[200, 100] += count
        Image.fromarray(picture).save(scans / "latest.bmp")
        assert len(once()) == count


def test_a_copy_or_a_link_beside_a_file_is_a_board_of_its_own(scans, once):
    write(scans, "1.jpg")
    once()
    shutil.copy2(scans / "1.jpg", scans / "2.jpg")
    os.link(scans / "1.jpg", scans / "3.jpg")
    assert len(once()) == 3


def test_a_file_that_is_renamed_or_touched_while_the_line_runs_stays_one_board(scans, running, stored, caplog):
    caplog.set_level("INFO", "woodlens")
    write(scans, "day/1.jpg")
    changes = [
        lambda: (scans / "day/1.jpg").rename(scans / "day/one.jpg"),
        lambda: os.utime(scans / "day/one.jpg", (1e9, 1e9)),
        lambda: (scans / "day").rename(scans / "monday"),
        (scans / "monday/one.jpg").touch,
    ]
    with running(scans):
        stored(1)
        for count, change in enumerate(changes, 1):
            change()
            wait_for(lambda count=count: caplog.text.count("stored already, as board 1") == count)
    assert len(stored()) == 1


def test_files_that_were_renamed_or_touched_between_runs_are_not_stored_or_cut_again(scans, once, store):
    setup = Setup(scale=PIXEL_MM, cut_bill=[Part("block", 150, 1, quantity=9)])
    write(scans, "1_top.jpg", "1_bottom.jpg", "2_top.jpg", "2_bottom.jpg", "3_top.jpg")
    before = once(setup, faces=FACES)
    for name in ("1_top.jpg", "1_bottom.jpg", "3_top.jpg"):
        (scans / name).rename(scans / f"old-{name}")
    os.utime(scans / "2_top.jpg", (1e9, 1e9))
    assert once(setup, faces=FACES) == before
    assert (lengths(before), remainders(store)[0].remaining) == ([300, 300, None], 7)


def test_a_board_that_failed_for_its_names_is_inspected_once_they_are_mended(scans, once):
    write(scans, "1.jpg")
    assert lengths(once(faces=FACES)) == [None]
    (scans / "1.jpg").rename(scans / "1_top.jpg")
    write(scans, "1_bottom.jpg")
    assert lengths(once(faces=FACES)) == [300]


def test_each_black_picture_of_a_failed_camera_is_a_board(scans, once):
    for count in (1, 2):
        (scans / "latest.png").write_bytes(encode_picture(0 * drawn_board(), ".png"))
        assert lengths(once()) == [None] * count


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_in_another_encoding_is_a_board_like_any_other(scans, running, stored):
    write(scans, "1.jpg")
    with running(scans):
        stored(1)
        write(scans, os.fsdecode(b"br\xe4da.jpg"), "3.jpg")
        stored(3)
    assert {record.board.source for record in stored()} == {"1.jpg", "br?da.jpg", "3.jpg"}


def test_a_half_written_file_is_waited_for_and_keeps_its_place(scans, running, stored):
    write(scans, "0.jpg")
    with (scans / "1.jpg").open("wb", buffering=0) as file:
        file.write(drawn_jpeg()[:9000])
        with running(scans):
            assert len(stored(1)) == 1
            file.write(drawn_jpeg()[9000:])
            write(scans, "2.jpg")
            stored(3)
    assert [(each.summary.source, each.summary.problem) for each in stored()] == [(f"{n}.jpg", None) for n in range(3)]


def test_the_boards_behind_a_half_written_file_count_as_waiting(scans, running, store):
    (scans / "0.jpg").write_bytes(drawn_jpeg()[:9000])
    write(scans, *(f"{number}.jpg" for number in range(1, 6)))
    with running(scans):
        wait_for(lambda: [line.backlog for line in line_statuses(store)] == [6])


def test_a_file_that_is_finished_too_late_takes_its_own_record(scans, running, stored):
    with running(scans, patience_s=0.2), (scans / "1.jpg").open("wb", buffering=0) as file:
        file.write(drawn_jpeg()[:9000])
        assert stored(1)[0].summary.problem
        file.write(drawn_jpeg()[9000:])
        wait_for(lambda: stored()[0].document)
    assert lengths(stored()) == [300]


def test_a_file_with_room_not_yet_filled_is_never_judged_as_a_shorter_board(scans, running, stored):
    Image.fromarray(drawn_board()).save(scans.parent / "whole.bmp")
    whole = (scans.parent / "whole.bmp").read_bytes()
    (scans / "1.bmp").write_bytes(whole[: len(whole) * 6 // 10].ljust(len(whole), b"\0"))
    with running(scans, patience_s=0.2):
        assert "half written" in stored(1)[0].summary.problem
        with (scans / "1.bmp").open("r+b") as file:
            file.write(whole)
        wait_for(lambda: stored()[-1].document)
    assert [(each.summary.length_mm, each.summary.defect_count) for each in stored()] == [
        (pytest.approx(300, abs=3), 1)
    ]


def on_a_black_belt():
    return np.pad(drawn_board()[24:-24, 24:-24], ((24, 24), (24, 24), (0, 0)))


@pytest.mark.parametrize("name", ["1.bmp", "1.tif"])
def test_a_board_on_a_pure_black_belt_is_inspected_long_before_patience_ends(scans, once, name):
    Image.fromarray(on_a_black_belt()).save(scans / name)
    assert (scans / name).read_bytes().endswith(bytes(4096))
    assert lengths(once(patience_s=600)) == [300]


def test_frames_of_a_pure_black_belt_are_part_of_their_board(scans, once):
    (scans / "a").mkdir()
    for number, frame in enumerate(np.split(np.pad(on_a_black_belt(), ((0, 216), (0, 0), (0, 0))), 4)):
        Image.fromarray(frame).save(scans / "a" / f"{number}.bmp")
    assert lengths(once(Setup(scale=PIXEL_MM, frames=True, along="y"), patience_s=0.2)) == [300]


def test_a_copy_that_stopped_on_a_pure_black_belt_is_half_written(scans, once):
    Image.fromarray(on_a_black_belt()).save(scans / "1.bmp")
    whole = (scans / "1.bmp").read_bytes()
    (scans / "1.bmp").write_bytes(whole[: 4 * 65536].ljust(len(whole), b"\0"))
    assert "half written" in once(patience_s=0.2)[0].summary.problem


def test_a_whole_jpeg_that_is_padded_with_zeros_is_inspected(scans, once):
    (scans / "1.jpg").write_bytes(drawn_jpeg() + bytes(9000))
    assert lengths(once(patience_s=0.2)) == [300]


@pytest.mark.parametrize("late", [["bottom"], FACES])
def test_faces_that_are_finished_late_are_inspected_together_and_only_then_moved(scans, running, stored, late):
    for face in FACES:
        (scans / f"1_{face}.jpg").write_bytes(drawn_jpeg()[: 9000 if face in late else None])
    with running(scans, faces=FACES, patience_s=0.5, move_to=scans.parent / "done"):
        assert "truncated" in stored(1)[0].summary.problem
        for face in late:
            with (scans / f"1_{face}.jpg").open("ab") as file:
                file.write(drawn_jpeg()[9000:])
        wait_for(lambda: not list(scans.iterdir()))
    (record,) = stored()
    assert [face.source for face in record.board.faces] == ["1_top.jpg", "1_bottom.jpg"]
    assert sorted(path.name for path in scans.parent.glob("done/*/*")) == ["1-1_bottom.jpg", "1-1_top.jpg"]


@pytest.mark.parametrize("frames", [False, True])
def test_a_picture_of_a_format_that_cannot_be_read_is_recorded(scans, once, frames):
    (scans / "a").mkdir()
    Image.fromarray(drawn_board()).save(scans / "a" / "1.ppm")
    (record,) = once(Setup(scale=PIXEL_MM, frames=frames), patience_s=0.2)
    assert record.summary.problem


def test_bad_files_are_set_aside_in_order_with_their_reasons(scans, once, store, tmp_path):
    (scans / "1.jpg").write_text("this will never be a picture")
    (scans / "2.jpg").write_bytes(drawn_jpeg()[:9000])
    write_picture(scans / "3.jpg", drawn_board() // 16)
    write(scans, "4.jpg")
    corrupt, short, dark, good = (each.summary for each in once(patience_s=0.2, move_to=scans / "done"))
    assert "not a JPEG" in corrupt.problem
    assert "truncated" in short.problem
    assert "too dark" in dark.problem
    assert (dark.grade_text, read_details(store, 3).picture_count, good.problem) == ("not inspected", 1, None)
    assert sorted(path.name for path in scans.iterdir()) == ["1.jpg", "2.jpg", "done"]
    assert "too dark" in (scans / "done/not-inspected/3-3.jpg.txt").read_text()
    assert next(scans.glob("done/*/4-4.jpg")).read_bytes() == drawn_jpeg()
    assert len(once(patience_s=0.2, move_to=scans / "done")) == 4


def test_a_fault_on_one_board_does_not_stop_the_line(scans, once, monkeypatch):
    scan = Inspector.scan_all
    monkeypatch.setattr(Inspector, "scan_all", lambda self, path: 1 / 0 if path.name == "1.jpg" else scan(self, path))
    write(scans, "1.jpg", "2.jpg")
    faulty, good = once()
    assert "ZeroDivisionError" in faulty.summary.problem
    assert good.document


def test_any_exception_from_the_reader_does_not_stop_the_line(scans, once, monkeypatch):
    open_image = Image.open

    def open_or_fail(file, **options):
        return {}["strange"] if file.name.endswith("1.jpg") else open_image(file, **options)

    monkeypatch.setattr(Image, "open", open_or_fail)
    write(scans, "1.jpg", "2.jpg")
    faulty, good = once(patience_s=0.2)
    assert "strange" in faulty.summary.problem
    assert good.document


def test_a_fault_in_planning_the_cuts_does_not_stop_the_line(scans, once, monkeypatch):
    monkeypatch.setattr(writing, "judge", lambda board, *_: 1 / 0 if board.source == "1.jpg" else board)
    write(scans, "1.jpg", "2.jpg")
    faulty, good = once()
    assert "ZeroDivisionError" in faulty.summary.problem
    assert good.document


def test_old_files_get_no_trial_decoding_and_a_half_written_one_still_stays(scans, once, monkeypatch):
    monkeypatch.setattr(folder, "_FRESH_S", 0)
    (scans / "1.jpg").write_bytes(drawn_jpeg()[:9000])
    write(scans, "2.jpg")
    assert lengths(once(patience_s=600, move_to=scans.parent / "done")) == [None, 300]
    assert [path.name for path in scans.iterdir()] == ["1.jpg"]


FORMATS = {
    "1.jpg": {}, "1.png": {}, "1.bmp": {}, "1.webp": {"quality": 100}, "1.tif": {},
    "lzw.tif": {"compression": "tiff_lzw"},
}  # fmt: skip


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("name", FORMATS)
def test_only_a_whole_file_becomes_a_board(scans, once, name):
    Image.fromarray(drawn_board()).save(scans / name, **FORMATS[name])
    whole = (scans / name).read_bytes()
    parts = [whole[:end] for end in (0, 7, 20, 150, len(whole) // 2, len(whole) - 30)]
    parts += [whole[: len(whole) * tenths // 10].ljust(len(whole), b"\0") for tenths in (0, 2, 5, 7)]
    for number, part in enumerate(parts):
        (scans / f"part-{number}-{name}").write_bytes(part)
    records = once(patience_s=0.2)
    assert len(records) == len(parts) + 1
    assert [record.summary.source for record in records if record.document] == [name]


def test_faces_are_paired_by_name(scans, once):
    write(scans, "1_bottom.jpg", "2_top.jpg", "1_top.jpg", "3_side.jpg")
    paired, lone, stray = once(faces=FACES)
    assert [face.source for face in paired.board.faces] == ["1_top.jpg", "1_bottom.jpg"]
    assert "bottom face did not come" in lone.summary.problem
    assert "none of the faces' names" in stray.summary.problem


def test_a_face_that_never_comes_times_out(scans, running, stored):
    with running(scans, faces=FACES, patience_s=0.3):
        write(scans, "top.jpg")
        assert stored(1)[0].summary.problem == "its bottom face did not come within 0.3 s"


def test_a_reused_face_name_is_not_paired_with_the_board_before(scans, running, stored, store):
    with running(scans, faces=FACES):
        wait_for(lambda: [line for line in line_statuses(store) if line.state == "running"])
        write(scans, "top.jpg", length_mm=400)
        wait_for(lambda: line_statuses(store)[0].backlog == 1)
        # Both bear one time, as on a coarse clock, and the bottom face is seen first.
        write(scans.parent, "bottom.jpg", "top.jpg")
        for name in ("bottom.jpg", "top.jpg"):
            os.utime(scans.parent / name, (1e9, 1e9))
        # An empty file holds the line until both are in place.
        (scans / "0.jpg").touch()
        for name in ("bottom.jpg", "top.jpg"):
            (scans.parent / name).replace(scans / name)
        (scans / "0.jpg").unlink()
        assert lengths(stored(2)) == [None, 300]


def test_a_line_that_starts_between_two_faces_does_not_pair_two_boards(scans, once):
    write(scans, "bottom.jpg")
    time.sleep(0.5)
    write(scans, "top.jpg")
    assert [record.summary.problem for record in once(faces=FACES, patience_s=0.3)] == [
        f"its {face} face did not come within 0.3 s" for face in FACES
    ]


def test_faces_that_were_written_together_and_copied_apart_are_paired(scans, once):
    for name in ("1_top.jpg", "1_bottom.jpg"):
        write(scans, name)
        os.utime(scans / name, (1e9, 1e9))
        time.sleep(0.4)
    assert lengths(once(faces=FACES, patience_s=0.3)) == [300]


def test_each_folder_of_frames_is_a_board(scans, once):
    for board in ("a", "b"):
        for number, top in enumerate(range(0, 648, 216)):
            write_picture(scans / board / f"{number}.png", drawn_board()[top : top + 216])
    assert lengths(once(Setup(scale=PIXEL_MM, frames=True, along="y"), patience_s=0.2)) == [300, 300]


def test_a_line_cannot_be_started_twice(scans, running, stored, once):
    write(scans, "1.jpg")
    with running(scans):
        stored(1)
        with pytest.raises(UsageError, match="running already"):
            once()


def test_a_full_disk_is_waited_out(scans, running, stored, store, caplog):
    most_pages = 1

    @event.listens_for(store.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most_pages}")

    write(scans, "1.jpg", "2.jpg")
    with running(scans):
        wait_for(lambda: "disk is full" in caplog.text)
        assert stored() == []
        most_pages = 10**6
        stored(2)
    assert lengths(stored()) == [300, 300]


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_nothing_is_lost_while_the_database_is_away(scans, running, stored, postgres, station_home):
    """Not even boards under one reused name, and with the line restarted meanwhile."""
    write(scans, "latest.jpg", length_mm=250)
    with running(scans):
        stored(1)
        postgres.stop()
        try:
            for count, length in enumerate([300, 350], 1):
                write(scans, "latest.jpg", length_mm=length)
                wait_for(lambda count=count: len(spooled(station_home)) == count)
        finally:
            postgres.start()
        stored(3)
        wait_for(lambda: not spooled(station_home))
        postgres.stop()
        for count, length in enumerate([400, 450], 1):
            write(scans, "latest.jpg", length_mm=length)
            wait_for(lambda count=count: len(spooled(station_home)) == count)
    postgres.start()
    with running(scans):
        stored(5)
        wait_for(lambda: not spooled(station_home))
    assert lengths(stored()) == [250, 300, 350, 400, 450]


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_two_lines_share_a_database_and_a_bill(running, stored, store, tmp_path):
    (tmp_path / "bill.csv").write_text("part,length_mm,value,quantity\nblock,100,1,5\n")
    now = time.time_ns()
    for line in ("east", "west"):
        for number in range(6):
            write(tmp_path, f"{line}/{number}.jpg")
            os.utime(tmp_path / f"{line}/{number}.jpg", ns=(now, now))
    east, west = (Setup(scale=PIXEL_MM, cut_bill=tmp_path / "bill.csv") for _ in range(2))
    with (
        Store(store.url.render_as_string()) as second,
        running(tmp_path / "east", name="east", setup=east),
        running(tmp_path / "west", name="west", setup=west, store=second),
    ):
        stored(12)
    summaries = [record.summary for record in stored()]
    assert [summary.number for summary in summaries] == list(range(1, 13))
    assert len({(summary.line, summary.source) for summary in summaries}) == 12
    assert sum(summary.value for summary in summaries) == 5


def test_killing_the_line_loses_and_repeats_no_board(tmp_path, broker):
    outcome = kill_trial(tmp_path, broker, boards=30, kills=3)
    assert outcome["boards stored exactly once"] == outcome["records"] == 30
    assert outcome["records without a picture"] == outcome["records not inspected"] == 0
    assert outcome["pieces planned, of the bill's quantity"] == (15, 15)
    assert outcome["published in order"]


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_no_damaged_header_stops_the_line(tmp_path):
    Image.fromarray(drawn_board()[:40, :40]).save(path := tmp_path / "scan", "TIFF")
    whole = path.read_bytes()

    @given(st.lists(st.tuples(st.integers(2, 140), st.integers(0, 255)), max_size=6), st.sampled_from([0, 5000]))
    @settings(deadline=None)
    @example([(108, 7)], 0)
    def check(changes, zeros):
        damaged = bytearray(whole + bytes(zeros))
        for place, byte in changes:
            damaged[place] = byte
        path.write_bytes(damaged)
        assert isinstance(can_decode(path), bool)
        assert isinstance(has_unfilled_space(path), bool)

    check()


def test_each_board_of_a_picture_is_stored_once_and_checked_against_the_size(scans, once):
    write_picture(scans / "pair.jpg", two_boards("belt", 120))
    setup = Setup(scale=0.5)
    once(setup, labels={"size": "47x95"})
    records = once(setup)
    assert [(record.summary.source, record.board.number_in_picture) for record in records] == [
        ("pair.jpg", 1),
        ("pair.jpg", 2),
    ]
    assert lengths(records) == [700, 600]
    assert all("nominal size" in record.board.grade.not_assessed[-1] for record in records)
