from typing import Annotated, Literal

import typer

from woodlens.cli import _labels as labels
from woodlens.cli import _learning as shared
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption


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
    from woodlens.io.files import refuse_overwriting
    from woodlens.io.samples import Columns
    from woodlens.methods.scoring import compare

    refuse_overwriting([report], [data])
    options = shared.job_options(Columns(file_column, label_column, group_column, spectrum_column), no_cache=no_cache)
    options |= labels.camera_options(scale, width_mm, along)
    options |= labels.label_options(label_format, rename, unlabelled_are_clear=unlabelled_are_clear)
    options |= labels.given(folds=folds, minutes=minutes) | {"progress": labels.training_progress}
    results = compare(data, methods, task=task, settings=shared.parse_settings(settings), seed=seed, **options)
    shared.show_report(results, report, as_json=as_json)
