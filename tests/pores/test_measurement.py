import cv2
import numpy as np
import pytest

from tests.pores.discs import discs
from woodlens.core import InputError, PoreMeasurement
from woodlens.io import load_model
from woodlens.pores import draw_pores, model as pore_model
from woodlens.pores.measurement import describe_pores, measure_pores
from woodlens.pores.model import normalised, zoomed
from woodlens.pores.segment import pore_areas
from woodlens.pores.training.drawing import draw_end_grain
from woodlens.pores.training.workflow import Hits, centres_of, count_hits

# The shipped model was trained on species numbered below this.
UNSEEN = 100_000


@pytest.fixture(scope="module")
def wood():
    return draw_end_grain(UNSEEN + 2, side=320, porous=True)


def test_finds_drawn_pores_at_their_size():
    hits, ratios = Hits(), []
    for species in range(UNSEEN, UNSEEN + 12):
        picture, pores = draw_end_grain(species, porous=True)
        measurement = measure_pores(picture, force=True)
        pores = np.unique(pores, return_inverse=True)[1]
        hits += count_hits(measurement.mask, centres := centres_of(pores))
        columns, rows = (centres * measurement.mask.shape[::-1]).astype(int).T
        for area, found in zip(pore_areas(pores), measurement.mask[rows, columns], strict=True):
            ratios += [measurement.pores[found - 1].diameter_px / np.sqrt(4 / np.pi * area)] if found else []
    # Some drawn pores are too faint for any eye.
    assert (hits.precision > 0.9, hits.recall > 0.6) == (True, True)
    assert np.median(ratios) == pytest.approx(1, abs=0.05)


def test_drawn_softwood_is_not_porous():
    pictures = [draw_end_grain(UNSEEN + n, side=256, porous=False)[0] for n in range(8)]
    measurements = [measure_pores(picture, scale=0.01, force=True) for picture in pictures]
    assert {(each.porous, each.count, each.per_mm2, each.mean_diameter_um) for each in measurements} == {
        (False, 0, 0, None)
    }


@pytest.mark.parametrize(("zoom_x", "zoom_y"), [(1, 1), (3, 3), (7, 7), (1, 2)])
def test_the_same_millimetres_at_any_magnification(wood, zoom_x, zoom_y):
    picture, pores = wood
    measurement = measure_pores(cv2.resize(picture, None, fx=zoom_x, fy=zoom_y), scale=(0.01 / zoom_x, 0.01 / zoom_y))
    areas = pore_areas(pores)
    assert measurement.count == pytest.approx(np.count_nonzero(areas), rel=0.12)
    assert measurement.mean_diameter_um == pytest.approx(10 * np.median(np.sqrt(4 / np.pi * areas)), rel=0.12)
    assert measurement.to_dict()["wood_area_mm2"] == pytest.approx(3.2**2, abs=0.01)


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
    model, inputs = pore_model.load_pore_model(), normalised(zoomed(wood[0], 1.1))
    whole = model.logits(inputs) > 0
    monkeypatch.setattr(pore_model, "_TILE_SIZE", 256)
    assert ((model.logits(inputs) > 0) == whole).mean() > 0.997


def test_the_shipped_model_is_small_and_saw_no_photo():
    assert pore_model.SHIPPED_MODEL.stat().st_size < 5e6
    assert load_model(pore_model.SHIPPED_MODEL).manifest.training["photos"] == 0


def test_measures_in_the_photos_own_pixels_and_millimetres():
    mask = discs((40, 50, 10), (63, 50, 10), (0, 20, 10))
    cv2.ellipse(mask, (140, 50), (8, 16), 30, 0, 360, 4, -1)
    pores = describe_pores(mask, np.where(mask == 4, 20, 90), np.ones(mask.shape, bool), (400, 200))
    assert [(pore.group_size, pore.at_edge) for pore in pores] == [(2, False), (2, False), (1, True), (1, False)]
    assert (pores[0].x_px, pores[0].y_px, pores[0].diameter_px) == pytest.approx((81, 101, 40), abs=0.3)
    assert (pores[3].width_px, pores[3].length_px) == pytest.approx((34, 66), abs=1.5)
    record = PoreMeasurement("a", pores, 400 * 200, 90, 0.005, mask).to_dict()
    assert (record["per_mm2"], record["solitary_share"], record["multiples"]) == (1.75, 0.5, 1)
    assert record["mean_diameter_um"] == pytest.approx(5 * (40.2 + 40.2 + 47.2) / 3, abs=2)
    assert record["open_per_mm2"] == pytest.approx(1.75 / 4, abs=0.01)
    assert record["area_share"] == pytest.approx((mask > 0).mean(), abs=1e-4)


def test_an_overlay_outlines_the_pores_on_a_copy():
    y, x = np.mgrid[:250, :250] % 50 - 25
    photo = np.random.default_rng(0).integers(140, 180, (250, 250, 3), np.uint8)
    photo[np.hypot(x, y) < 10] //= 5
    overlay = draw_pores(photo, measure_pores(photo))
    assert overlay.shape == photo.shape
    assert not np.array_equal(overlay, photo)
