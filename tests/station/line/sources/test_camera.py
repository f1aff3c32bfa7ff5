import itertools
import re
import struct
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from benchmarks.station_rig import PIXEL_MM, drawn_board, wait_for
from tests.scenes import as_bayer
from woodlens.boards.demo_board import BELT
from woodlens.io import RAW_BAYER
from woodlens.io.images import encode_picture
from woodlens.station.line.loop import Line
from woodlens.station.line.sources.containers import is_whole
from woodlens.station.line.sources.stitching import LOST, UNMOVED, LineScanJoiner, OverlapJoiner, wood_mask
from woodlens.station.setup import LineOptions, Setup

ROWS = 240
LENGTHS_MM = (400, 250)


@cache
def belt():
    """Two boards 24 mm apart."""
    boards = [drawn_board(length, seed) for seed, length in enumerate(LENGTHS_MM)]
    empty = np.full((ROWS + 20, boards[0].shape[1], 3), BELT, np.uint8)
    return np.concatenate([empty, *boards, empty])


def filmed(steps):
    """What a noisy camera with dark corners sees, as the belt moves by these rows between frames, over and over."""
    rng = np.random.default_rng(0)
    light = (1 - 0.25 * np.linspace(-1, 1, ROWS, dtype=np.float32) ** 2)[:, None, None]
    places = itertools.accumulate(itertools.cycle(steps))
    for top in itertools.takewhile(lambda top: top + ROWS <= len(belt()), places):
        moved = cv2.warpAffine(belt(), np.array([[1, 0, 0], [0, 1, -top]], float), (belt().shape[1], ROWS))
        yield (moved * light + 2 * rng.standard_normal((*moved.shape[:2], 1), np.float32)).clip(0, 255).astype(np.uint8)


def join(frames, joiner):
    return [*(board for frame in frames for board in joiner.add(frame)), *joiner.finish()]


def length_mm(picture):
    wood = wood_mask(picture)
    return (wood.mean(axis=int(wood.shape[0] > wood.shape[1])) > 0.2).sum() * PIXEL_MM


def knot_along_mm(picture):
    grey = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (31, 31))[50:-50, 50:-50]
    x, y = cv2.minMaxLoc(grey)[2]
    wood = wood_mask(picture)
    is_tall = wood.shape[0] > wood.shape[1]
    return ((y if is_tall else x) + 50 - (wood.mean(axis=int(is_tall)) > 0.2).argmax()) * PIXEL_MM


@settings(max_examples=8)
@given(steps=st.lists(st.floats(25, 120), min_size=1, max_size=4), turns=st.integers(0, 3))
def test_boards_come_out_whole_at_any_speed_and_in_any_direction(steps, turns):
    boards = join((np.ascontiguousarray(np.rot90(frame, turns)) for frame in filmed(steps)), OverlapJoiner(None))
    assert [board.problem for board in boards] == [None, None]
    assert [length_mm(board.picture) for board in boards] == pytest.approx(LENGTHS_MM, abs=2)
    assert [knot_along_mm(board.picture) for board in boards] == pytest.approx([90, 90], abs=4)


def test_the_belt_may_stop_creep_and_back_up():
    steps = [45.5] * 9 + [0] * 25 + [0.7] * 25 + [-30.2] * 4
    boards = join(filmed(steps), OverlapJoiner(None))
    assert [(length_mm(board.picture), board.problem) for board in boards] == [
        (pytest.approx(length, abs=2), None) for length in LENGTHS_MM
    ]


def test_a_board_whose_frames_were_dropped_is_never_judged():
    frames = list(filmed([40]))
    first, second = join(frames[:12] + frames[19:], OverlapJoiner(None))
    assert (first.problem, second.problem) == (LOST, None)


def test_a_board_that_a_failing_lamp_cut_in_two_is_never_judged():
    frames = list(filmed([40]))
    frames[13] //= 20
    *parts, second = join(frames, OverlapJoiner(None))
    assert [part.problem for part in parts] == [LOST, LOST]
    assert second.problem is None


