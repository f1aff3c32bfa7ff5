from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _learning as shared
from woodlens.cli._console import log, progress
from woodlens.core import InputError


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
    """Teach a model to find pores, from your own masks."""
    from woodlens.core import parse_scale
    from woodlens.io import IMAGE_SUFFIXES, files_under, refuse_overwriting, save_model
    from woodlens.methods import train_pores

    refuse_overwriting([out], files_under(data, IMAGE_SUFFIXES) if data else [])
    # An output that cannot be written should fail now, not after the training.
    out.parent.mkdir(parents=True, exist_ok=True)
    scale_mm = parse_scale(scale) if scale else None
    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(error)
        log(f"{error} (skipped)")

    with progress("Training", print_tenths=True) as advance:
        model = train_pores(
            data,
            method=method,
            settings=shared.parse_settings(settings),
            minutes=minutes,
            seed=seed,
            drawn=drawn,
            on_progress=advance,
            on_skipped=skip,
        )
    if scale_mm:
        model.manifest.training["scale_mm"] = scale_mm
    save_model(out, model)
    print(f"Wrote {out}, taught on {model.manifest.training['photos']} photos and {drawn} drawn pictures.")
    if scores := model.manifest.scores:
        print("On {photos} photos kept back: F1 {f1:.2f} for whole pores, overlap (IoU) {iou:.2f}.".format(**scores))
        if scores["f1"] < 0.5:
            log("That is poor: train for longer, or with the default method, which starts from the shipped weights.")
    elif data:
        log("It has no score: that needs masks of at least 3 specimens with pores.")
    raise typer.Exit(1 if skipped else 0)
