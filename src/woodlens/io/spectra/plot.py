"""Plots of spectra, with a panel for each pair of units."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from woodlens.core import NM, UM, UNKNOWN_UNIT, WAVENUMBER, Spectrum, UsageError, ignoring_warning
from woodlens.io.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_X_LABELS = {NM: "wavelength (nm)", UM: "wavelength (µm)", WAVENUMBER: "wavenumber (cm⁻¹)", UNKNOWN_UNIT: "x"}
_MOST_IN_LEGEND = 8
_LONGEST_NAME = 44


def check_plot_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in PLOT_SUFFIXES:
        raise UsageError(f"{path}: a plot's name must end in {', '.join(PLOT_SUFFIXES)}")


def write_plot(path: PathLike, spectra: Sequence[Spectrum]) -> None:
    check_plot_name(path)
    with replacing(path) as partial, partial.open("wb") as file:
        save_plot(file, spectra, partial.suffix[1:].lower())


def save_plot(
    file: BinaryIO, spectra: Sequence[Spectrum], kind: str, *, panel_inches: tuple[float, float] = (9, 3.6)
) -> None:
    # A name in a script that the font lacks is drawn as boxes, which needs no warning for each letter.
    with ignoring_warning("Glyph .* missing"):
        _figure(spectra, panel_inches).savefig(file, format=kind, dpi=120)


def _figure(spectra: Sequence[Spectrum], panel_inches: tuple[float, float]) -> Figure:
    from matplotlib.figure import Figure

    panels: dict[tuple[str, str], list[Spectrum]] = {}
    for spectrum in spectra:
        # Percentages become fractions, so that they share a panel.
        panels.setdefault((spectrum.x_unit, spectrum.y_unit), []).append(spectrum.with_y_unit(spectrum.y_unit))
    figure = Figure(figsize=(panel_inches[0], panel_inches[1] * len(panels)), layout="constrained")
    for axes, ((x_unit, y_unit), own) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels.items(), strict=True
    ):
        few = len(own) <= _MOST_IN_LEGEND
        lines = [axes.plot(each.x, each.y, linewidth=1 if few else 0.6, alpha=1 if few else 0.5)[0] for each in own]
        if few:
            legend = axes.legend(lines, [Path(each.source).name[-_LONGEST_NAME:] for each in own], fontsize="small")
            for text in legend.get_texts():
                text.set_parse_math(False)
        else:
            axes.set_title(f"{len(own)} spectra", fontsize="medium")
        axes.set_xlabel(_X_LABELS.get(x_unit, x_unit), parse_math=False)
        axes.set_ylabel("y" if y_unit == UNKNOWN_UNIT else y_unit, parse_math=False)
        axes.grid(alpha=0.3)
        # Infrared spectra are read from high wavenumbers to low.
        axes.xaxis.set_inverted(x_unit == WAVENUMBER)
    return figure
