from typing import Annotated, Literal

import typer

from woodlens.cli import _labels as labels, _learning as shared
from woodlens.cli._groups import with_option_groups
from woodlens.cli._scoring import DataOptions


@with_option_groups
def command(
    data: labels.AnyData,
    methods: Annotated[
        str, typer.Option(metavar="NAME,NAME,...", help="Of `woodlens methods`, or pairings such as lbp+glcm:pca:svm.")
    ],
    *,
    task: Annotated[
        Literal["classifier", "detector", "pores"] | None, typer.Option(help="Where the names and the data don't tell.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=0, help="For classifiers: 5 if left out; 0 leaves one group out.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="For detectors and pores: how long each trains.")] = None,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    reading: DataOptions,
) -> None:
    """Train and score several methods on the same folds, and test their differences."""
    from woodlens.io import refuse_overwriting
    from woodlens.methods import compare

    refuse_overwriting([report], [data])
    options = reading.as_keywords()
    options |= labels.given(folds=folds, minutes=minutes) | {"progress": labels.training_progress}
    results = compare(data, methods, task=task, settings=shared.parse_settings(settings), seed=seed, **options)
    shared.show_report(results, report, as_json=as_json)
