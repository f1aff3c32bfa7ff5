"""Bringing spectra onto one axis. What does not cover it is refused, never stretched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from woodlens.core import UNKNOWN_UNIT, X_UNITS, Array, InputError, Spectrum, UsageError

Range = tuple[float, float]
_MOST_POINTS = 100_000
_LEAST_POINTS = 5
# A gap is bridged if it is under this many of the grid's steps, or this share of its range.
_GAP_STEPS, _GAP_SHARE = 5, 0.01


@dataclass(frozen=True, eq=False)
class Grid:
    # Rising.
    x: Array
    x_unit: str
    y_unit: str

    def resample(self, spectrum: Spectrum) -> Array:
        """The spectrum's values at `x`, in the grid's units. A y without a unit is taken to be in the grid's."""
        spectrum = spectrum.with_x_unit(self.x_unit)
        spectrum = spectrum.with_y_unit(
            spectrum.y_unit if UNKNOWN_UNIT in (spectrum.y_unit, self.y_unit) else self.y_unit
        )
        if np.array_equal(spectrum.x, self.x):
            return spectrum.y
        x, place = np.unique(spectrum.x, return_inverse=True)
        self._check_cover(spectrum, x)
        y = np.bincount(place, spectrum.y) / np.bincount(place)
        steps = np.diff(self.x)
        if np.count_nonzero((x >= self.x[0]) & (x <= self.x[-1])) < 2 * len(self.x):
            return np.interp(self.x, x, y)
        # A much finer spectrum is averaged round each point, which lowers its noise instead of picking from it.
        reach = np.minimum(np.append(steps, steps[-1]), np.insert(steps, 0, steps[0])) / 2
        first, last = np.searchsorted(x, self.x - reach), np.searchsorted(x, self.x + reach, "right")
        sums = np.concatenate([[0], np.cumsum(y)])
        return np.where(
            last - first > 2, (sums[last] - sums[first]) / np.maximum(last - first, 1), np.interp(self.x, x, y)
        )

    def within(self, span: Range) -> Grid:
        x = self.x[(self.x >= span[0]) & (self.x <= span[1])]
        if len(x) < _LEAST_POINTS:
            covered = f"{self.x[0]:g} to {self.x[-1]:g} {self.x_unit}"
            raise UsageError(f"the spectra cover {covered}, not {span[0]:g} to {span[1]:g}: use --set range=all")
        return Grid(x, self.x_unit, self.y_unit)

    def _check_cover(self, spectrum: Spectrum, x: Array) -> None:
        unit, steps = "" if self.x_unit == UNKNOWN_UNIT else f" {self.x_unit}", np.gradient(self.x)
        needed = f"{self.x[0]:g} to {self.x[-1]:g}{unit} is needed"
        if len(x) < 2:
            raise InputError(spectrum.source, f"none of its values can be converted to {self.y_unit}")
        if x[0] > self.x[0] + steps[0] * 0.51 or x[-1] < self.x[-1] - steps[-1] * 0.51:
            assumed = " (the file names no unit)" if spectrum.x_unit_assumed else ""
            way_out = "measure the whole range, or use a narrower one"
            raise InputError(
                spectrum.source, f"it covers {x[0]:g} to {x[-1]:g}{unit}{assumed}, and {needed}: {way_out}"
            )
        after = np.searchsorted(x, self.x).clip(1, len(x) - 1)
        is_between = np.minimum(abs(x[after] - self.x), abs(self.x - x[after - 1])) > steps / 2
        is_wide = x[after] - x[after - 1] > np.maximum(_GAP_STEPS * steps, _GAP_SHARE * np.ptp(self.x))
        if len(gaps := after[is_between & is_wide]):
            gap = f"{x[gaps[0] - 1]:g} and {x[gaps[0]]:g}{unit}"
            raise InputError(spectrum.source, f"it has no values between {gap}, and all of {needed}: measure it again")


def common_grid(spectra: Sequence[Spectrum], *, span: Range | None = None, step: float | None = None) -> Grid:
    """The most usual units and axis, within `span` or else within what nearly all of the spectra cover."""
    x_unit = Counter(spectrum.x_unit for spectrum in spectra).most_common(1)[0][0]
    y_units = Counter(spectrum.y_unit for spectrum in spectra if spectrum.y_unit != UNKNOWN_UNIT)
    usable = [each for each in spectra if each.x_unit == x_unit or {each.x_unit, x_unit} <= set(X_UNITS)]
    axes = [np.unique(spectrum.with_x_unit(x_unit).x) for spectrum in usable]
    # One truncated file is refused later, and must not narrow the range for all the others.
    low, high = span or (
        np.quantile([x[0] for x in axes], 0.9, method="lower"),
        np.quantile([x[-1] for x in axes], 0.1, method="higher"),
    )
    if step is None:
        usual = Counter(len(x) for x in axes).most_common(1)[0][0]
        x = next(x for x in axes if len(x) == usual)
        x = x[(x >= low) & (x <= high)]
    elif step > 0 and (high - low) / step <= _MOST_POINTS:
        x = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    else:
        raise UsageError(f"the step is {step:g}: give one above zero that makes at most {_MOST_POINTS:,} points")
    if len(x) < _LEAST_POINTS:
        raise UsageError(f"the spectra share under {_LEAST_POINTS} points from {low:g} to {high:g} {x_unit}")
    return Grid(x, x_unit, y_units.most_common(1)[0][0] if y_units else UNKNOWN_UNIT)


def parse_range(text: str) -> Range:
    """Read two limits, in either order.

    >>> parse_range("350-1000"), parse_range("4000,600")
    ((350.0, 1000.0), (600.0, 4000.0))
    """
    try:
        low, high = sorted(map(float, text.replace("-", ",").replace(":", ",").split(",")))
    except ValueError:
        low = high = 0
    if not low < high < np.inf:
        raise UsageError(f'the range is "{text}": give two different numbers, like 350-1000')
    return low, high
