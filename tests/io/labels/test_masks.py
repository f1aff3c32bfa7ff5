import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings, strategies as st
from PIL import Image, ImageCms

from tests.io.labels.test_formats import boxes, lay_out
from woodlens.core.errors import InputError, UsageError
from woodlens.io.labels import read_labels
from woodlens.io.masks import read_masked_photo

BLACK, RED, BLUE, GREEN = (0, 0, 0), (250, 50, 83), (61, 61, 245), (0, 128, 0)
CRACK, RESIN = ("crack", 10, 20, 50, 40), ("resin", 100, 50, 160, 90)
LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncrack:250,50,83::\nresin:61,61,245::\n"


def painted(background, crack, resin, dtype=np.uint8):
    values = np.full((100, 200, *np.shape(background)), background, dtype)
    values[20:40, 10:50], values[50:90, 100:160] = crack, resin
    return values


def with_palette(indices, *colours):
    image = Image.fromarray(indices)
    image.putpalette([level for colour in colours for level in colour])
    return image


def blurred(values, sigma=1.5):
    return cv2.GaussianBlur(values, (0, 0), sigma)


def read(folder, mask, listing, name="a.png", **options):
    """A list with a colon is a labelmap.txt."""
    lay_out(folder, {"images/a.jpg": None, "labelmap.txt" if ":" in listing else "classes.txt": listing})
    (folder / "masks").mkdir()
    (Image.fromarray(mask) if isinstance(mask, np.ndarray) else mask).save(folder / "masks" / name, **options)
    return boxes(read_labels(folder))["images/a.jpg"]


def assert_near(found, expected, pixels=1):
    assert [each[0] for each in found] == [each[0] for each in expected]
    assert np.abs(np.subtract([each[1:] for each in found], [each[1:] for each in expected])).max() <= pixels


SAME = {
    "background last": (painted(BLACK, RED, BLUE), "crack:250,50,83::\nresin:61,61,245::\nBackground:0,0,0::"),
    "background by name": (painted(GREEN, BLACK, BLUE), "crack:0,0,0::\nbackground:0,128,0::\nresin:61,61,245::"),
    "background by colour": (painted(BLACK, RED, BLUE), "crack:250,50,83::\nfundo:0,0,0::\nresin:61,61,245::"),
    "no background": (painted(BLACK, RED, BLUE), "crack : 250, 50, 83\n\nresin:61,61,245"),
    "wood is no defect": (painted(GREEN, RED, BLUE), LABELMAP + "wood:0,128,0::"),
    "colours left out": (painted(BLACK, (128, 0, 0), GREEN), "background:::\ncrack:::\nresin:::"),
    "indices": (painted(0, 1, 2), LABELMAP),
    "indices in three channels": (painted(BLACK, (1, 1, 1), (2, 2, 2)), LABELMAP),
    "indices in 16 bits": (painted(0, 1, 2, np.uint16), LABELMAP),
    "indices, background last": (painted(2, 0, 1), "crack:250,50,83::\nresin:61,61,245::\nbackground:0,0,0::"),
    "indices, no background": (painted(0, 1, 2), "crack:250,50,83::\nresin:61,61,245::"),
    "indices, as CVAT's manual": (painted(0, 1, 3), "q:0,128,0::\ncrack:1,9,9::\n_dummy2:2,2,2::\nresin:9,9,9::"),
    "greys as colours": (painted(0, 255, 128), "background:0,0,0::\nresin:128,128,128::\ncrack:255,255,255::"),
    "palette in another order": (with_palette(painted(2, 1, 0), BLUE, RED, BLACK), LABELMAP),
    "palette of VOC": (with_palette(painted(0, 1, 2), BLACK, (128, 0, 0), GREEN), LABELMAP),
    "palette without colours": (with_palette(painted(0, 1, 2), BLACK, BLACK, BLACK), LABELMAP),
    "palette and a plain list": (with_palette(painted(0, 1, 2), GREEN, RED, BLUE), "crack\nresin"),
    "transparent": (painted((255, 255, 255, 0), (*RED, 128), (*BLUE, 255)), LABELMAP),
    "transparent numbers": (painted((9, 0), (1, 255), (2, 255)), "crack\nresin"),
    "LabelMe's list": (painted(0, 1, 2), "__ignore__\n_background_\ncrack\nresin"),
    "plain list, background last": (painted(0, 1, 2), "crack\nresin\nbackground"),
}


