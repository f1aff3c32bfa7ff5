import cv2
import numpy as np
import pytest

from woodlens.core.errors import InputError
from woodlens.io import load_model
from woodlens.pores import model as pore_model
from woodlens.pores.maps import levelled, resized
from woodlens.pores.measurement import measure_pores
from woodlens.pores.regions import pore_areas
from woodlens.pores.score import Hits, centres_of, count_hits
from woodlens.pores.training.drawing import draw_end_grain

# The shipped model learnt from species numbered below this.
UNSEEN = 100_000


@pytest.fixture(scope="module")
def wood():
    return draw_end_grain(UNSEEN + 2, side=320, porous=True)


def test_finds_drawn_pores_at_their_size():
    hits, ratios = Hits(), []
    for species in range(UNSEEN, UNSEEN + 12):
        picture, pores = draw_end_grain(species, porous=True)
        survey = measure_pores(picture, force=True)
        pores = np.unique(pores, return_inverse=True)[1]
        hits += count_hits(survey.mask, centres := centres_of(pores))
        columns, rows = (centres * survey.mask.shape[::-1]).astype(int).T
        for area, found in zip(pore_areas(pores), survey.mask[rows, columns], strict=True):
            ratios += [survey.pores[found - 1].diameter_px / np.sqrt(4 / np.pi * area)] if found else []
    # Some drawn pores are too faint for any eye.
    assert (hits.precision > 0.9, hits.recall > 0.6) == (True, True)
    assert np.median(ratios) == pytest.approx(1, abs=0.05)


def test_drawn_softwood_is_not_porous():
    pictures = [draw_end_grain(UNSEEN + n, side=256, porous=False)[0] for n in range(8)]
    surveys = [measure_pores(picture, scale=0.01, force=True) for picture in pictures]
    assert {(each.porous, each.count, each.per_mm2, each.mean_diameter_um) for each in surveys} == {(False, 0, 0, None)}


@pytest.mark.parametrize(("zoom_x", "zoom_y"), [(1, 1), (3, 3), (7, 7), (1, 2)])
def test_the_same_millimetres_at_any_magnification(wood, zoom_x, zoom_y):
    picture, pores = wood
    survey = measure_pores(cv2.resize(picture, None, fx=zoom_x, fy=zoom_y), scale=(0.01 / zoom_x, 0.01 / zoom_y))
    areas = pore_areas(pores)
    assert survey.count == pytest.approx(np.count_nonzero(areas), rel=0.12)
    assert survey.mean_diameter_um == pytest.approx(10 * np.median(np.sqrt(4 / np.pi * areas)), rel=0.12)
    assert survey.to_dict()["wood_area_mm2"] == pytest.approx(3.2**2, abs=0.01)


@pytest.mark.parametrize("surround", [3, 250])
def test_a_lens_rim_or_margin_is_not_wood(wood, surround):
    framed = np.pad(wood[0], [(60, 60), (150, 20), (0, 0)], constant_values=surround)
    assert measure_pores(framed, scale=0.01).per_mm2 == pytest.approx(
        measure_pores(wood[0], scale=0.01).per_mm2, rel=0.1
    )


@pytest.mark.parametrize(("shape", "message"), [((200, 200), "blank"), ((20, 200), "too small")])
def test_a_picture_without_wood_is_not_called_softwood(shape, message):
    with pytest.raises(InputError, match=message):
        measure_pores(np.full(shape, 120, np.uint8))


def screenshot(picture):
    page = np.full((400, 600, 3), 245, np.uint8)
    cv2.rectangle(page, (4, 4), (595, 395), (0, 0, 0), 3)
    for line in range(8):
        cv2.putText(page, "oak 0.80 good", (30, 40 + 45 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0))
    page[40:360, 260:580] = picture
    return page


def knotty_face(_picture):
    rng = np.random.default_rng(0)
    face = (200 + cv2.resize(rng.normal(0, 6, (8, 320)), (320, 320)))[..., None] * [1, 0.8, 0.55]
    for x, y in [(60, 70), (100, 90), (85, 130), (240, 250)]:
        cv2.circle(face, (x, y), 11, (50, 30, 20), -1)
    return (face + rng.normal(0, 3, face.shape)).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda picture: cv2.GaussianBlur(picture, (0, 0), 3), "too blurred"),
        (screenshot, "screenshot"),
        (knotty_face, "not look like end grain"),
    ],
)
def test_what_is_not_clear_end_grain_is_measured_only_by_force(wood, spoil, message):
    with pytest.raises(InputError, match=message):
        measure_pores(spoil(wood[0]))
    assert measure_pores(spoil(wood[0]), force=True).porous


def test_tiles_join_without_seams(wood, monkeypatch):
    model, inputs = pore_model.load_pore_model(), levelled(resized(wood[0], 1.1))
    whole = model.logits(inputs) > 0
    monkeypatch.setattr(pore_model, "_TILE", 128)
    assert ((model.logits(inputs) > 0) == whole).mean() > 0.997


def test_the_shipped_model_is_small_and_saw_no_photo():
    assert pore_model.SHIPPED_MODEL.stat().st_size < 5e6
    assert load_model(pore_model.SHIPPED_MODEL).manifest.training["photos"] == 0