def test_frames_that_do_not_overlap_need_the_line_scan_joiner():
    frames = [belt()[top : top + ROWS] for top in range(0, len(belt()) - ROWS, ROWS)]
    assert {board.problem for board in join(frames, OverlapJoiner(None))} == {LOST}
    assert [length_mm(board.picture) for board in join(frames, LineScanJoiner(None))] == list(LENGTHS_MM)


def test_an_empty_belt_gives_nothing_and_a_board_that_stands_still_is_reported():
    assert join([belt()[:ROWS]] * 3, OverlapJoiner(None)) == []
    assert [board.problem for board in join([belt()[500 : 500 + ROWS]] * 3, OverlapJoiner(None))] == [UNMOVED]


def write_video(path, codec, steps):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 30, (belt().shape[1], ROWS))
    for frame in filmed(steps):
        video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    video.release()
    return path


def test_a_video_that_breaks_off_says_so(tmp_path, store, setup, stored):
    video = write_video(tmp_path / "belt.avi", "MJPG", [50])
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    Line(str(video), store, setup, LineOptions()).run()
    assert "the video breaks off" in stored()[-1].summary.problem
    assert not [record for record in stored() if record.board and record.board.complete]


@pytest.mark.parametrize("name", ["belt.avi", "belt.mkv"])
def test_a_video_that_lacks_only_its_last_frames_says_so(tmp_path, store, setup, stored, name):
    video = write_video(tmp_path / name, "MJPG", [30])
    whole = video.read_bytes()
    video.write_bytes(whole[: [match.start() for match in re.finditer(b"\xff\xd8\xff", whole)][-3] - 20])
    Line(str(video), store, setup, LineOptions()).run()
    assert "the video breaks off" in stored()[-1].summary.problem


def test_an_flv_whose_sound_outlasts_its_frames_is_whole(tmp_path, store, setup, stored):
    video = write_video(tmp_path / "belt.flv", "FLV1", [50])
    before, key, rest = video.read_bytes().partition(b"duration\0")
    video.write_bytes(before + key + struct.pack(">d", 10) + rest[8:])
    Line(str(video), store, setup, LineOptions()).run()
    assert ["breaks off" in str(record.summary.problem) for record in stored()] == [False, False]


def box(name, content=b"data"):
    return (len(content) + 8).to_bytes(4) + name + content


FRAGMENTED = box(b"ftyp") + box(b"moov", box(b"mvex")) + box(b"moof") + box(b"mdat")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FRAGMENTED, True),
        (FRAGMENTED[:-1], False),
        (box(b"ftyp") + box(b"moov") + box(b"mdat"), None),
        (box(b"ftyp") + box(b"moov") + box(b"mdat") + b"\xff" * 20, None),
        (b"\0\0\1\xba MPEG program stream", True),
        (b"FLV without a size", None),
    ],
)
def test_what_a_container_says_of_its_end(tmp_path, content, expected):
    (tmp_path / "video").write_bytes(content)
    assert is_whole(tmp_path / "video") is expected


