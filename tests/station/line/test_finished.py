import io

import pytest
from PIL import Image

from benchmarks.station_rig import drawn_board
from woodlens.station.line.finished import glance_at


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


def test_what_is_no_picture_is_not_waited_for(tmp_path):
    (tmp_path / "scan").write_text("this will never be a picture")
    assert glance_at(tmp_path / "scan").finished
