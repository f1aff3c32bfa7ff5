import json

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from woodlens.core.errors import UsageError
from woodlens.core.labels import count_kinds
from woodlens.io.labels import FORMATS, read_labels, write_labels
from woodlens.io.labels.coco import decode_rle

# pycocotools 2.0.11 predates NumPy 2's `copy` keyword.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
BOX = (10, 20, 50, 40)
YOLO_BOX = "0 0.15 0.3 0.2 0.2"


def lay_out(folder, files):
    """A picture of 200 x 100 for None, a mask for an array, JSON for a dict."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None or isinstance(content, np.ndarray):
            Image.fromarray(np.zeros((100, 200, 3), np.uint8) if content is None else content).save(path)
        else:
            path.write_text(json.dumps(content) if isinstance(content, dict) else content, encoding="utf-8")
    return folder


def boxes(labels):
    return {
        picture.name: sorted((region.kind, *np.round(region.box).tolist()) for region in picture.regions)
        for picture in labels.pictures
    }


def assert_same_regions(before, after):
    assert len(before.regions) == len(after.regions)
    for region in before.regions:
        shifts = [np.abs(np.subtract(region.box, each.box)).max() for each in after.regions if each.kind == region.kind]
        assert min(shifts) <= 1


def coco(*annotations, name="a.jpg", size=(200, 100)):
    return {
        "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
        "annotations": [{"image_id": 7, "category_id": 3, **each} for each in annotations],
        "categories": [{"id": 3, "name": "Wane"}],
    }


def labelme(shape_type, points, **more):
    return {"shapes": [{"label": "wane", "shape_type": shape_type, "points": points}], **more}


def voc(size=(200, 100)):
    sides = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True))
    sizes = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    item = f"<object><name>wane</name><bndbox>{sides}</bndbox></object>"
    return f"<annotation><filename>old.jpg</filename>{sizes}{item}</annotation>"


def mask(value=1):
    values = np.zeros((100, 200, *np.shape(value)), np.uint8)
    values[20:40, 10:50] = value
    return values


def rle(values):
    return {"size": list(values.shape), "counts": coco_mask.encode(np.asfortranarray(values))["counts"].decode()}


LAYOUTS = {
    "coco box": {"x.json": coco({"bbox": [10, 20, 40, 20]})},
    "coco polygon": {"x.json": coco({"segmentation": [[10, 20, 50, 25, 30, 40]]})},
    "coco parts": {"x.json": coco({"segmentation": [[10, 20, 15, 20, 15, 25], [45, 35, 50, 40, 45, 40]]})},
    "coco rle": {"x.json": coco({"segmentation": rle(mask()), "iscrowd": 1})},
    "coco from Windows": {"annotations/x.json": coco({"bbox": [10, 20, 40, 20]}, name="C:\\scans\\A.JPG")},
    "coco of larger pictures": {"x.json": coco({"bbox": [20, 40, 80, 40]}, size=(400, 200))},
    "yolo box": {"labels/a.txt": YOLO_BOX, "data.yaml": "names: [wane]"},
    "yolo with confidence": {"labels/a.txt": YOLO_BOX + " 0.9\r\n\r\n", "data.yaml": "names:\n  0: wane"},
    "yolo polygon": {"labels/a.txt": "1 0.05 0.2 0.25 0.25 0.15 0.4", "classes.txt": "\ufeffrot\nwane\n"},
    "yolo with commas": {"images/a.txt": YOLO_BOX.replace(".", ","), "images/classes.txt": "wane"},
    "voc": {"Annotations/a.xml": voc()},
    "voc without a size": {"images/a.xml": voc((0, 0))},
    "labelme backwards": {"images/a.json": labelme("rectangle", [[50, 40], [10, 20]], imagePath="..\\x\\a.jpg")},
    "labelme renamed": {"images/a.json": labelme("polygon", [[10, 20], [50, 25], [30, 40]], imagePath="old.jpg")},
    "masks": {"masks/a.png": mask(2), "classes.txt": "rot\nwane"},
    "masks with background": {"masks/a.png": mask(), "classes.txt": "_background_\nwane"},
    "masks in white": {"images/a_mask.png": mask(255), "classes.txt": "wane"},
    "masks in colour": {
        "SegmentationClass/a.png": mask((9, 80, 0)),
        "SegmentationObject/a.png": mask(),
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nwane:9,80,0::",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(layout, tmp_path):
    labels = read_labels(lay_out(tmp_path, {"images/a.jpg": None, **LAYOUTS[layout]}))
    assert (labels.format, labels.failures, labels.unlabelled) == (layout.split()[0], [], 0)
    assert boxes(labels) == {"images/a.jpg": [("wane", *BOX)]}


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40)), elements=st.integers(0, 1)))
def test_run_lengths_decode_as_pycocotools_encodes(values):
    assert np.array_equal(decode_rle(rle(values)), values)


def test_empty_is_clear_and_missing_is_left_out(tmp_path):
    files = {"a.jpg": None, "b.jpg": None, "c.jpg": None, "a.txt": YOLO_BOX, "b.txt": "", "classes.txt": "wane"}
    labels = read_labels(lay_out(tmp_path, files))
    assert (boxes(labels), labels.unlabelled) == ({"a.jpg": [("wane", *BOX)], "b.jpg": []}, 1)
    assert boxes(read_labels(tmp_path, unlabelled_are_clear=True))["c.jpg"] == []


def test_a_damaged_label_file_is_never_clear_wood(tmp_path):
    files = {"a.jpg": None, "b.jpg": None, "a.json": labelme("rectangle", [[1, 1], [9, 9]]), "b.json": "{"}
    labels = read_labels(lay_out(tmp_path, files), unlabelled_are_clear=True)
    assert (list(boxes(labels)), "b.json" in str(labels.failures[0])) == (["a.jpg"], True)


def test_faulty_labels_are_counted_and_thin_ones_kept(tmp_path):
    marks = [[5, 5, 0, 9], [190, 0, 30, 10], [300, 0, 10, 10], [20, 0, 0.6, 100]]
    labels = read_labels(lay_out(tmp_path, {"a.jpg": None, "x.json": coco(*({"bbox": box} for box in marks))}))
    assert (labels.empty, labels.clipped, labels.outside) == (1, 1, 1)
    assert boxes(labels)["a.jpg"] == [("wane", 20, 0, 21, 100), ("wane", 190, 0, 200, 10)]


def test_a_crack_drawn_as_a_line_is_kept(tmp_path):
    labels = read_labels(lay_out(tmp_path, {"a.jpg": None, "a.json": labelme("line", [[30, 5], [30, 95]])}))
    assert labels.pictures[0].regions[0].box == (28.5, 5, 31.5, 95)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("as_stored", [True, False])
def test_labels_land_on_the_defect_of_a_turned_photo(orientation, as_stored, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(mask(255)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    x0, y0, x1, y1 = ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")).point(lambda grey: grey > 127).getbbox()
    upright = coco({"bbox": [x0, y0, x1 - x0, y1 - y0]}, size=(100, 200))
    labels = read_labels(lay_out(tmp_path, {"x.json": coco({"bbox": [10, 20, 40, 20]}) if as_stored else upright}))
    assert boxes(labels) == {"a.jpg": [("wane", x0, y0, x1, y1)]}
    assert any("turned" in note for note in labels.notes) == as_stored


def save_turned(path, orientation, size=(200, 100)):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size).save(path, exif=exif)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("zoom", [1, 2])
def test_label_studio_labels_the_upright_photo_and_records_the_stored_size(orientation, zoom, tmp_path):
    save_turned(tmp_path / "a.jpg", orientation)
    shares = np.array([[10, 20], [50, 20], [30, 40]]) / ((200, 100) if orientation < 5 else (100, 200))
    polygon = shares * (200 * zoom, 100 * zoom)
    document = coco(
        {"bbox": [zoom * value for value in (10, 20, 40, 20)], "segmentation": []},
        {"bbox": [*polygon.min(axis=0), *np.ptp(polygon, axis=0)], "segmentation": [polygon.ravel().tolist()]},
        size=(200 * zoom, 100 * zoom),
    )
    labels = read_labels(lay_out(tmp_path, {"result.json": document | {"info": {"contributor": "Label Studio"}}}))
    assert boxes(labels) == {"a.jpg": [("wane", *BOX)] * 2}


def test_labels_that_fit_only_the_upright_photo_are_not_turned(tmp_path):
    save_turned(tmp_path / "a.jpg", 6)
    labels = read_labels(lay_out(tmp_path, {"x.json": coco({"bbox": [10, 150, 40, 20]})}))
    assert boxes(labels) == {"a.jpg": [("wane", 10, 150, 50, 170)]}


def test_labelme_shapes_of_one_label_and_group_are_one_defect(tmp_path):
    marks = [("knot", 0), ("knot", 0), ("rot", 0), ("knot", 1), ("knot", None), ("knot", None)]
    marks += [("__ignore__", None), ("_background_", None)]
    shapes = [
        {"label": kind, "group_id": group, "points": [[x, 0], [x + 9, 0], [x, 9]]}
        for x, (kind, group) in zip(range(0, 160, 20), marks, strict=True)
    ]
    found = boxes(read_labels(lay_out(tmp_path, {"a.jpg": None, "a.json": {"shapes": shapes}})))["a.jpg"]
    expected = [("knot", 0, 29), ("knot", 60, 69), ("knot", 80, 89), ("knot", 100, 109), ("rot", 40, 49)]
    assert [(kind, left, right) for kind, left, _, right, _ in found] == expected


@pytest.mark.parametrize("as_runs", [True, False])
@pytest.mark.parametrize(
    ("crowd", "expected"), [(1, [BOX, (150, 80, 154, 84)]), (0, [(10, 20, 154, 84)]), ("0", [(10, 20, 154, 84)])]
)
def test_only_a_crowds_parts_are_defects_of_their_own(crowd, expected, as_runs, tmp_path):
    values = mask()
    values[80:84, 150:154] = 1
    parts = rle(values) if as_runs else [[10, 20, 50, 20, 50, 40], [150, 80, 154, 80, 154, 84]]
    document = coco({"segmentation": parts, "bbox": [10, 20, 144, 64], "iscrowd": crowd})
    labels = read_labels(lay_out(tmp_path, {"a.jpg": None, "x.json": document}))
    assert boxes(labels) == {"a.jpg": [("wane", *box) for box in expected]}


def test_a_box_round_a_crowd_is_no_defect(tmp_path):
    document = coco({"bbox": [0, 0, 190, 90], "iscrowd": 1}, {"bbox": [10, 20, 40, 20]})
    labels = read_labels(lay_out(tmp_path, {"a.jpg": None, "x.json": document}))
    assert (boxes(labels), "crowd" in labels.notes[-1]) == ({"a.jpg": [("wane", *BOX)]}, True)


def test_same_names_in_other_boards_and_splits_stay_apart(tmp_path):
    places = ("train/x/1", "train/y/1", "val/x/1")
    files = {f"images/{place}.jpg": None for place in places} | {"classes.txt": "a\nb\nc"}
    files |= {f"labels/{place}.txt": f"{number} 0.5 0.5 0.1 0.1" for number, place in enumerate(places)}
    labels = read_labels(lay_out(tmp_path, files | {"labels/train/z/1.txt": YOLO_BOX}))
    found = [(each.split, each.group, each.regions[0].kind) for each in labels.pictures]
    assert (found, len(labels.failures)) == ([("train", "x", "a"), ("train", "y", "b"), ("val", "x", "c")], 1)


def test_a_models_detections_do_not_displace_labels(tmp_path):
    files = {"a.jpg": None, "a.txt": YOLO_BOX, "classes.txt": "rot", "found.json": coco({"bbox": BOX, "score": 0.5})}
    assert list(count_kinds(read_labels(lay_out(tmp_path, files)).pictures)) == ["rot"]
    assert list(count_kinds(read_labels(tmp_path / "found.json").pictures)) == ["wane"]


def test_names_take_the_models_spelling_and_can_be_merged(tmp_path):
    names = ["Live Knot", "nó morto", "PAINT", "dust"]
    lay_out(
        tmp_path,
        {"a.jpg": None, "a.txt": "\n".join(f"{n} .5 .5 .1 .1" for n in range(4)), "classes.txt": "\n".join(names)},
    )
    labels = read_labels(tmp_path, known_kinds=["Paint"], rename={"Nó morto": "live-knot", "dust": ""})
    assert count_kinds(labels.pictures) == {"live_knot": 2, "Paint": 1}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no COCO, YOLO"),
        ({"a.txt": YOLO_BOX}, "add data.yaml or classes.txt"),
        ({"a.txt": "4 0.5 0.5 0.1 0.1", "classes.txt": "wane"}, r"a.txt, line 1: .*class 4"),
        ({"a.txt": "0 50 50 10 10", "classes.txt": "wane"}, "not pixels"),
        ({"a.txt": "0 nan 0.5 0.1 0.1", "classes.txt": "wane"}, "not a usable number"),
        ({"a.xml": "<annotation><object>"}, "not valid XML"),
        ({"x.json": '{"images": ['}, "x.json: not valid JSON"),
        ({"x.json": coco({"bbox": BOX}, size=(100, 100))}, "for a picture of 100 x 100"),
        ({"x.json": coco({"bbox": BOX, "category_id": 9})}, "category 9"),
        ({"x.json": coco({"bbox": BOX}, name="../elsewhere/b.jpg")}, "no picture was found"),
        ({"x.json": coco({"bbox": BOX}), "y.json": coco({"bbox": BOX})}, "labelled twice"),
        ({"x.json": coco({"bbox": BOX, "iscrowd": 1})}, "only a box round their crowd"),
        ({"masks/a.png": mask(), "labelmap.txt": "background:0;0;0::\nwane:9;80;0::"}, "has no colour"),
        ({"masks/a.png": mask(3), "classes.txt": "wane\nrot"}, "the value 3"),
    ],
)
def test_bad_labels_get_one_line(files, words, tmp_path):
    with pytest.raises(UsageError, match=words) as caught:
        read_labels(lay_out(tmp_path, {"a.jpg": None, **files}))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", FORMATS)
def test_real_boards_come_back_from_every_format(name, shared, tmp_path):
    original = read_labels(shared / "data/boards/vsb-whole")
    assert (len(original.pictures), original.empty) == (94, 5)
    original.pictures = original.pictures[::9]
    write_labels(original, tmp_path, name)
    copy = read_labels(tmp_path)
    assert copy.format == name
    for before, after in zip(original.pictures, copy.pictures, strict=True):
        assert before.group == after.group
        assert_same_regions(before, after)
    if name == "coco":
        assert len(COCO(tmp_path / "annotations.json").getAnnIds()) == count_kinds(original.pictures).total()


def test_boxes_beside_masks_get_their_outlines(shared):
    pictures = read_labels(shared / "data/boards/vsb-frames/val").pictures
    regions = [region for picture in pictures for region in picture.regions]
    assert (len(regions), len({picture.group for picture in pictures})) == (913, 13)
    assert sum(region.is_box for region in regions) < 10


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(1, 38)] * 2), max_size=4), st.sampled_from([*FORMATS])
)
@example([(0, 0, 1, 1), (9, 9, 1, 2)], "masks")
def test_any_boxes_come_back_from_any_format(tmp_path_factory, sides, name):
    folder = tmp_path_factory.mktemp("boxes")
    marks = [{"bbox": [50 * column + x, y, width, height]} for column, (x, y, width, height) in enumerate(sides)]
    original = read_labels(lay_out(folder / "in", {"a.jpg": None, "x.json": coco(*marks)}))
    write_labels(original, folder / "out", name)
    assert_same_regions(original.pictures[0], read_labels(folder / "out").pictures[0])


@given(st.text("0123456789.,-e \t\n#nai", max_size=30))
def test_any_yolo_text_gives_labels_inside_the_picture_or_an_error(tmp_path_factory, text):
    files = {"a.jpg": None, "b.jpg": None, "a.txt": f"0 .5 .5 {text}", "b.txt": "", "classes.txt": "wane"}
    labels = read_labels(lay_out(tmp_path_factory.mktemp("yolo"), files))
    assert len(labels.pictures) + len(labels.failures) == 2
    for x0, y0, x1, y1 in (region.box for picture in labels.pictures for region in picture.regions):
        assert (0 <= x0 < x1 <= 200, 0 <= y0 < y1 <= 100) == (True, True)


def test_a_damaged_photo_or_a_long_name_does_not_end_a_conversion(tmp_path, cli):
    data, line, long = tmp_path / "data", "0 0.5 0.5 0.2 0.2", "n" * 251
    lay_out(data, {f"{long}.jpg": None, f"{long}.txt": line, "a.txt": line, "classes.txt": "crack"})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(data / "a.jpg", exif=exif)
    (data / "a.jpg").write_bytes((data / "a.jpg").read_bytes()[:-200])
    result = cli("labels", data, "--to", "labelme", "--out", tmp_path / "out")
    assert result.status == 1
    assert "a.jpg: the picture is truncated" in result.err
    assert [len(picture.regions) for picture in read_labels(tmp_path / "out").pictures] == [1]
