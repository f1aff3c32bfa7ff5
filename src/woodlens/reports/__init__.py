"""What every report is made with: tables of figures, and one HTML page that loads nothing from elsewhere.

A report's template extends `page.html`, and draws with the macros of `parts.html`.
"""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

from woodlens.core import Array, InputError, Picture, Spectrum
from woodlens.io import PathLike, encode_picture, replacing, save_plot


@dataclass(frozen=True)
class FigureTable:
    """Printed by the command line, and shown in the report."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Curve:
    """A line in a chart whose axes run from 0 to 1."""

    name: str
    x: Array
    y: Array

    @property
    def points(self) -> list[tuple[float, float]]:
        """The points to draw. Those in the middle of a horizontal or vertical run are left out."""
        x, y = self.x, self.y
        inner = range(1, len(x) - 1)
        needless = {at for at in inner if x[at - 1] == x[at] == x[at + 1] or y[at - 1] == y[at] == y[at + 1]}
        return [(float(x[at]), float(y[at])) for at in range(len(x)) if at not in needless]


class Report(Protocol):
    """The result of `evaluate` or `compare`, whatever the task."""

    @property
    def failures(self) -> Sequence[InputError]:
        """The inputs that were skipped. Each has been logged already."""

    def records(self) -> list[dict[str, Any]]:
        """One JSON object a method."""

    def tables(self) -> list[FigureTable]:
        """The tables that the command line prints."""

    def write_page(self, path: PathLike) -> None:
        """Write the report as one HTML file."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def picture_address(picture: Picture) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_picture(picture, ".jpg")).decode()


def plot_address(spectra: Sequence[Spectrum], *, inches: tuple[float, float]) -> str:
    save_plot(plot := io.BytesIO(), spectra, "png", panel_inches=inches)
    return "data:image/png;base64," + base64.b64encode(plot.getvalue()).decode()


def write_page(path: PathLike, template: str, /, **values: Any) -> None:
    """Fill a template of `reports/templates`. Every value is escaped."""
    page = _templates().get_template(template).render(version=version("woodlens"), **values)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


@cache
def _templates() -> Environment:
    loader = PackageLoader("woodlens.reports")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"percent": percent, "decimal": decimal}
    return templates
