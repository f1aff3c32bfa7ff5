"""The options of the commands that read labelled boards."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal

import typer

from woodlens.cli._console import progress
from woodlens.core import UsageError

_PANEL = "Labelled boards"
FormatName = Literal["coco", "yolo", "voc", "labelme", "masks"]

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A folder of pictures with COCO, YOLO, VOC or LabelMe labels, or masks."),
]
AnyData = Annotated[
    Path, typer.Argument(metavar="DATA", help="As for training: class folders, a table, or labelled pictures.")
]
Format = Annotated[FormatName | None, typer.Option("--format", help="Found if left out.", rich_help_panel=_PANEL)]
Unlabelled = Annotated[
    bool,
    typer.Option(
        "--unlabelled-are-clear", help="A picture without a label file is clear wood.", rich_help_panel=_PANEL
    ),
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Rename or merge a class; OLD= drops it.", rich_help_panel=_PANEL),
]


def parse_renames(assignments: list[str] | None) -> dict[str, str] | None:
    """The `--rename` options as old and new names, or None if there are none."""
    for assignment in assignments or []:
        if "=" not in assignment:
            raise UsageError(f'--rename is "{assignment}": write OLD=NEW')
    return dict(assignment.rsplit("=", 1) for assignment in assignments) if assignments else None


def training_progress(description: str) -> AbstractContextManager[Callable[[float], None]]:
    """A progress bar that also shows the training's progress in a log file."""
    return progress(description, print_tenths=description.startswith("Training"))
