import unicodedata

import openpyxl
import pytest

from woodlens.core.errors import UsageError
from woodlens.io.samples import Columns, read_samples

CLEAN = [("photos/Chêne/1.jpg", "Chêne", "7"), ("photos/柳/1.jpg", "柳", "8")]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def described(found):
    return [(sample.name, sample.label, sample.group) for sample in found.samples]


@pytest.fixture
def table(tmp_path):
    touch(tmp_path, *(row[0] for row in CLEAN))

    def read(text, **columns):
        (tmp_path / "samples.csv").write_bytes(text.encode())
        return read_samples(tmp_path / "samples.csv", Columns(**columns))

    return read


def test_folders_give_classes_and_groups_and_clutter_is_passed_over(tmp_path):
    touch(tmp_path, "дуб/t1/near/a.JPG", "дуб/b.png", "дуб/._b.png", "дуб/Thumbs.db", ".DS_Store", "__MACOSX/дуб/c.jpg")
    touch(tmp_path, unicodedata.normalize("NFD", "Chêne/c.jpg"), "stray.jpg", "notes/read.me")
    found = read_samples(tmp_path)
    assert [row[1:] for row in described(found)] == [("Chêne", None), ("дуб", None), ("дуб", "t1")]
    assert ["notes" in found.notes[0], "stray.jpg" in found.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("names", "cause"), [(["a.jpg"], "subfolder"), (["train/oak/a.jpg", "test/oak/b.jpg"], "splits")]
)
def test_a_folder_laid_out_otherwise_is_refused(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(UsageError, match=cause):
        read_samples(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "file,species,group\nphotos/Chêne/1.jpg,Chêne,7\nphotos/柳/1.jpg,柳,8\n",
        "\ufeffPlot 4\r\n\r\nTree ID;Label;File name\r\n"
        "7; Chêne ;photos\\Chêne\\1.jpg\r\n8;柳;.\\photos\\柳\\1.jpg\r\n;;\r\n",
        "path,class,specimen\nC:\\Users\\lab\\photos\\Chêne\\1.jpg,Chêne,7\n/mnt/old/photos/柳/1.jpg,柳,8",
        "image\tspecies\tboard\n1.jpg\tChêne\t7\n1.jpg\t柳\t8",
    ],
    ids=["clean", "windows", "another computer", "bare names"],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(table, text):
    found = table(text)
    assert (described(found), found.failures) == (CLEAN, [])


def test_a_spreadsheet_with_numbered_trees(table, tmp_path):
    book = openpyxl.Workbook()
    for row in [("File", "Species", "Tree"), *((file, label, int(tree)) for file, label, tree in CLEAN)]:
        book.active.append(row)
    book.save(tmp_path / "samples.xlsx")
    assert described(read_samples(tmp_path / "samples.xlsx")) == CLEAN


def test_options_override_the_usual_columns_and_the_choice_is_told(table):
    text = "file,species,genus,tree,plot\nphotos/柳/1.jpg,alba,Salix,1,north"
    found = table(text, label="Genus", group="plot")
    assert described(found) == [("photos/柳/1.jpg", "Salix", "north")]
    assert 'labels from "genus", groups from "plot"' in found.notes[0]
    with pytest.raises(UsageError, match="a column named stand"):
        table(text, group="stand")


def test_spellings_of_one_name_are_one_class(table):
    found = table("file,label\n" + "".join(f"photos/柳/1.jpg,{name}\n" for name in ("red  oak", "Red oak", "Red oak")))
    assert {sample.label for sample in found.samples} == {"Red oak"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("photos/ash/1.jpg,ash", "was not found"),
        ("1.jpg,ash", "could be"),
        ("photos/柳/1.jpg,", "species is empty"),
        (",ash", "file is empty"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_read(table, row, cause):
    found = table(f"file,species\nphotos/柳/1.jpg,柳\n{row}")
    (failure,) = found.failures
    assert len(found.samples) == 1
    assert "row 3" in str(failure)
    assert cause in str(failure)


def test_na_is_neither_a_class_nor_a_group(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "t.csv").write_text("file,species,Tree name\na.jpg,oak,NA\na.jpg,oak,T1\na.jpg,NA,T2")
    found = read_samples(tmp_path / "t.csv")
    assert [(sample.label, sample.group) for sample in found.samples] == [("oak", None), ("oak", "T1")]
    assert "row 4: species is empty" in str(found.failures[0])
