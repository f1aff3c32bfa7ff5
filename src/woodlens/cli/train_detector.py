from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption
from woodlens.cli._console import print_table, progress, tell


def command(
    data: Annotated[Path, typer.Argument(help="A folder with images/ and masks/, or with train/ and val/ of those.")],
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="See `woodlens methods`.")] = "default",
    scale: ScaleOption = None,
    width_mm: WidthOption = None,
    along: AlongOption = None,
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 30,
    seed: int = 0,
    credit: Annotated[str, typer.Option(help="Who made the data, to keep in the model file.")] = "",
) -> None:
    """Train a defect detector on labelled pictures of boards."""
    from woodlens.methods.detector import train_detector

    with progress("Training", log=True) as advance:
        manifest = train_detector(
            data, out, method=method, scale=scale, width_mm=width_mm, along=along.value if along else None,
            minutes=minutes, seed=seed, credit=credit, report=tell, on_progress=advance,
        )  # fmt: skip
    scores = manifest.scores
    print_table(("kind", "AP50"), [(kind, f"{value:.3f}") for kind, value in scores["ap50"].items()])
    print(f"map50 {scores['map50']:.3f} on {scores['pictures']} held-out pictures")
    print(f"wrote {out}, with a score threshold of {manifest.settings['min_score']}")
