import pytest
from hypothesis import example, given, settings, strategies as st
from PIL import Image

from benchmarks.station_rig import drawn_board
from woodlens.station.line.finished import can_decode, has_unfilled_space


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
