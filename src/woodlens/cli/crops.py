from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _labels as labels
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption
from woodlens.cli._console import log, print_table, progress
from woodlens.cli._learning import Seed


def command(
    data: labels.Data,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, which gets KIND/BOARD/*.png.")],
    block: Annotated[
        int | None, typer.Option(min=8, max=512, metavar="PX", help="Cut blocks of this side, not whole defects.")
    ] = None,
    kinds: Annotated[str, typer.Option(metavar="NAME,NAME,...", help="Only these kinds of defect.")] = "",
    clear_share: Annotated[float, typer.Option(help="The most that clear wood may be of all the crops.")] = 0.4,
    scale: ScaleOption = None,
    width_mm: WidthOption = None,
    along: AlongOption = None,
    seed: Seed = 0,
    label_format: labels.Format = None,
    unlabelled_are_clear: labels.Unlabelled = False,
    rename: labels.Rename = None,
) -> None:
    """Cut labelled defects and clear wood out of boards into class folders, to train a classifier on."""
    from woodlens.boards.training import write_crops

    crops = write_crops(
        data, out, block_px=block, kinds=[kind for kind in kinds.split(",") if kind.strip()], clear_share=clear_share,
        seed=seed, tell=log, progress=progress,
        scale=scale, width_mm=width_mm, along=along,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear, rename=labels.parse_renames(rename),
    )  # fmt: skip
    print_table(("class", "crops"), crops.counts.most_common())
    log(f"Wrote {out}")
    raise typer.Exit(1 if crops.failures else 0)
