import cv2
import numpy as np
import pytest

from tests import scenes
from woodlens.boards.camera import Camera
from woodlens.boards.training.crops import CropSampler, Framing
from woodlens.boards.training.examples import load_example
from woodlens.core.labels import LabelledPicture, Region
from woodlens.core.pictures import Scale
from woodlens.io.images import write_picture

SIZE = (1100, 1100)
CENTRE, RADII = (90, 250), (10, 45)


def blue_box(picture):
    x, y, width, height = cv2.boundingRect((picture[..., 2].astype(int) - picture[..., 0] > 60).astype(np.uint8))
    return x, y, x + width, y + height


def example_of(tmp_path, picture, camera):
    write_picture(tmp_path / "a.png", picture)
    regions = (Region.from_box("paint", *blue_box(picture)),)
    return load_example(LabelledPicture(tmp_path / "a.png", "a.png", picture.shape[1::-1], regions), camera)


@pytest.fixture
def board():
    return cv2.ellipse(scenes.wood(400, ()).copy(), CENTRE, RADII, 0, 0, 360, (40, 80, 220), -1)


@pytest.mark.parametrize("view", [0, 90, 20, -65, "phone"])
def test_a_box_stays_tight_on_its_defect_however_the_board_lies(view, board, tmp_path):
    to_ground = (
        scenes.photographed(board, SIZE, (20, 5, 10), 900) if view == "phone" else scenes.turned(board, SIZE, view)
    )
    picture = scenes.lay(board, scenes.background("belt", *SIZE), to_ground)
    example = example_of(tmp_path, picture, Camera(width_mm=scenes.WIDTH_MM))
    errors_mm = np.subtract(example.regions[0].box, blue_box(example.picture)) * np.tile(example.scale, 2)
    assert np.abs(errors_mm).max() < 2
    assert np.ptp(example.regions[0].outline, axis=0) * example.scale == pytest.approx((10, 45), abs=4)


@pytest.mark.parametrize("degrees", [0, 30, 90, 150])
def test_labels_follow_a_turned_crop(degrees, board, tmp_path, monkeypatch):
    monkeypatch.setattr("woodlens.boards.training.crops.CameraEffects.apply", lambda _, rng, picture: picture)
    monkeypatch.setattr("woodlens.boards.training.crops.CameraEffects.paint_background", lambda *_: None)
    monkeypatch.setattr("woodlens.boards.training.crops.CameraEffects.__init__", lambda *_: None)
    example = example_of(tmp_path, cv2.transpose(board), Camera(Scale(0.5, 0.5)))
    sampler = CropSampler([example], 0, Framing(Scale(0.5, 0.5), lambda _: np.radians(degrees)))
    crops = [sampler.crop(np.random.default_rng(seed), 320, 320) for seed in range(12)]
    errors = [np.abs(np.subtract(regions[0].box, blue_box(crop))).max() for crop, regions in crops if regions]
    assert len(errors) >= 6
    assert np.median(errors) < 3
