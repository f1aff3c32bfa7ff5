import numpy as np

from tests.scenes import background, lay, turned, wood
from woodlens.boards.locate.lines import CANDIDATES
from woodlens.boards.locate.network import _network
from woodlens.boards.training.locator.lines import Example, _examples_in, fit_line_ranker
from woodlens.boards.training.locator.scenes import Scene
from woodlens.ml import OnnxNetwork


def test_only_lines_on_the_true_outline_are_labelled_right():
    picture = lay(wood(), background("green mat", 600, 1600), turned(wood(), (600, 1600), 0))
    outline = np.array([(160.0, 100), (440, 100), (440, 1500), (160, 1500)])
    examples = list(_examples_in(Scene(picture, [outline]), _network()))
    assert len(examples) == 4
    assert all(1 <= example.is_right[:-1].sum() <= 4 and example.is_straight.any() for example in examples)

    outline[1:3, 0] += 90
    assert sum(example.is_right[-1] for example in _examples_in(Scene(picture, [outline]), _network())) == 1


def test_the_ranker_learns_which_line_is_right():
    features = np.random.default_rng(0).normal(size=(500, CANDIDATES, 4)).astype(np.float32)
    right = features[..., 0].argmax(axis=1)
    labels = np.eye(CANDIDATES + 1, dtype=bool)[right]
    examples = [Example(own, is_right, is_right[:-1]) for own, is_right in zip(features, labels, strict=True)]
    scores = OnnxNetwork(fit_line_ranker(examples[100:], seed=0))(features[:100])[..., 0]
    assert (scores.argmax(axis=1) == right[:100]).mean() > 0.7
