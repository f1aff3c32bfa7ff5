from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _learning as shared
from woodlens.cli._console import log, progress


def command(
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    data: Annotated[Path | None, typer.Argument(help="A folder with images/, and masks/ of the same names.")] = None,
    method: Annotated[str, typer.Option(help="default, segnet or segnet-narrow.")] = "default",
    settings: shared.Settings = None,
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 5,
    drawn: Annotated[int, typer.Option(min=0, help="Also learn from this many pictures that woodlens draws.")] = 0,
    scale: Annotated[
        str | None, typer.Option(metavar="MM", help="Millimetres a pixel of the photos. Only noted in the model.")
    ] = None,
    seed: shared.Seed = 0,
) -> None:
    """Train a model to find pores, from your own masks."""
    from woodlens.methods import train_pores

    training = train_pores(
        data, out, method=method, minutes=minutes, drawn=drawn, scale=scale,
        settings=shared.parse_settings(settings), seed=seed, tell=log, progress=partial(progress, print_tenths=True),
    )  # fmt: skip
    print(f"Wrote {out}, taught on {training.manifest.training['photos']} photos and {drawn} drawn pictures.")
    if scores := training.manifest.scores:
        print("On {photos} photos kept back: F1 {f1:.2f} for whole pores, overlap (IoU) {iou:.2f}.".format(**scores))
        if scores["f1"] < 0.5:
            log("That is poor: train for longer, or with the default method, which starts from the shipped weights.")
    elif data:
        log("It has no score: that needs masks of at least 3 specimens with pores.")
    raise typer.Exit(1 if training.report.failures else 0)
