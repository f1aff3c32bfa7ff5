from typing import Annotated, Literal

import typer

from woodlens.cli import _labels as labels, _learning as shared
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption
from woodlens.cli._console import log


def command(
    data: labels.AnyData,
    methods: Annotated[
        str, typer.Option(metavar="NAME,NAME,...", help="Of `woodlens methods`, or pairings such as lbp+glcm:pca:svm.")
    ],
    *,
    task: Annotated[
        Literal["classifier", "detector", "pores"] | None,
        typer.Option(help="Found from the names and the data if left out."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=0, help="For classifiers: 5 if left out; 0 leaves one group out.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="For detectors and pores: how long each trains.")] = None,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    scale: ScaleOption = None,
    width_mm: WidthOption = None,
    along: AlongOption = None,
    label_format: labels.Format = None,
    unlabelled_are_clear: labels.Unlabelled = False,
    rename: labels.Rename = None,
    no_cache: shared.NoCache = False,
    file_column: shared.FileColumn = None,
    label_column: shared.LabelColumn = None,
    group_column: shared.GroupColumn = None,
    spectrum_column: shared.SpectrumColumn = None,
) -> None:
    """Train and score several methods on the same folds, and test their differences."""
    from woodlens.io import Columns, refuse_overwriting
    from woodlens.methods import compare

    refuse_overwriting([report], [data])
    results = compare(
        data,
        methods,
        task=task,
        folds=folds,
        minutes=minutes,
        settings=shared.parse_settings(settings),
        seed=seed,
        columns=Columns(file_column, label_column, group_column, spectrum_column),
        cache=not no_cache,
        tell=log,
        progress=labels.training_progress,
        scale=scale,
        width_mm=width_mm,
        along=along,
        label_format=label_format,
        unlabelled_are_clear=unlabelled_are_clear,
        rename=labels.parse_renames(rename),
    )
    shared.show_report(results, report, as_json=as_json)
