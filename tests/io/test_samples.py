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
    ("names", "cause"),
    [(["a.jpg"], "subfolder"), (["train/oak/a.jpg", "test/oak/b.jpg", "unlabelled/c.jpg"], "splits")],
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


def test_a_table_without_a_usual_heading_is_told_the_option(table):
    with pytest.raises(UsageError, match=r"named file, photo or spectrum: .* --file-column$"):
        table("Foto,species\n1.jpg,oak")
    with pytest.raises(UsageError, match=r"named species or label: .* --label-column$"):
        table("photo,Baumart\n1.jpg,oak")


@pytest.mark.parametrize(
    "text",
    [
        "species,photos\noak,a.jpg; b.JPG",
        'species,photos\noak,"a.jpg, b.jpg"',
        'species,photos\noak,"a\nb"',
        "species,Photo 1,Photo 2,Photo 3\noak,a.jpg,b.jpg,",
        "species,photo,photo2\noak,A,b",
    ],
)
def test_the_photos_of_one_row_are_one_tree(table, tmp_path, text):
    touch(tmp_path, "a.jpg", "b.JPG")
    found = table(text)
    assert (described(found), found.failures) == (
        [(name, "oak", "samples.csv, row 2") for name in ("a.jpg", "b.JPG")],
        [],
    )


def test_a_named_file_column_is_read_alone_and_a_name_may_hold_a_separator(table, tmp_path):
    touch(tmp_path, "north; low.jpg", "leaf.jpg")
    found = table("species,photo 1,photo 2\noak,north; low.jpg,leaf.jpg", file="photo 1")
    assert described(found) == [("north; low.jpg", "oak", None)]


@pytest.mark.parametrize(
    ("heading", "rows", "groups"),
    [
        ("Plot no,Tree", ["A,1", "a,1", "B,1", "B,"], ["plot A, tree 1", "plot A, tree 1", "plot B, tree 1", None]),
        ("site,plot,tree", ["N,1,1", "S,1,1", "S,2,1"], [f"site {s}, plot {p}, tree 1" for s, p in ("N1", "S1", "S2")]),
        ("plot,tree", ["A,1", "B,2"], ["1", "2"]),
        ("plot,tree", ["A,1", ",1"], ["1", "1"]),
        ("site,specimen", ["heartwood,1", "sapwood,1"], ["1", "1"]),
    ],
)
def test_trees_numbered_afresh_in_each_plot_are_different_trees(table, heading, rows, groups):
    found = table("\n".join([f"{heading},file,species", *(f"{row},photos/柳/1.jpg,柳" for row in rows)]))
    assert [sample.group for sample in found.samples] == groups


def test_a_tree_that_could_be_in_either_plot_is_refused(table):
    found = table("plot,tree,file,species\n" + "".join(f"{plot},1,photos/柳/1.jpg,柳\n" for plot in ("A", "", "B")))
    assert [str(failure).split("row ")[1][:16] for failure in found.failures] == ["3: plot is empty"]
