import cv2
import numpy as np
import pytest
import torch

from tests.labelled_boards import PIXEL_MM, count_steps, marked_board, minutes_for, write_boards
from woodlens.boards.detector.faster_rcnn import WINDOW
from woodlens.boards.detector.model import detector_of
from woodlens.boards.training.backbones import TIMM_NAMES, Backbone
from woodlens.boards.training.faster_rcnn import RegionNet
from woodlens.core.errors import UsageError
from woodlens.io.model_file import Manifest, ModelFile, load_model
from woodlens.methods import train_detector
from woodlens.ml.runtime import OnnxNetwork
from woodlens.ml.training.export import load_weights

OTHERS = [*list(TIMM_NAMES)[1:], "zf-net", "efficientnet_b0", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224"]


def train(folder, out, kinds=("paint", "dead_knot"), start=None, **settings):
    data = write_boards(folder / out / "data", range(4), kinds)
    options = {"scale": PIXEL_MM, "minutes": minutes_for(1), "settings": {"pretrained": False, **settings}}
    train_detector(data, folder / out / "model", method="faster-rcnn", start=start, **options)
    return load_model(folder / out / "model")


@pytest.mark.parametrize("backbone", ["mobilenet", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def test_each_backbone_takes_a_step_and_exports(backbone, tmp_path, monkeypatch):
    count_steps(monkeypatch)
    model = train(tmp_path, "first", backbone=backbone, optimiser="sgd")
    assert model.manifest.training["steps"] == 1
    network = RegionNet(backbone, 2, pretrained=False).eval()
    load_weights(network, model.arrays)
    window = np.zeros((1, WINDOW, WINDOW, 3), np.float32)
    window[0, :304, :264] = marked_board(9)[0]
    with torch.no_grad():
        expected = network(torch.from_numpy(window)).numpy()
    exported = OnnxNetwork(model.graphs["network"])(window)
    # Untrained, near ties decide which boxes survive, and the saved weights are rounded.
    assert np.abs(expected[:, None, :4] - exported[:, :4]).max(axis=2).min() < 1
    assert exported[:, 4].max() == pytest.approx(expected[:, 4].max(), abs=0.05)


@pytest.mark.slow
def test_it_can_be_taught_further(tmp_path, monkeypatch):
    count_steps(monkeypatch)
    first = train(tmp_path, "first", ("dead_knot",))
    second = train(tmp_path, "second", ("paint",), tmp_path / "first/model")
    assert second.manifest.classes == ["dead_knot", "paint"]
    name = "roi_heads.box_predictor.cls_score.weight"
    assert second.arrays[name][:2] == pytest.approx(first.arrays[name], abs=1e-3)


def test_an_unknown_backbone_lists_the_choices():
    with pytest.raises(UsageError, match="zf-net"):
        Backbone("resnet-v9", pretrained=False)


def test_windows_report_each_defect_of_a_wide_long_board_once():
    def dark_spots(window):
        dark = ((window[0, ..., 0] < 60) & (window[0, ..., 0] > 0)).astype(np.uint8)
        stats = cv2.connectedComponentsWithStats(dark)[2][1:]
        return np.array([(x, y, x + w, y + h, 0.9, 0) for x, y, w, h, _ in stats]).reshape(-1, 6)

    board, corners = (
        np.full((1500, 900, 3), 150, np.uint8),
        [(x, y) for x in (5, 300, 430, 850) for y in range(5, 1480, 105)],
    )
    for x, y in corners:
        board[y : y + 20, x : x + 40] = 20
    settings = {"architecture": "faster-rcnn-1", "kinds_assessed": [], "min_score": 0.5}
    model = ModelFile(Manifest(task="detector", method="faster-rcnn", classes=["dead_knot"], settings=settings))
    found = np.array([each.box[:2] for each in detector_of(model, network=dark_spots).detect(board, min_score=0.5)])
    assert len(found) == len(corners)
    assert np.abs(found[:, None] - corners).max(axis=2).min(axis=0).max() < 2