@pytest.mark.parametrize("case", SAME)
def test_every_kind_of_mask_gives_the_same_labels(case, tmp_path):
    assert read(tmp_path, *SAME[case]) == [CRACK, RESIN]


def test_a_clear_mask_is_clear_wherever_the_background_is_listed(tmp_path):
    assert read(tmp_path, painted(0, 0, 0), "crack:250,50,83::\nbackground:0,0,0::") == []


@pytest.mark.parametrize(
    ("mask", "listing", "words"),
    [
        (painted(BLACK, GREEN, GREEN), LABELMAP, "colour 0,128,0"),
        (painted(BLACK, RED, (61, 61, 200)), LABELMAP, "colour 61,61,200"),
        (painted(BLACK, RED, (125, 25, 42)), LABELMAP, "colour 125,25,42"),
        (painted(BLACK, RED, (0, 0, 1)), LABELMAP, "colour 0,0,1"),
        (painted(BLACK, RED, (224, 224, 192)), LABELMAP, "colour 224,224,192"),
        (blurred(painted(BLACK, RED, GREEN)), LABELMAP, "colour 0,128,0"),
        (with_palette(painted(0, 1, 0), BLACK, (9, 200, 9)), LABELMAP, "colour 9,200,9"),
        (blurred(painted(BLACK, (255, 0, 0), (128, 0, 0))), "crack:255,0,0::\nresin:128,0,0::", "hard edges"),
        (painted(BLACK, RED, RED), LABELMAP + "rot:250,50,83::", "two classes"),
        (painted((0, 0, 0, 0), (0, 0, 0, 255), 0), LABELMAP, "colour of the background"),
        (painted(0, 1, 3), LABELMAP, "value 3"),
        (painted(0, 1, 255), "crack\nresin", "value 255"),
        (painted(0, 255, 255), "crack\nresin", "value 255"),
        (painted(0, 2, 2), "crack", "value 2"),
        (painted(255, 0, 0), "crack", "black on white"),
        (painted(0, 100, 100), "crack", "value 100"),
        (painted(0, 255, 128), "crack", "value 255"),
        (blurred(painted(0, 255, 9)), "crack", "does not name"),
        (painted(0, 1, 2), "crack:250,50,83::\nresin:61,61,245::\nbackground:0,0,0::", "most of it would be crack"),
        (painted(2, 0, 1), "crack\nresin\nbackground", "most of it would be resin"),
        (painted(GREEN, RED, RED), "q:0,128,0::\ncrack:250,50,83::", "most of it would be q"),
    ],
)
def test_marks_that_the_list_does_not_explain_are_an_error(mask, listing, words, tmp_path):
    with pytest.raises(UsageError, match=rf"a\.png: .*{words}"):
        read(tmp_path, mask, listing)


@pytest.mark.parametrize(
    ("mask", "options"),
    [
        *((painted(0, 1, 0, dtype), {}) for dtype in (np.int64, np.uint64, np.float32, np.float64, bool)),
        (np.rot90(painted(0, 1, 0, np.int64)), {"extratags": [(0x0112, 3, 1, 6)]}),
        (painted(0, 1, 0), {"photometric": "miniswhite"}),
        (painted(0, 255, 0), {"photometric": "miniswhite"}),
        (painted(255, 0, 255), {"photometric": "miniswhite"}),
    ],
)
def test_a_tiff_mask_may_have_any_type(mask, options, tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "classes.txt": "crack"})
    tifffile.imwrite(tmp_path / "a_mask.tif", mask, **options)
    assert boxes(read_labels(tmp_path)) == {"a.jpg": [CRACK]}


def test_a_yaml_file_may_number_the_classes_from_1(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a_mask.png": painted(0, 1, 2), "data.yaml": "names: {1: crack, 2: resin}"})
    assert boxes(read_labels(tmp_path)) == {"a.jpg": [CRACK, RESIN]}


def test_class_numbers_in_16_bit_colour_are_not_clear_wood(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "classes.txt": "crack\nresin"})
    cv2.imwrite(tmp_path / "a_mask.png", painted(BLACK, 1, 2, np.uint16))
    with pytest.raises(UsageError, match="16 bits"):
        read_labels(tmp_path)


