"""The two published methods that classify a cut-out block or knot."""

from functools import partial

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from woodlens.core import needs_extra
from woodlens.ml import Examples, Fitted, Graph, Stage, fit_stages
from woodlens.species.features.base import Feature
from woodlens.species.predictor import Predictor
from woodlens.species.training.recipe import fit_features
from woodlens.species.training.training_set import TrainingSet


def percentile_mlp(
    training_set: TrainingSet,
    *,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 2000,
    restarts: PositiveInt = 5,
) -> Predictor:
    from woodlens.ml import secant_mlp, stepwise
    from woodlens.species.features.percentiles import Percentiles

    network = partial(secant_mlp, hidden=hidden, patience=patience, iterations=iterations, restarts=restarts)
    return _fit(training_set, Percentiles(), stepwise, network)


def cross_layer_cnn(
    training_set: TrainingSet,
    *,
    link: bool = True,
    dropout: bool = True,
    epochs: PositiveInt = 60,
    rate: PositiveFloat = 0.3,
) -> Predictor:
    from woodlens.species.features.pixels import Pixels

    with needs_extra("train"):
        from woodlens.species.training.cross_layer import train_cross_layer

    def network(examples: Examples) -> Fitted:
        options = {"link": link, "dropout": dropout, "epochs": epochs, "rate": rate, "seed": examples.seed}
        return Fitted((Graph(train_cross_layer(examples.rows, examples.labels, **options)),))  # type: ignore[arg-type]

    return _fit(training_set, Pixels(), network)


def _fit(training_set: TrainingSet, feature: Feature, *stages: Stage) -> Predictor:
    features, examples = fit_features(training_set, [[feature]])
    fitted = fit_stages(examples, stages)
    return Predictor(features, fitted.steps, training_set.classes, fitted.explanation)
