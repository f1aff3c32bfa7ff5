from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _learning as shared


def command(
    data: shared.Data,
    model: Annotated[Path, typer.Option(metavar="FILE", help="A model from `woodlens train`.")],
    *,
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    no_cache: shared.NoCache = False,
    file_column: shared.FileColumn = None,
    label_column: shared.LabelColumn = None,
    group_column: shared.GroupColumn = None,
) -> None:
    """Score a trained model on labelled data."""
    from woodlens.io.files import refuse_overwriting
    from woodlens.io.samples import Columns
    from woodlens.methods.scoring import evaluate

    refuse_overwriting([report], [data, model])
    options = shared.job_options(Columns(file_column, label_column, group_column), no_cache=no_cache)
    shared.show_report(evaluate(data, model, **options), report, as_json=as_json)
