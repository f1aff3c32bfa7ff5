"""The options of the commands that read labelled boards."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from woodlens.cli._console import progress
from woodlens.core import Axis, UsageError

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


def label_options(label_format: str | None, rename: list[str] | None, *, unlabelled_are_clear: bool) -> dict[str, Any]:
    """Those that were given, as `read_labels` names them."""
    for assignment in rename or []:
        if "=" not in assignment:
            raise UsageError(f'--rename is "{assignment}": write OLD=NEW')
    names = dict(assignment.rsplit("=", 1) for assignment in rename or [])
    return given(label_format=label_format, rename=names or None, unlabelled_are_clear=unlabelled_are_clear or None)


def camera_options(scale: str | None, width_mm: float | None, along: Axis | None) -> dict[str, Any]:
    return given(scale=scale, width_mm=width_mm, along=along)


def training_progress(description: str) -> AbstractContextManager[Callable[[float], None]]:
    """In a log file too, the long part shows how far it has come."""
    return progress(description, print_tenths=description.startswith("Training"))


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
