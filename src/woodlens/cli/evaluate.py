from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _labels as labels, _learning as shared
from woodlens.cli._groups import with_option_groups
from woodlens.cli._scoring import DataOptions


@with_option_groups
def command(
    data: labels.AnyData,
    *,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `woodlens train`; or the shipped detector.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Score only a detector's finds from this score up.")] = None,
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    reading: DataOptions,
) -> None:
    """Score a trained model on labelled data."""
    from woodlens.io import refuse_overwriting
    from woodlens.methods import evaluate

    refuse_overwriting([report], [data, model])
    options = reading.as_keywords()
    shared.show_report(evaluate(data, model, **options, **labels.given(min_score=min_score)), report, as_json=as_json)
