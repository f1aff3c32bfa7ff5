from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _labels as labels, _learning as shared
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption
from woodlens.cli._console import log, progress


def command(
    data: labels.AnyData,
    *,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `woodlens train`; or the shipped detector.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Score only a detector's finds from this score up.")] = None,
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
    """Score a trained model on labelled data."""
    from woodlens.io import Columns, refuse_overwriting
    from woodlens.methods import evaluate

    refuse_overwriting([report], [data, model])
    results = evaluate(
        data,
        model,
        min_score=min_score,
        columns=Columns(file_column, label_column, group_column, spectrum_column),
        cache=not no_cache,
        tell=log,
        progress=progress,
        scale=scale,
        width_mm=width_mm,
        along=along,
        label_format=label_format,
        unlabelled_are_clear=unlabelled_are_clear,
        rename=labels.parse_renames(rename),
    )
    shared.show_report(results, report, as_json=as_json)
