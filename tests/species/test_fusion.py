import numpy as np
import pytest

from woodlens.ml.steps import softmax
from woodlens.species.fusion import Modality, Vote, WeightedSum
from woodlens.species.predictor import ModalityOutput
from woodlens.species.training.fusion import fit_confusion

EVERY_ROUTE = np.ones((2, 3), bool)


def says(label, distance=1.0):
    probabilities = np.roll([0.7, 0.2, 0.1], label)
    return ModalityOutput(np.log(probabilities), 0.0, np.full(3, distance), np.empty(0))


@pytest.mark.parametrize(
    ("outputs", "weights", "winner"),
    [
        ([says(0, 0.1), says(1, 9), says(1, 9)], [1, 1, 1], 1),
        ([says(0, 3), says(1, 2), says(2, 1)], [1, 1, 1], 2),
        ([says(0, 3), says(1, 2), says(2, 1)], [1, 1, 4], 1),
        ([None, says(0, 2), says(2, 1)], [1, 1, 1], 2),
        ([None, None, says(1)], [1, 1, 1], 1),
    ],
    ids=["majority", "nearest", "nearest by weight", "two disagree", "alone"],
)
def test_vote(outputs, weights, winner):
    assert Vote(np.array(weights), EVERY_ROUTE)(outputs).argmax() == winner


def test_a_photo_without_pores_gets_votes_only_for_woods_without():
    routes = np.array([[False, False, True], [True, True, False]])
    assert [Vote(np.ones(2), routes)([says(0), says(0)], porous).argmax() for porous in (False, True)] == [2, 0]


def test_a_modality_alone_keeps_its_own_probabilities():
    rule = WeightedSum(np.array([[True, True]]), np.array([[0.3, 0.6]]))
    assert np.exp(rule([None, says(0)])) == pytest.approx([0.7, 0.2, 0.1])
    assert rule([says(1), says(0)]) == pytest.approx(0.3 * says(1).scores + 0.6 * says(0).scores)


def test_a_class_that_a_modality_never_saw_keeps_an_even_share():
    logs = Modality("a", None, None, None, None).log_probabilities(np.array([np.log(3), -np.inf, 0]))
    assert np.exp(logs) == pytest.approx([0.5, 1 / 3, 1 / 6], abs=1e-5)


def test_calibration_learns_that_two_classes_look_alike():
    labels, rng = np.arange(90) % 3, np.random.default_rng(0)
    said = np.where(labels == 2, 2, rng.integers(2, size=90))
    temperature, confusion = fit_confusion(np.eye(3)[said] + rng.normal(0, 0.1, (90, 3)), labels, np.arange(90))
    expected = np.array([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])
    assert softmax(np.eye(3) / temperature) @ confusion == pytest.approx(expected, abs=0.1)
