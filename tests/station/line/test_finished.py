import io

import pytest
from hypothesis import example, given, strategies as st
from PIL import Image

from benchmarks.station_rig import drawn_board
from woodlens.station.line.finished import glance_at, shows_black_belt


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {}), ("PNG", {}), ("BMP", {}), ("WEBP", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_only_a_whole_picture_is_finished(tmp_path, kind, options):
    written = io.BytesIO()
    Image.fromarray(drawn_board()).save(written, kind, **options)
    whole, path = written.getvalue(), tmp_path / "scan"

    def is_finished(content):
        path.write_bytes(content)
        return glance_at(path).finished

    assert is_finished(whole)
    assert not any(is_finished(whole[:end]) for end in (0, 7, 20, 150, len(whole) // 2, len(whole) - 30))
    assert not is_finished(whole[: len(whole) // 4].ljust(len(whole), b"\0"))


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_no_damaged_header_stops_the_line(tmp_path):
    Image.fromarray(drawn_board()[:40, :40]).save(path := tmp_path / "scan", "TIFF")
    whole = path.read_bytes()

    @given(st.lists(st.tuples(st.integers(2, 140), st.integers(0, 255)), max_size=6), st.sampled_from([0, 5000]))
    @example([(108, 7)], 0)
    def check(changes, zeros):
        damaged = bytearray(whole + bytes(zeros))
        for place, byte in changes:
            damaged[place] = byte
        path.write_bytes(damaged)
        assert not (glance_at(path).finished and zeros)
        assert not shows_black_belt([path], [path])

    check()


def test_what_is_no_picture_is_not_waited_for(tmp_path):
    (tmp_path / "scan").write_text("this will never be a picture")
    assert glance_at(tmp_path / "scan").finished
