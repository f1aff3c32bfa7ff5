import pytest

from tests.io.labels.test_boards_and_splits import yolo
from tests.io.labels.test_formats import BOX, YOLO_BOX, boxes, coco, lay_out
from woodlens.core.errors import UsageError
from woodlens.core.labels import count_kinds
from woodlens.io.labels import read_labels


def splits(labels):
    return {picture.name: picture.split for picture in labels.pictures}


def test_the_named_file_gives_the_classes(tmp_path):
    listings = {"data.yaml": "names: [crack]", "v2.yml": "names: [resin]", "labels/classes.txt": "rot"}
    lay_out(tmp_path, yolo("a") | listings | {"x.json": coco({"bbox": BOX})})
    assert count_kinds(read_labels(tmp_path / "v2.yml").pictures) == {"resin": 1}


def test_rival_files_are_not_chosen_between(tmp_path):
    lay_out(tmp_path, yolo("a") | {"v1.yaml": "names: [crack]", "v2.yaml": "names: [resin]", "v3.yaml": "nc: 1"})
    with pytest.raises(UsageError, match=r"v1\.yaml and v2\.yaml list different classes"):
        read_labels(tmp_path)
    with pytest.raises(UsageError, match=r"v3\.yaml"):
        read_labels(tmp_path / "v3.yaml")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("set/x.yaml", "path: .\ntrain: images/a\nval: [images/b]"),
        ("set/x.yaml", "path:\ntrain: ../images/a\nvalidation: ../images/b\ntest: ../test/images"),
        ("set/x.yaml", "path: D:\\data\\set\ntrain: Images\\A\nval: images\\b\\"),
        ("set/x.yaml", "train: /content/gone/images/a\nval: /content/gone/images/b"),
        ("set/x.yaml", "train: one.txt\nval: two.txt"),
        ("x.yaml", "path: set\ntrain: images/a\nval: images/b"),
        ("cfg/x.yaml", "path: ../set\ntrain: images/a\nval: images/b"),
        ("cfg/x.yaml", "path: set\ntrain: images/a\nval: images/b"),
        ("cfg/x.yaml", "path: {root}/set\ntrain: images/a\nval: images/b"),
        ("cfg/x.yaml", "train: {root}/set/images/a\nval: {root}/set/images/b"),
    ],
)
def test_the_named_file_gives_the_pictures(name, text, tmp_path, monkeypatch):
    others = {"labels_old/a/1.txt": "1 .5 .5 .1 .1", "labels/rejected/gone.txt": YOLO_BOX, "broken.json": "{"}
    lists = {"one.txt": "./images/a/1.jpg\n", "two.txt": "C:\\old\\images\\b\\1.jpg"}
    lay_out(tmp_path / "set", yolo("a/1", "b/1", "rejected/1") | others | lists)
    lay_out(tmp_path, yolo("a/9") | {name: text.format(root=tmp_path) + "\nnames: [wane, rot]"})
    monkeypatch.chdir(tmp_path)
    labels = read_labels(name, unlabelled_are_clear=True)
    assert (splits(labels), labels.failures) == ({"images/a/1.jpg": "train", "images/b/1.jpg": "val"}, [])
    assert count_kinds(labels.pictures) == {"wane": 2}


def test_a_list_may_name_pictures_in_other_folders(tmp_path):
    lay_out(tmp_path / "set", yolo("1", "2"))
    lay_out(tmp_path / "cfg", {"x.yaml": "train: a.txt\nnames: [wane]", "a.txt": str(tmp_path / "set/images/2.jpg")})
    assert [picture.path.name for picture in read_labels(tmp_path / "cfg/x.yaml").pictures] == ["2.jpg"]


def test_missing_folders_are_named(tmp_path):
    lay_out(tmp_path, yolo("a/1") | {"x.yaml": "train: images/a\nval: images/b\nnames: [wane]"})
    assert "lists images/b, which does not exist" in read_labels(tmp_path / "x.yaml").notes[0]
    lay_out(tmp_path, {"x.yaml": "path: gone\ntrain: images/c\nnames: [wane]"})
    with pytest.raises(UsageError, match=r"x\.yaml: there is no gone.images.c"):
        read_labels(tmp_path / "x.yaml")


def test_a_copied_folder_keeps_its_own_pictures_and_splits(tmp_path):
    listing = f"path: {tmp_path / 'first'}\ntrain: images/a\ntest: images/b\nnames: [wane]"
    for name in ("first", "copy"):
        lay_out(tmp_path / name, yolo("a/1", "b/1", "c/1") | {"data.yaml": listing})
    labels = read_labels(tmp_path / "copy")
    assert list(splits(labels).values()) == ["train", "test", None]
    assert "does not list" in labels.notes[0]


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("found", YOLO_BOX + " 0.26"),
        ("found", YOLO_BOX + " 0,26 17"),
        ("found", "0 .1 .1 .3 .1 .2 .4 0.9"),
        ("runs/detect/predict", YOLO_BOX),
    ],
)
def test_predictions_are_neither_labels_nor_clear_wood(folder, line, tmp_path):
    found = {f"{folder}/new.jpg": None, f"{folder}/labels/new.txt": line, f"{folder}/labels/a.txt": line}
    labels = read_labels(lay_out(tmp_path, yolo("a") | found | {"classes.txt": "wane"}), unlabelled_are_clear=True)
    assert (boxes(labels), labels.failures) == ({"images/a.jpg": [("wane", *BOX)]}, [])
    assert labels.notes == ["files of a model's predictions, left out: 2"]


@pytest.mark.parametrize(
    ("text", "more", "note"),
    [
        (f"{YOLO_BOX}\n0 .150 .30 .2 .2\n{YOLO_BOX}", "", "repeat another, dropped: 2"),
        (f"{YOLO_BOX}\n0 .5 .5 .1 .1 0.8", "", "predictions: 1"),
        (f"{YOLO_BOX} 0.8", "", "these labels are a model's predictions"),
        (f"{YOLO_BOX} 12", "", ""),
        (f"{YOLO_BOX} .9 .9 .8 .8", "kpt_shape: [2, 2]", ""),
        (f"{YOLO_BOX} .9 .9 1 .8 .8 1", "kpt_shape: [2, 3]", ""),
        (f"{YOLO_BOX} .9 .9 .8 .8 0.7", "kpt_shape: [2, 2]", "these labels are a model's predictions"),
        (f"{YOLO_BOX} .9 .9 2.000000 0 0 0", "", ""),
        (f"{YOLO_BOX} .9 .9 1", "", ""),
    ],
)
def test_each_of_these_is_one_box(text, more, note, tmp_path):
    labels = read_labels(lay_out(tmp_path, {"a.jpg": None, "a.txt": text, "data.yaml": f"names: [wane]\n{more}"}))
    assert boxes(labels) == {"a.jpg": [("wane", *BOX)]}
    assert [note in each for each in labels.notes] == [True] * bool(note)


def test_a_polygon_along_the_edge_is_not_a_pose(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a.txt": "0 .5 .5 .8 .2 1 .3 1 .9 .9 1", "classes.txt": "wane"})
    assert boxes(read_labels(tmp_path)) == {"a.jpg": [("wane", 100, 20, 200, 100)]}
