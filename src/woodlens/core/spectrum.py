"""A spectrum, its units, and converting between them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from woodlens.core.checks import check_array
from woodlens.core.errors import InputError, UsageError
from woodlens.core.pictures import Array

NM, UM, WAVENUMBER = "nm", "um", "cm-1"
REFLECTANCE, TRANSMITTANCE, ABSORBANCE, KUBELKA_MUNK = "reflectance", "transmittance", "absorbance", "kubelka-munk"
COUNTS, UNKNOWN_UNIT = "counts", "unknown"
X_UNITS = (NM, UM, WAVENUMBER)
Y_UNITS = (REFLECTANCE, TRANSMITTANCE, ABSORBANCE, KUBELKA_MUNK, COUNTS)

# For each unit, a function that converts to nanometres and one that converts back.
_NANOMETRES = {
    NM: (lambda x: x, lambda nm: nm),
    UM: (lambda x: x * 1e3, lambda nm: nm / 1e3),
    WAVENUMBER: (lambda x: 1e7 / x, lambda nm: 1e7 / nm),
}
# The same for the share of the light that reaches the detector.
_SHARE_OF_LIGHT = {
    REFLECTANCE: (lambda y: y, lambda share: share),
    TRANSMITTANCE: (lambda y: y, lambda share: share),
    ABSORBANCE: (lambda y: 10.0**-y, lambda share: -np.log10(share)),
    KUBELKA_MUNK: (lambda y: 1 + y - np.sqrt(y * y + 2 * y), lambda share: (1 - share) ** 2 / (2 * share)),
}
# A ratio to a white reference whose median is above this is in percent.
_MOST_AS_FRACTION = 1.5


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One reading, with its points in the file's order.

    >>> reading = Spectrum("oak", x=[1000, 1500, 2000], y=[0.5, 0.1, 0.01], x_unit="nm", y_unit="reflectance")
    >>> reading.with_y_unit("absorbance").y.round(2)
    array([0.3, 1. , 2. ])

    Attributes:
        source: The file and, where the file holds several spectra, the row, column or block.
        x: The wavelengths or wavenumbers.
        y: The value at each x.
        x_unit: `nm`, `um`, `cm-1` or `unknown`, or another unit that the file names.
        y_unit: `reflectance`, `transmittance`, `absorbance`, `kubelka-munk`, `counts` or `unknown`.
        x_unit_assumed: Whether the file names no unit, and `x_unit` was inferred from the range of x.
        y_in_percent: Whether the file says that y is in percent.
        is_reference: Whether this is a dark or white reading that was saved beside the specimen's.
        details: The other cells of its row in a wide table, by heading.
        path: The file that it was read from.
        row: Its row in a wide table.
    """

    source: str
    x: Array = field(repr=False)
    y: Array = field(repr=False)
    x_unit: str = UNKNOWN_UNIT
    y_unit: str = UNKNOWN_UNIT
    x_unit_assumed: bool = False
    y_in_percent: bool = False
    is_reference: bool = False
    details: Mapping[str, str] = field(default_factory=dict)
    path: Path | None = None
    row: int = 0

    def __post_init__(self) -> None:
        for name in ("x", "y"):
            check_array(self, name, (), "a flat list of numbers")
        if len(self.x) != len(self.y):
            raise UsageError(f"x has {len(self.x)} values and y has {len(self.y)}: give one y for each x")

    @property
    def digest(self) -> str:
        """A hash of the values, whatever file holds them."""
        return hashlib.sha256(self.y.astype(np.float32).tobytes()).hexdigest()

    @property
    def is_faint_percent(self) -> bool:
        """Whether these percentages would be taken for fractions if nothing said otherwise."""
        return self.y_in_percent and bool(np.median(self.y) <= _MOST_AS_FRACTION)

    def with_x_unit(self, unit: str) -> Spectrum:
        """The same points on another axis.

        >>> Spectrum("a", np.array([4000.0, 5000.0]), np.ones(2), "cm-1").with_x_unit("nm").x
        array([2500., 2000.])
        """
        if unit == self.x_unit:
            return self
        if unit not in _NANOMETRES or self.x_unit not in _NANOMETRES:
            raise self._inconvertible("x", self.x_unit, unit)
        usable = self.x > 0
        x = _NANOMETRES[unit][1](_NANOMETRES[self.x_unit][0](self.x[usable]))
        return replace(self, x=x, y=self.y[usable], x_unit=unit)

    def with_y_unit(self, unit: str) -> Spectrum:
        """The same points as another quantity, with ratios as fractions. Points that have no such value are dropped."""
        y = self.y
        if self.y_unit in (REFLECTANCE, TRANSMITTANCE) and (self.y_in_percent or np.median(y) > _MOST_AS_FRACTION):
            y = y / 100
        if unit == self.y_unit:
            return replace(self, y=y, y_in_percent=False)
        units = {unit, self.y_unit}
        # Light that passed through a sample says nothing of the light that it reflects.
        if not units <= set(_SHARE_OF_LIGHT) or (TRANSMITTANCE in units and ABSORBANCE not in units):
            raise self._inconvertible("y", self.y_unit, unit)
        with np.errstate(all="ignore"):
            share = _SHARE_OF_LIGHT[self.y_unit][0](y)
            y = _SHARE_OF_LIGHT[unit][1](share)
        usable = np.isfinite(y) & (share > 0)
        return replace(self, x=self.x[usable], y=y[usable], y_unit=unit, y_in_percent=False)

    def to_dict(self) -> dict[str, object]:
        """The spectrum as `woodlens spectra --json` prints it."""
        units = {"x_unit": self.x_unit, "y_unit": self.y_unit, "x_unit_assumed": self.x_unit_assumed}
        return {
            "source": self.source,
            **units,
            "details": dict(self.details),
            "x": self.x.tolist(),
            "y": self.y.tolist(),
        }

    def _inconvertible(self, axis: str, own: str, wanted: str) -> InputError:
        if own == UNKNOWN_UNIT:
            way_out = f"name it in the file's header, or convert the file with woodlens spectra --{axis}-unit"
            return InputError(self.source, f"{wanted} is needed, and the unit of {axis} is not known: {way_out}")
        return InputError(self.source, f"its {axis} is in {own}, which cannot be converted to {wanted}: measure that")
