"""Spectra as instruments save them. The format is told from a file's first bytes where it has such a mark."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from woodlens.core import UNKNOWN_UNIT, InputError, Spectrum
from woodlens.io.files import PathLike, describe_os_error
from woodlens.io.spectra import asd, jcamp, opus, spc, text, wide
from woodlens.io.spectra.units import likely_x_unit
from woodlens.io.tables import TABLE_SUFFIXES, read_grids

# What is taken from a folder. A file that is named is read whatever it is called. OPUS and ASD number their files.
SPECTRUM_SUFFIXES = (
    TABLE_SUFFIXES
    | {".spc", ".asd", ".jdx", ".dx", ".jcm", ".dpt", ".dat", ".prn", ".xy", ".asc"}
    | {".jaz", ".jazirrad", ".transmission", ".absorbance", ".reflection", ".ttt", ".trt", ".tat"}
    | {f".{number:0{digits}}" for number in range(1000) for digits in (1, 3)}
)
_LEAST_POINTS = 3


def read_spectra(path: PathLike, *, x_unit: str | None = None, y_unit: str | None = None) -> list[Spectrum]:
    """Every spectrum in a file. `x_unit` and `y_unit` stand in where the file names none."""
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
    return [_finished(spectrum, path, x_unit, y_unit) for spectrum in spectra]


def read_readings(path: PathLike) -> list[Spectrum]:
    """A file's spectra of the specimen, without the dark and white readings saved beside them."""
    spectra = read_spectra(path)
    return [spectrum for spectrum in spectra if not spectrum.is_reference] or spectra


def read_wide_table(path: Path) -> list[Spectrum]:
    """The rows of a table that has wavelengths as headings; none for any other table."""
    spectra = next(filter(None, (wide.read_wide(path, grid) for grid in read_grids(path))), [])
    return [_finished(spectrum, path) for spectrum in spectra]


def _reader(path: Path, start: bytes) -> Callable[[Path], list[Spectrum]]:
    if start.startswith(opus.MARK):
        return opus.read
    if start.startswith(asd.MARKS) and b"\0" in start:
        return asd.read
    if path.suffix.lower() == ".spc":
        return spc.read
    return jcamp.read if jcamp.MARK in start.replace(b"\0", b"").upper() else text.read


def _finished(spectrum: Spectrum, path: Path, x_unit: str | None = None, y_unit: str | None = None) -> Spectrum:
    with np.errstate(invalid="ignore"):
        x, y = np.asarray(spectrum.x, float), np.asarray(spectrum.y, float)
    measured = np.isfinite(x) & np.isfinite(y)
    if measured.sum() < _LEAST_POINTS:
        raise InputError(spectrum.source, f"it has {measured.sum()} measured points, which is no spectrum")
    # A wide table's rows go on sharing one axis where they can.
    spectrum = replace(spectrum, x=x if measured.all() else x[measured], y=y[measured], path=path)
    if spectrum.x_unit == UNKNOWN_UNIT:
        likely = likely_x_unit(spectrum.x)
        spectrum = replace(spectrum, x_unit=x_unit or likely, x_unit_assumed=not x_unit and likely != UNKNOWN_UNIT)
    return replace(spectrum, y_unit=y_unit) if y_unit and spectrum.y_unit == UNKNOWN_UNIT else spectrum
