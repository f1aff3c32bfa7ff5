import numpy as np
import pytest

from woodlens.boards.detector.grid import NEUTRAL
from woodlens.boards.training.canvas import Canvas
from woodlens.boards.training.drawn_marks import DRAWINGS, draw_defect, draw_harmless, not_drawn
from woodlens.boards.training.metrics import ScoredPicture
from woodlens.boards.training.surfaces import SurfacePhotos, draw_grain
from woodlens.boards.training.validation import fit_calibration
from woodlens.core.board import Defect
from woodlens.core.labels import Region


def plain_canvas(seed):
    wood = np.zeros((160, 320), np.uint8)
    wood[:, 20:300] = 1
    return Canvas(np.random.default_rng(seed), np.full((160, 320, 3), NEUTRAL, np.uint8), wood, (), SurfacePhotos())


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_changes_the_wood_where_its_label_says(name):
    inside = changed = 0
    for canvas in map(plain_canvas, range(12)):
        draw_defect(canvas, without=DRAWINGS.keys() - {name})
        strong = np.abs(canvas.picture().astype(int) - NEUTRAL).max(axis=2) > 25
        assert not strong[canvas.wood == 0].any()
        labelled = np.zeros_like(strong)
        for region in canvas.regions:
            x0, y0, x1, y1 = map(round, region.box)
            labelled[max(y0 - 4, 0) : y1 + 4, max(x0 - 8, 0) : x1 + 8] = True
        inside, changed = inside + (strong & labelled).sum(), changed + strong.sum()
    assert inside > 0.9 * changed > 0


def test_harmless_marks_get_no_label():
    for canvas in map(plain_canvas, range(20)):
        draw_harmless(canvas)
        assert canvas.regions == []


def test_what_the_user_teaches_as_an_object_is_not_drawn():
    counts = {"paint": 30, "stamp": 3, "crack": 500}
    assert not_drawn(counts, ["paint", "stamp", "crack", "wane"]) == {"paint", "wane"}


def test_drawn_grain_is_levelled():
    medians = [np.median(draw_grain(np.random.default_rng(seed))) for seed in range(5)]
    assert medians == pytest.approx([NEUTRAL] * 5, abs=8)


def test_calibration_finds_how_often_a_score_is_right():
    rng, box = np.random.default_rng(0), (0, 0, 9, 9)
    scores = rng.uniform(0.25, 0.95, 3000)
    are_real = rng.random(3000) < 1 / (1 + np.exp(1 - 2 * np.log(scores / (1 - scores))))
    pictures = [
        ScoredPicture([Region.from_box("resin", *box)] * int(real), [Defect("resin", None, None, score, box_px=box)])
        for score, real in zip(scores.tolist(), are_real, strict=True)
    ]
    calibration = fit_calibration(pictures, {"knot": (3.0, 0.5)})
    assert calibration["other"] == pytest.approx([2, -1], abs=0.2)
    assert calibration["knot"] == pytest.approx([3, 0.5])
