"""The options that `inspect`, `watch` and `serve` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from woodlens.boards import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.cli import _boards as shared

DbOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="WOODLENS_DB",
        help="The history: an SQLite file or postgresql://USER@HOST/NAME. By default, in your data folder.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class BoardOptions:
    scale: shared.ScaleOption = None
    width_mm: shared.WidthOption = None
    along: shared.AlongOption = None
    frames: Annotated[
        bool, typer.Option("--frames", help="Each folder is the consecutive frames of one face, with no overlap.")
    ] = False
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A detector of your own.")] = None
    min_score: Annotated[float | None, typer.Option(help="The lowest score to report; the model has its own.")] = None
    rules: shared.RulesOption = "appearance"
    cut_bill: Annotated[Path | None, typer.Option(metavar="FILE", help="Also plan the cuts for these parts.")] = None
    kerf_mm: shared.KerfOption = KERF_MM
    trim_mm: shared.TrimOption = TRIM_MM
    margin_mm: shared.MarginOption = MARGIN_MM

    @property
    def settings(self) -> dict[str, Any]:
        """As `Inspector` takes them."""
        return vars(self) | {"along": self.along.value if self.along else None}


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    lot: Annotated[str | None, typer.Option(help="The lot, to store with each board.")] = None
    species: Annotated[str | None, typer.Option(help="The species, likewise.")] = None
    size: Annotated[str | None, typer.Option(help="The nominal size, likewise: 150x25x4800.")] = None

    @property
    def given(self) -> dict[str, str]:
        return {name: text for name, text in vars(self).items() if text is not None}
