from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from woodlens.io import read_picture, write_annotated


def write(folder, source, level):
    return write_annotated(folder / "1.marked.jpg", ".marked.jpg", np.full((8, 8, 3), level, np.uint8), source)


def test_writers_that_want_one_name_at_once_each_keep_their_picture(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda level: write(tmp_path, f"{level}/1.jpg", level), range(40)))
    assert [read_picture(path)[0, 0, 0] for path in paths] == list(range(40))
    assert set(tmp_path.iterdir()) == set(paths)


def test_only_a_picture_of_the_same_source_is_replaced(tmp_path):
    (tmp_path / "1.marked.jpg").write_text("the user's own")
    assert write(tmp_path, "a/1.jpg", 10) == write(tmp_path, "b/../a/1.jpg", 20) == tmp_path / "1-2.marked.jpg"
    assert read_picture(tmp_path / "1-2.marked.jpg")[0, 0, 0] == 20
    assert (tmp_path / "1.marked.jpg").read_text() == "the user's own"


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.write_bytes", Mock(side_effect=OSError("disk full")))
    with pytest.raises(OSError, match="disk full"):
        write(tmp_path, "1.jpg", 10)
    assert not list(tmp_path.iterdir())
