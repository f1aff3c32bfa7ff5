from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from woodlens.io.listed_files import FileFinder, RowReader

FILES = ["top.jpg", "Chêne/t1/1.jpg", "Chêne/t2/1.jpg", "ash/t1/1.jpg", "ash/only.png", "twin.jpg", "twin.png"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@given(
    name=st.sampled_from(FILES),
    start=st.sampled_from(["", "./", "D:/old laptop/", "/mnt/gone/", "//server/share/x/"]),
    slash=st.sampled_from("/\\"),
    case=st.sampled_from([str, str.upper, str.lower]),
)
def test_a_path_as_any_computer_writes_it_finds_its_own_file(folder, name, start, slash, case):
    written = case(start + name).replace("/", slash)
    assert FileFinder(folder, {".jpg", ".png"}).find(written).samefile(folder / name)


@pytest.mark.parametrize(
    ("written", "cause"),
    [("t1/1.jpg", "could be"), ("twin", "could be"), ("oak/top.jpg", "not found"), ("ash/t2/1.jpg", "not found")],
)
def test_no_other_file_is_taken_in_its_place(folder, written, cause):
    with pytest.raises(LookupError, match=cause):
        FileFinder(folder, {".jpg", ".png"}).find(written)


def test_a_table_in_the_current_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert FileFinder(Path(), {".png"}).find("ONLY") == Path("ash/only.png")


@given(st.text(st.sampled_from("top.jg1;|,\n/\\: \0é"), min_size=1, max_size=20))
def test_any_cell_gives_files_or_causes(folder, cell):
    found = RowReader(folder).read([cell], "", "")
    assert found.photos or found.causes
    assert all(photo.is_file() for photo in found.photos)