def test_a_broken_video_that_is_copied_again_stores_each_board_once(tmp_path, store, setup, stored):
    video = write_video(tmp_path / "belt.avi", "MJPG", [50])
    whole = video.read_bytes()
    video.write_bytes(whole[: len(whole) * 3 // 4])
    Line(str(video), store, setup, LineOptions()).run()
    assert [record.summary.problem is None for record in stored()] == [True, False]
    video.write_bytes(whole)
    Line(str(video), store, setup, LineOptions()).run()
    assert [record.summary.length_mm for record in stored()] == pytest.approx(LENGTHS_MM, abs=3)
    Line(str(write_video(video, "MJPG", [40])), store, setup, LineOptions()).run()
    assert len(stored()) == 4


def test_a_video_is_inspected_once(tmp_path, store, stored):
    write_video(tmp_path / "belt.mp4", "mp4v", [37.3] * 12 + [0] * 10)
    for _ in range(2):
        assert Line(str(tmp_path / "belt.mp4"), store, Setup(width_mm=100), LineOptions()).run()
    boards = [record.board for record in stored()]
    assert [board.length_mm for board in boards] == pytest.approx(LENGTHS_MM, rel=0.02)
    assert [(board.source, board.complete) for board in boards] == [("belt.mp4 #1", True), ("belt.mp4 #2", True)]


def test_a_camera_that_drops_out_is_opened_again(running, stored, caplog):
    parts = [
        b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % encode_picture(each, ".jpg") for each in filmed([50])
    ]
    showings = iter([parts, parts])

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            self.wfile.write(b"".join(next(showings, [])))

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            with running(f"http://127.0.0.1:{server.server_port}/belt.mjpg"):
                stored(4)
                wait_for(lambda: "it gives no frames" in caplog.text)
        finally:
            server.shutdown()
    assert [record.summary.length_mm for record in stored()] == pytest.approx(LENGTHS_MM * 2, abs=3)


def element(identifier, content):
    """A Matroska element, with a size of 8 bytes."""
    content = content.to_bytes(4) if isinstance(content, int) else content
    return bytes.fromhex(identifier) + (1 << 56 | len(content)).to_bytes(8) + content


def write_matroska(path, times_ms, duration_ms, frames):
    """OpenCV writes only constant rates. This has JPEG frames at any times, and a nominal 25 a second."""
    size = element("b0", belt().shape[1]) + element("ba", ROWS)
    track = element("d7", 1) + element("83", 1) + element("86", b"V_MJPEG") + element("23e383", 40_000_000)
    parts = [
        element("1549a966", element("2ad7b1", 1_000_000) + element("4489", struct.pack(">d", duration_ms))),
        element("1654ae6b", element("ae", track + element("e0", size))),
    ]
    for time, frame in zip(times_ms, frames, strict=True):
        parts.append(element("1f43b675", element("e7", time) + element("a3", b"\x81\0\0\x80" + frame)))
    path.write_bytes(element("1a45dfa3", element("4282", b"matroska")) + element("18538067", b"".join(parts)))
    return path


@pytest.mark.parametrize(
    ("pause_ms", "last_frame_ms", "damage"),
    [(3000, 40, None), (0, 3000, None), (3000, 40, "cut"), (0, 40, "unfilled"), (0, 40, "bad frame")],
)
def test_a_video_of_variable_rate_breaks_off_only_if_it_is_damaged(
    tmp_path, store, setup, stored, pause_ms, last_frame_ms, damage
):
    frames = [encode_picture(frame, ".jpg") for frame in filmed([50])]
    if damage == "bad frame":
        frames[len(frames) // 2] = b"not a picture"
    times = [40 * number + pause_ms * (number > len(frames) * 0.6) for number in range(len(frames))]
    video = write_matroska(tmp_path / "belt.mkv", times, times[-1] + last_frame_ms, frames)
    whole = video.read_bytes()
    if damage in ("cut", "unfilled"):
        video.write_bytes(whole[: len(whole) // 2].ljust(len(whole) * (damage == "unfilled"), b"\0"))
    Line(str(video), store, setup, LineOptions()).run()
    if damage:
        assert "the video breaks off" in stored()[-1].summary.problem
    else:
        assert [record.summary.length_mm for record in stored()] == pytest.approx(LENGTHS_MM, abs=3)


def test_a_transport_stream_with_a_pause_is_whole(tmp_path, store, setup, stored):
    video = write_video(tmp_path / "belt.ts", "mp4v", [50])
    data = bytearray(video.read_bytes())
    starts = [match.start() for match in re.finditer(rb"\0\0\x01\xe0", data)]
    for start in starts[len(starts) // 2 :]:
        # This adds about 3 seconds to each of the frame's time stamps.
        for stamp in range(start + 9, start + 9 + data[start + 8], 5):
            data[stamp + 2] += 16
    video.write_bytes(data)
    Line(str(video), store, setup, LineOptions()).run()
    assert [record.summary.length_mm for record in stored()] == pytest.approx(LENGTHS_MM, abs=3)


def test_a_video_of_raw_bayer_frames_is_not_judged(tmp_path, store, setup, stored):
    frames = [encode_picture(np.dstack([as_bayer(frame)] * 3), ".jpg") for frame in filmed([50])]
    video = write_matroska(tmp_path / "raw.mkv", range(0, 40 * len(frames), 40), 40 * len(frames), frames)
    Line(str(video), store, setup, LineOptions()).run()
    assert {record.summary.problem for record in stored()} == {RAW_BAYER}
