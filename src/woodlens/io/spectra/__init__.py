"""Spectra as instruments save them. A file's first bytes decide its format, where they can."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from woodlens.core import UNKNOWN_UNIT, InputError, Spectrum
from woodlens.io.files import PathLike, describe_os_error
from woodlens.io.spectra import binary, columns, jcamp, text
from woodlens.io.spectra.cells import RATIOS, likely_x_unit
from woodlens.io.tables import TABLE_SUFFIXES, read_grids

# The files that are taken from a folder. OPUS and ASD use a number as the suffix.
# A file that the user names is read whatever its suffix is.
SPECTRUM_SUFFIXES = (
    TABLE_SUFFIXES
    | {".spc", ".asd", ".jdx", ".dx", ".jcm", ".dpt", ".dat", ".prn", ".xy", ".asc", ".sed", ".sig"}
    | {".jaz", ".jazirrad", ".transmission", ".absorbance", ".reflection", ".ttt", ".trt", ".tat"}
    | {f".{number:0{digits}}" for number in range(1000) for digits in (1, 3)}
)
_LEAST_POINTS = 3


def read_spectra(path: PathLike, *, x_unit: str | None = None, y_unit: str | None = None) -> list[Spectrum]:
    """Read every spectrum in a text, spreadsheet, JCAMP-DX, SPC, OPUS or ASD file.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = Path(folder, "oak.csv")
    ...     _ = file.write_text("wavelength (nm),reflectance\\n1000,0.61\\n1002,0.62\\n1004,0.64")
    ...     (spectrum,) = read_spectra(file)
    >>> spectrum.x_unit, spectrum.y_unit, spectrum.y.tolist()
    ('nm', 'reflectance', [0.61, 0.62, 0.64])

    Args:
        path: The file.
        x_unit: The unit of x, for a file that names none.
        y_unit: The unit of y, for a file that names none.

    Raises:
        InputError: The file cannot be read, or holds no spectrum.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(path, "the folder holds no spectra")
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError as error:
        raise InputError(path, describe_os_error(error)) from error
    if not start:
        raise InputError(path, "the file is empty")
    spectra = _reader(path, start)(path)
    if not spectra:
        raise InputError(path, "the file holds no spectrum")
    # A column that names no quantity, beside one that does, may be anything.
    if any(spectrum.y_unit != UNKNOWN_UNIT and not spectrum.details for spectrum in spectra):
        y_unit = None
    return [_finished(spectrum, path, x_unit, y_unit) for spectrum in spectra]


def read_readings(path: PathLike) -> list[Spectrum]:
    """A file's spectra of the specimen, which may be averaged: no dark or white readings, and one quantity."""
    spectra = read_spectra(path)
    return one_quantity([spectrum for spectrum in spectra if not spectrum.is_reference] or spectra)


def one_quantity(spectra: Sequence[Spectrum]) -> list[Spectrum]:
    """Those of a file's spectra that are of its first quantity, and those that it describes as samples of their own."""
    units = [spectrum.y_unit for spectrum in spectra]
    first = min(units, key=lambda unit: (unit not in RATIOS, unit == UNKNOWN_UNIT), default="")
    return [spectrum for spectrum in spectra if spectrum.y_unit == first or spectrum.details]


def read_wide_table(path: Path) -> list[Spectrum]:
    """The rows of a table that has wavelengths as headings; none for any other table."""
    spectra = next(filter(None, (text.read_wide(path, grid) for grid in read_grids(path))), [])
    return [_finished(spectrum, path) for spectrum in spectra]


def _reader(path: Path, start: bytes) -> Callable[[Path], list[Spectrum]]:
    if start.startswith(binary.OPUS_MARK):
        return binary.read_opus
    if start.startswith(binary.ASD_MARKS) and b"\0" in start:
        return binary.read_asd
    if path.suffix.lower() == ".spc":
        return binary.read_spc
    if any(mark in start for mark in columns.SIG_MARKS) or (path.suffix.lower() == ".sig" and b"=" in start):
        return columns.read_sig
    return jcamp.read if jcamp.MARK in start.replace(b"\0", b"").upper() else text.read


def _finished(spectrum: Spectrum, path: Path, x_unit: str | None = None, y_unit: str | None = None) -> Spectrum:
    """The spectrum without its unmeasured points, and with its missing units filled in."""
    with np.errstate(invalid="ignore"):
        x, y = np.asarray(spectrum.x, float), np.asarray(spectrum.y, float)
    measured = np.isfinite(x) & np.isfinite(y)
    if measured.sum() < _LEAST_POINTS:
        raise InputError(spectrum.source, f"it has {measured.sum()} measured points, which is no spectrum")
    # x is copied only if points are dropped, so that the rows of a wide table can share one array.
    spectrum = replace(spectrum, x=x if measured.all() else x[measured], y=y[measured], path=path)
    if spectrum.x_unit == UNKNOWN_UNIT:
        likely = likely_x_unit(spectrum.x)
        spectrum = replace(spectrum, x_unit=x_unit or likely, x_unit_assumed=not x_unit and likely != UNKNOWN_UNIT)
    return replace(spectrum, y_unit=y_unit) if y_unit and spectrum.y_unit == UNKNOWN_UNIT else spectrum
