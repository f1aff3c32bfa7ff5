"""Units, from the many ways that files spell them."""

import re

import numpy as np

from woodlens.core import (
    ABSORBANCE,
    COUNTS,
    KUBELKA_MUNK,
    NM,
    REFLECTANCE,
    TRANSMITTANCE,
    UM,
    UNKNOWN_UNIT,
    WAVENUMBER,
    Array,
)

_X_SPELLINGS = {
    "raman shift": r"raman",
    WAVENUMBER: r"wave ?numbers?|1 ?/ ?cm|cm ?(\^? ?[-\u2212]?1|⁻¹)|wellenzahl",
    UM: r"micro(ns?\b|met)|(?<![a-z])[uµμ]m(?![a-z])",
    NM: r"nanomet|(?<![a-z])nm(?![a-z])",
}
_Y_SPELLINGS = {
    KUBELKA_MUNK: r"kubelka",
    ABSORBANCE: r"absorb|log ?(10)? ?\(? ?1 ?/ ?[rt]|(?<![a-z])abs(?![a-z])",
    REFLECTANCE: r"refle[ckx]t|reflexion|% ?r(?![a-z])",
    TRANSMITTANCE: r"transmi|% ?t(?![a-z])",
    COUNTS: r"counts",
}
# How the heading of a column of wavelengths begins.
AXIS_HEADING = re.compile(r"^\W*(wave|welle|lambda|λ|x$|wl\b|nm\b|cm-1)", re.IGNORECASE)
# The ranges of ultraviolet to near-infrared instruments, and of Fourier-transform ones.
_USUAL_RANGES = {UM: (0.15, 2.7), NM: (150, 2700), WAVENUMBER: (150, 30_000)}
_MOST_MICROMETRES = 100


def x_unit_in(text: str) -> str:
    """The unit that a heading names.

    >>> x_unit_in("Wavenumber [cm-1]"), x_unit_in("wavelength_nm"), x_unit_in("column 1")
    ('cm-1', 'nm', 'unknown')
    """
    return _first_named(_X_SPELLINGS, text)


def y_unit_in(text: str) -> str:
    return _first_named(_Y_SPELLINGS, text)


def x_unit_in_title(text: str, x: Array) -> str:
    """The unit that a title names, unless it is that of a slit or a resolution, or cannot be that of `x`."""
    unit = x_unit_in(re.sub(r"\d[\s,;]*(nm|[uµμ]m|cm ?-1|1/cm)", "", text, flags=re.IGNORECASE))
    return UNKNOWN_UNIT if unit == UM and np.nanmax(x) > _MOST_MICROMETRES else unit


def known_or(unit: str, otherwise: str) -> str:
    return otherwise if unit == UNKNOWN_UNIT else unit


def likely_x_unit(x: Array) -> str:
    fitting = (unit for unit, (low, high) in _USUAL_RANGES.items() if low <= x.min() and x.max() <= high)
    return next(fitting, UNKNOWN_UNIT)


def _first_named(spellings: dict[str, str], text: str) -> str:
    return next((unit for unit, pattern in spellings.items() if re.search(pattern, text, re.IGNORECASE)), UNKNOWN_UNIT)