@pytest.mark.parametrize(("mask", "rim"), [(painted(0, 1, 2), 255), (painted(BLACK, RED, BLUE), (224, 224, 192))])
def test_the_rims_of_pascal_voc_are_no_marks(mask, rim, tmp_path):
    cv2.rectangle(mask, (9, 19), (50, 40), rim)
    assert read(tmp_path, mask, LABELMAP) == [CRACK, RESIN]


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("sigma", [0.5, 1.5, 4])
@pytest.mark.parametrize(
    ("mask", "listing"),
    [
        (painted(0, 255, 255), "crack"),
        (painted(0, 255, 255), "background:0,0,0::\ncrack:250,50,83::"),
        (painted(BLACK, RED, BLUE), LABELMAP),
    ],
)
def test_a_soft_edge_ends_halfway(mask, listing, sigma, name, tmp_path):
    second = RESIN if "resin" in listing else ("crack", *RESIN[1:])
    assert_near(read(tmp_path, blurred(mask, sigma), listing, name, quality=90), [CRACK, second], 2)


@pytest.mark.parametrize(
    "mask",
    [
        blurred(painted(0, 65535, 0, np.uint16)),
        np.dstack([np.full((100, 200, 3), RED, np.uint8), blurred(painted(0, 255, 0))]),
        painted((255, 255, 255, 0), (0, 0, 0, 255), (255, 255, 255, 0)),
        with_palette(painted(1, 0, 1), (255, 255, 255), BLACK),
        painted(0, 1, 0) > 0,
    ],
)
def test_one_class_may_be_painted_in_any_way(mask, tmp_path):
    assert_near(read(tmp_path, mask, "crack"), [CRACK])


@settings(max_examples=30, derandomize=True)
@given(st.integers(20, 180), st.integers(1, 3), st.floats(0.4, 2), st.sampled_from([255, RED]))
def test_a_thin_crack_from_a_soft_brush_is_one_crack(tmp_path_factory, end, width, sigma, paint):
    mask = cv2.line(np.zeros((100, 200, *np.shape(paint)), np.uint8), (100, 15), (end, 85), paint, width)
    expected = Image.fromarray(mask).getbbox()
    found = read(tmp_path_factory.mktemp("soft"), blurred(mask, sigma), "crack" if paint == 255 else LABELMAP)
    assert_near(found, [("crack", *expected)], 3)


def test_a_resized_mask_has_no_rim_of_the_class_between(tmp_path):
    mask = cv2.resize(painted(0, 1, 2)[::2, ::2], (200, 100), interpolation=cv2.INTER_LINEAR_EXACT)
    assert_near(read(tmp_path, mask, "crack\nresin"), [CRACK, RESIN])


def test_classes_that_meet_in_a_soft_edge_stay_two(tmp_path):
    mask = painted(BLACK, RED, BLACK)
    mask[20:40, 50:90] = BLUE
    assert_near(read(tmp_path, blurred(mask), LABELMAP), [CRACK, ("resin", 50, 20, 90, 40)], 2)


@pytest.mark.parametrize("mask", [painted(BLACK, RED, BLUE), painted(BLACK, 1, 2), painted(0, 1, 2)])
def test_a_colour_profile_is_not_applied(mask, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    assert read(tmp_path, mask, LABELMAP, icc_profile=swapped) == [CRACK, RESIN]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_mask_is_turned_by_its_own_orientation(name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read(tmp_path, np.rot90(painted(0, 1, 2)), LABELMAP, name, exif=exif) == [CRACK, RESIN]


@pytest.mark.parametrize(
    ("mask", "name"),
    [(painted(0, 1, 2), "m.png"), (painted(0, 128, 255), "m.png"), (blurred(painted(0, 200, 200)), "m.jpg")],
)
def test_masks_of_pores_may_be_numbered_or_soft(mask, name, tmp_path):
    lay_out(tmp_path, {"a.jpg": None, name: mask})
    areas = np.bincount(read_masked_photo(tmp_path / "a.jpg", tmp_path / name).pores.ravel())[1:]
    assert areas == pytest.approx([800, 2400], rel=0.05)


def test_numbered_pores_do_not_survive_jpeg(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "m.jpg": painted(0, 3, 9)})
    with pytest.raises(InputError, match="save it as PNG"):
        read_masked_photo(tmp_path / "a.jpg", tmp_path / "m.jpg")
