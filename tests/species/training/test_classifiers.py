from dataclasses import dataclass, replace

import numpy as np
import pytest

import woodlens
from tests.drawn_bark import KINDS, bark
from woodlens.core.errors import UsageError
from woodlens.core.species import Sample
from woodlens.ml import fit_stages
from woodlens.ml.method import Method
from woodlens.species.features.base import Feature
from woodlens.species.predictor import Predictor
from woodlens.species.training.cross_validation import UNKNOWN_SHARE, cross_validate, least_familiarity
from woodlens.species.training.data_set import ClassifierOptions, read_data_set
from woodlens.species.training.learners import LEARNERS, ridge
from woodlens.species.training.recipe import fit_features
from woodlens.species.training.reductions import REDUCTIONS

SAMPLES = [
    Sample(bark(kind, seed), kind, f"{kind} {seed // 3}", f"{kind}/{seed}") for kind in KINDS for seed in range(9)
]
NEW = [bark(kind, 100) for kind in KINDS]
PAIRINGS = [
    *(f"first-order+glcm:{learner}" for learner in LEARNERS),
    *(f"first-order+glcm:{reduction}:knn" for reduction in REDUCTIONS),
]


@pytest.mark.parametrize("method", ["bark-tree", "bark-fuzzy", "lbp", *PAIRINGS])
def test_a_method_learns_and_answers_alike_after_saving(method, tmp_path):
    model = woodlens.train_classifier(SAMPLES, tmp_path / "model", method=method).model
    answers = woodlens.identify(NEW, model)
    assert model.scores["accuracy"] > 0.75
    assert [answer.candidates[0].label for answer in answers] == list(KINDS)
    assert woodlens.identify(NEW, tmp_path / "model") == answers


@pytest.mark.parametrize("method", ["bark-fuzzy", *PAIRINGS])
def test_the_least_data_trains_without_a_crash(method):
    least = [replace(SAMPLES[at], group=None) for at in (0, 1, 9, 10)]
    answer = woodlens.identify(NEW[0], woodlens.train_classifier(least, method=method).model)[0]
    assert sum(candidate.probability for candidate in answer.candidates) == pytest.approx(1)


def test_a_photos_windows_and_a_trees_photos_cannot_leak():
    # Each tree has its own brightness and nothing tells the labels, so only a leak could beat chance.
    generator = np.random.default_rng(0)
    noise = generator.integers(0, 9, (32, 32))
    samples = [
        Sample(np.tile(level + generator.permutation(noise), 2).astype(np.uint8), "ab"[tree % 2], str(tree))
        for tree, level in enumerate(range(0, 240, 12))
        for _ in range(4)
    ]
    options = {"method": "first-order:forest", "settings": {"window_px": 32, "step_px": 16, "trees": 10}}
    honest = woodlens.train_classifier(samples, **options).model.scores["accuracy"]
    leaky = woodlens.train_classifier([replace(each, group=None) for each in samples], **options).model.scores[
        "accuracy"
    ]
    assert honest < 0.55 < 0.8 < leaky


def test_a_stateful_feature_is_fitted_to_the_training_part_only():
    fitted_to = []

    @dataclass(frozen=True, kw_only=True, eq=False)
    class Centred(Feature):
        kind = "centred"
        centre: np.ndarray | None = None

        def extract(self, picture):
            return picture.mean(axis=(0, 1))[None]

        def fit(self, extracted, seed):
            fitted_to.append(len(extracted))
            return replace(self, centre=np.mean(extracted, axis=0))

        def encode(self, extracted):
            return extracted - self.centre

    def fit(training_set):
        features, examples = fit_features(training_set, [[Centred()]])
        return Predictor(features, fit_stages(examples, [ridge]).steps, training_set.classes)

    options = ClassifierOptions(cache=False)
    data = read_data_set(SAMPLES, options)
    outcomes = cross_validate(Method("centred", "classifier", "", fit), data, options).outcomes
    assert (fitted_to, outcomes.matrix.accuracy) == ([18, 18, 18], 1)


@pytest.mark.parametrize("count", [4, 30, 300])
def test_unknown_is_said_for_about_the_promised_share_of_known_photos(count):
    draws = np.random.default_rng(0).normal(0.5, 0.1, (2000, count + 1))
    share = np.mean([draw[0] < least_familiarity(draw[1:]) for draw in draws])
    assert UNKNOWN_SHARE / 4 < share < UNKNOWN_SHARE + 0.02


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "bark"}, "choose from default, .*bark-tree"),
        ({"method": "colour:svm"}, "no feature named .*glcm"),
        ({"method": "glcm:ica:svm"}, "no reduction named"),
        ({"method": "glcm:pca:pca:svm"}, "too many parts"),
        ({"method": "bark-tree", "settings": {"terms": 3}}, "not a setting .*max_depth"),
        ({"method": "bark-fuzzy", "settings": {"terms": "1"}}, 'terms is "1"'),
    ],
)
def test_a_wrong_method_or_setting_is_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        woodlens.train_classifier(SAMPLES, **options)


def test_evaluate_goes_by_name_and_sets_seen_photos_and_untaught_classes_apart():
    model = woodlens.train_classifier(SAMPLES[:18], method="glcm:linear").model
    new = [Sample(bark(kind, seed), kind.upper()) for kind in KINDS for seed in range(50, 55)]
    (record,) = woodlens.evaluate([*new, SAMPLES[0]], model, seed=1).records()
    assert (record["photos"], record["strangers"], record["seen_in_training"], record["accuracy"]) == (10, 5, 1, 1)
    assert (record["familiarity_auc"], record["unknown_of_strangers"]) == (1, 1)
    assert "these very photos" in woodlens.evaluate(SAMPLES[:18], model).records()[0]["notes"][0]
    with pytest.raises(UsageError, match="none of its classes"):
        woodlens.evaluate(SAMPLES[18:], model)


def test_without_a_mistake_the_interval_rests_on_the_trees_not_on_their_photos():
    scores = woodlens.train_classifier(SAMPLES, method="glcm:linear").model.scores
    assert (scores["accuracy"], scores["accuracy_95"]) == (1, [pytest.approx(0.025 ** (1 / 9)), 1])
