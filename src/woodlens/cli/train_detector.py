from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _labels as labels, _learning as shared
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption
from woodlens.cli._console import log


def command(
    data: labels.Data,
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="default, faster-rcnn or percentile-mlp.")] = "default",
    scale: ScaleOption = None,
    width_mm: WidthOption = None,
    along: AlongOption = None,
    minutes: Annotated[float, typer.Option(help="How long to train. Reading and scoring come on top.")] = 10,
    steps: Annotated[int | None, typer.Option(help="Train for this many steps, in place of --minutes.")] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from this model, not the shipped one.")
    ] = None,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Start from ImageNet's weights.")] = False,
    only_labelled: Annotated[
        bool, typer.Option("--only-labelled", help="Drop the starting model's kinds that have no labels here.")
    ] = False,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    credit: Annotated[str, typer.Option(help="Who made the data, to keep in the model file.")] = "",
    as_json: shared.AsJson = False,
    report: shared.Page = None,
    label_format: labels.Format = None,
    unlabelled_are_clear: labels.Unlabelled = False,
    rename: labels.Rename = None,
) -> None:
    """Teach the detector your own wood and defects, from labelled pictures. An interrupted run resumes."""
    from woodlens.io import refuse_overwriting
    from woodlens.methods import train_detector

    refuse_overwriting([out, report], [data, start])
    training = train_detector(
        data, out, method=method, start=start, from_scratch=from_scratch, keep_kinds=not only_labelled, credit=credit,
        minutes=minutes, steps=steps, seed=seed, settings=shared.parse_settings(settings),
        tell=log, progress=labels.training_progress,
        scale=scale, width_mm=width_mm, along=along,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear, rename=labels.parse_renames(rename),
    )  # fmt: skip
    for note in training.report.notes:
        log(note)
    log(f"Wrote {out}, which assesses {', '.join(training.manifest.settings['kinds_assessed']) or 'no kind yet'}")
    shared.show_report(training.report, report, as_json=as_json)
