import cv2
import numpy as np
import pytest

import woodlens
from tests.scenes import PIXEL_MM, belt_picture, wood
from woodlens.boards.surface import to_lab


def test_lab_agrees_with_opencv():
    colours = np.random.default_rng(0).integers(0, 256, (500, 3), np.uint8)
    expected = cv2.cvtColor(colours[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
    assert to_lab(colours) == pytest.approx(expected, abs=0.6)


def test_colour_is_that_of_the_clear_wood():
    colour = woodlens.inspect(belt_picture(), scale=PIXEL_MM).colour
    expected = to_lab(wood(flaws=()).reshape(-1, 3)).mean(axis=0)
    assert (colour.lightness, colour.a, colour.b) == pytest.approx(expected, abs=1.5)


def test_a_two_toned_board_has_more_spread():
    stained = wood(flaws=()).copy()
    stained[:350] = stained[:350] * 0.75
    even, uneven = (woodlens.inspect(picture, scale=PIXEL_MM).colour.spread for picture in (wood(flaws=()), stained))
    assert uneven > even + 4


def grained(shift_px):
    rows, columns = np.indices((600, 280))
    mottle = cv2.resize(np.random.default_rng(0).normal(0, 0.02, (150, 70)), (280, 600))
    # The rings are unevenly spaced. Even stripes are corrugated cardboard.
    rings = np.random.default_rng(1).normal(0, 0.12, 200)
    shade = 1 + np.interp(columns + shift_px(rows), np.linspace(-200, 600, 200), rings) + mottle
    return (shade[..., None] * (210, 180, 130)).astype(np.uint8)


@pytest.mark.parametrize("percent", [0, 5, -12, 25])
def test_slope_of_grain(percent):
    grain = woodlens.inspect(grained(lambda rows: rows * percent / 100), scale=PIXEL_MM).grain
    assert grain.slope_percent == pytest.approx(abs(percent), abs=1.5)
    assert grain.straightness > 0.95


def test_wavy_grain_is_not_straight():
    assert woodlens.inspect(grained(lambda rows: 12 * np.sin(rows / 40)), scale=PIXEL_MM).grain.straightness < 0.5
