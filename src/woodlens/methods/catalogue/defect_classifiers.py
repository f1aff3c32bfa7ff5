"""The two published methods that classify a cut-out block or knot."""

from functools import partial

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from woodlens.core.errors import needs_extra
from woodlens.features.base import Feature
from woodlens.learners.fitted import Examples, Fitted
from woodlens.methods.lesson import Lesson
from woodlens.methods.recipe import Stage, fit_features, fit_stages
from woodlens.methods.table import Method
from woodlens.species.predictor import Predictor
from woodlens.species.steps import Graph


def percentile_mlp(
    lesson: Lesson,
    *,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 2000,
    restarts: PositiveInt = 5,
) -> Predictor:
    from woodlens.features.percentiles import Percentiles
    from woodlens.learners.secant_mlp import secant_mlp
    from woodlens.learners.stepwise import stepwise

    network = partial(secant_mlp, hidden=hidden, patience=patience, iterations=iterations, restarts=restarts)
    return _fit(lesson, Percentiles(), stepwise, network)


def cross_layer_cnn(
    lesson: Lesson, *, link: bool = True, dropout: bool = True, epochs: PositiveInt = 60, rate: PositiveFloat = 0.3
) -> Predictor:
    from woodlens.features.pixels import Pixels

    with needs_extra("train"):
        from woodlens.training.cross_layer import train_cross_layer

    def network(examples: Examples) -> Fitted:
        options = {"link": link, "dropout": dropout, "epochs": epochs, "rate": rate, "seed": examples.seed}
        return Fitted((Graph(train_cross_layer(examples.rows, examples.labels, **options)),))  # type: ignore[arg-type]

    return _fit(lesson, Pixels(), network)


def _fit(lesson: Lesson, feature: Feature, *stages: Stage) -> Predictor:
    features, examples = fit_features(lesson, [[feature]])
    fitted = fit_stages(examples, stages)
    return Predictor(features, fitted.steps, lesson.classes, fitted.explanation)


METHODS = (
    Method(
        "percentile-mlp",
        "classifier",
        "Khoury Junior et al.: colour percentiles, stepwise selection and a small network",
        percentile_mlp,
    ),
    Method(
        "cross-layer-cnn",
        "classifier",
        "Cui, Zhang and Han: a small CNN that classifies from both pooling layers",
        cross_layer_cnn,
    ),
)
