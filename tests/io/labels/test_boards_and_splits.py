import pytest

from tests.io.labels.test_formats import YOLO_BOX, boxes, coco, labelme, lay_out, mask
from woodlens.core.errors import UsageError
from woodlens.io.labels import read_labels, write_labels


def yolo(*places):
    return {f"images/{place}.jpg": None for place in places} | {f"labels/{place}.txt": YOLO_BOX for place in places}


@pytest.mark.parametrize(
    "listing",
    [
        {"data.yaml": "path: C:/sets/wood\ntrain: [images/a]\ntest: ../images/b\nnames: [wane]"},
        {"classes.txt": "wane", "autosplit_train.txt": "./images/a/1.jpg", "autosplit_test.txt": "./images/b/1.jpg"},
    ],
)
def test_a_listed_test_part_is_not_read_for_training(listing, tmp_path):
    lay_out(tmp_path, yolo("a/1", "b/1") | listing)
    assert list(boxes(read_labels(tmp_path, splits=[("train", "val", None)]))) == ["images/a/1.jpg"]


def test_an_unlabelled_test_part_is_passed_over(tmp_path):
    lay_out(tmp_path, yolo("val/1") | {"images/test/2.jpg": None, "classes.txt": "wane"})
    assert list(boxes(read_labels(tmp_path, splits=[["test"], ["val"]]))) == ["images/val/1.jpg"]


def test_a_label_never_lands_on_another_boards_picture(tmp_path):
    files = yolo("a/1", "b/1") | {"labels/a/2.txt": YOLO_BOX, "images/b/2.jpg": None, "classes.txt": "wane"}
    labels = read_labels(lay_out(tmp_path, files))
    assert (len(labels.pictures), labels.unlabelled, len(labels.failures)) == (2, 1, 1)


def test_a_table_names_copies_and_siblings_and_not_another_lots_pictures(tmp_path):
    lay_out(tmp_path / "lot", yolo("x/1", "x/2", "y/3_jpg.rf.9f") | {"classes.txt": "wane"})
    table = "file,board\nlot/images/x/1.jpg,A\nother/images/x/1.jpg,B\n3.jpg,C"
    lay_out(tmp_path, {"other/images/x/1.jpg": None, "boards.csv": table})
    assert [picture.group for picture in read_labels(tmp_path / "lot").pictures] == ["A", "A", "C"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"x.json": coco({"bbox": [75, 48, 50, 4], "attributes": {"rotation": 90}})}, ("wane", 98, 25, 102, 75)),
        ({"1.json": labelme("rectangle", [[1, 2], [8, 9]], imagePath="IMG_2021.jpg")}, ("wane", 1, 2, 8, 9)),
        ({"masks/1.png": mask((0, 0, 0, 255)), "classes.txt": "wane"}, ("wane", 10, 20, 50, 40)),
        ({"1_mask.png": mask(4), "_classes.csv": "Value, Class\n0, background\n4, rot"}, ("rot", 10, 20, 50, 40)),
        ({"1_mask.png": mask(1), "_classes.CSV": "Pixel Value;Class\n0;fundo\n1;rot"}, ("rot", 10, 20, 50, 40)),
        ({"1.txt": YOLO_BOX, "Classes.TXT": "wane\rrot"}, ("wane", 10, 20, 50, 40)),
        ({"masks/1.png": mask(255)}, ("class_255", 10, 20, 50, 40)),
    ],
)
def test_other_tools_habits(files, expected, tmp_path):
    labels = read_labels(lay_out(tmp_path, {"a.jpg" if "x.json" in files else "1.jpg": None, **files}))
    assert list(boxes(labels).values()) == [[expected]]


def test_a_wrong_row_does_not_silently_lose_the_boards(tmp_path):
    lay_out(tmp_path, yolo("1", "2") | {"classes.txt": "wane", "boards.csv": "file,board\n1.jpg,A\n2.jpg,lot 3, B"})
    with pytest.raises(UsageError, match=r"boards\.csv, row 3"):
        read_labels(tmp_path)


def test_pictures_of_one_name_all_survive_a_conversion(tmp_path):
    lay_out(tmp_path / "in", {"classes.txt": "wane", "train1/a.1.jpg": None, "train2/a.1.png": None})
    lay_out(tmp_path / "in", {"x.json": coco({"bbox": [0, 0, 5, 5]}, name="train1/a.1.jpg")})
    write_labels(read_labels(tmp_path / "in", unlabelled_are_clear=True), tmp_path / "out", "yolo")
    assert boxes(read_labels(tmp_path / "out")) == {
        "images/train/a.1.jpg": [("wane", 0, 0, 5, 5)],
        "images/train/a.1-2.png": [],
    }
