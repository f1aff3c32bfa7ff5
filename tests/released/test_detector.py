"""A detector of format version 1, taught drawn boards. Every release must run it, and teach such models further.

The script that made it is in commit 452ac35, as tests/released/make_detector.py.
"""

import json
from pathlib import Path

import pytest

import woodlens
from woodlens.boards.detector.grid import Channels
from woodlens.boards.training.networks import DefectNet, RefinerNet
from woodlens.io.model_file import load_model

FOLDER = Path(__file__).parent
FILE, ANSWERS = FOLDER / "detector.woodlens", FOLDER / "detector-answers.json"


def defects_of(file):
    defects = woodlens.inspect(FOLDER / "board.jpg", scale=0.5, model=file).defects
    found = [(each.kind, [*each.across_mm, *each.along_mm, 20 * each.score]) for each in defects]
    return sorted(found)


def weight_shapes():
    networks = DefectNet(Channels(("dead_knot", "paint")), pretrained=False), RefinerNet(2, pretrained=False)
    return [{name: list(values.shape) for name, values in each.state_dict().items()} for each in networks]


def test_a_released_detector_gives_its_stored_answers():
    stored = json.loads(ANSWERS.read_text("utf-8"))["defects"]
    assert load_model(FILE).manifest.format_version == 1
    assert [kind for kind, _ in stored] == ["dead_knot", "paint", "paint", "paint"]
    assert defects_of(FILE) == [(kind, pytest.approx(figures, abs=1)) for kind, figures in stored]


def test_the_weights_of_a_released_detector_fit_the_networks():
    """A real one is too large to keep, so its weights' names and shapes stand in for it."""
    assert weight_shapes() == json.loads(ANSWERS.read_text("utf-8"))["weights"]
