from typing import Annotated, Literal

import typer

from woodlens.cli import _learning as shared


def command(
    data: shared.Data,
    methods: Annotated[
        str, typer.Option(metavar="NAME,NAME,...", help="Of `woodlens methods`, or pairings such as lbp+glcm:pca:svm.")
    ],
    *,
    task: Annotated[
        Literal["classifier", "detector", "pores"] | None, typer.Option(help="Where the names don't tell.")
    ] = None,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    no_cache: shared.NoCache = False,
    file_column: shared.FileColumn = None,
    label_column: shared.LabelColumn = None,
    group_column: shared.GroupColumn = None,
) -> None:
    """Train and score several methods on the same folds, and test their differences."""
    from woodlens.io.files import refuse_overwriting
    from woodlens.io.samples import Columns
    from woodlens.methods.scoring import compare

    refuse_overwriting([report], [data])
    options = shared.job_options(Columns(file_column, label_column, group_column), no_cache=no_cache)
    results = compare(data, methods, task=task, settings=shared.parse_settings(settings), seed=seed, **options)
    shared.show_report(results, report, as_json=as_json)
