"""Preprocessing of spectra: resampling onto one axis, averaging, SNV and derivatives.

A spectrum that does not cover the axis is refused. It is never extrapolated.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import polynomial

from woodlens.core import UNKNOWN_UNIT, X_UNITS, Y_UNITS, Array, InputError, Spectrum, UsageError

Range = tuple[float, float]
_MOST_POINTS = 100_000
_LEAST_POINTS = 5
# A gap is bridged if it is under this many of the grid's steps, or this share of its range.
_GAP_STEPS, _GAP_SHARE = 5, 0.01


@dataclass(frozen=True, eq=False)
class Grid:
    """An axis that spectra are resampled onto."""

    # In rising order.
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


def check_units(units: Sequence[str | None], known: Sequence[str] = (*X_UNITS, *Y_UNITS)) -> None:
    for unit in units:
        if unit is not None and unit not in known:
            raise UsageError(f'the unit is "{unit}": choose from {", ".join(known)}')


def preprocess_spectrum(
    spectrum: Spectrum,
    *,
    to: Sequence[str] = (),
    span: Range | None = None,
    step: float | None = None,
    snv: bool = False,
    derivative: int = 0,
) -> Spectrum:
    """Return a preprocessed copy of a spectrum. The steps run in the order of the arguments.

    Args:
        to: Units to convert to, for x, y or both, such as `["nm", "absorbance"]`.
        span: The lowest and the highest x to keep.
        step: Resample at this spacing of x.
        snv: Take the standard normal variate, which removes offset and gain.
        derivative: The order of a Savitzky-Golay derivative. 0 takes none.

    Raises:
        InputError: The spectrum does not cover `span`, or can't be converted.

    >>> x = np.arange(400.0, 1001)
    >>> spectrum = Spectrum(source="oak", x=x, y=x / 2000, x_unit="nm", y_unit="reflectance")
    >>> preprocess_spectrum(spectrum, span=(500, 900), step=100).y.round(2).tolist()
    [0.25, 0.3, 0.35, 0.4, 0.45]
    """
    check_units(to)
    for unit in to:
        spectrum = spectrum.with_x_unit(unit) if unit in X_UNITS else spectrum.with_y_unit(unit)
    if len(spectrum.x) < 2:
        raise InputError(spectrum.source, f"too few of its values can be converted to {' and '.join(to)}")
    if span:
        slack = abs(np.diff(spectrum.x)).max()
        if spectrum.x.min() > span[0] + slack or spectrum.x.max() < span[1] - slack:
            covered = f"{spectrum.x.min():g} to {spectrum.x.max():g} {spectrum.x_unit}"
            raise InputError(spectrum.source, f"it covers {covered}, not {span[0]:g} to {span[1]:g}: narrow the range")
    if span or step is not None or derivative:
        spectrum = _on_grid([spectrum], span, step)
    if snv or derivative:
        y = standard_normal_variate(spectrum.y) if snv else spectrum.y
        for_each_x = np.gradient(spectrum.x) ** derivative
        y = smoothed_derivative(y, order=derivative) / for_each_x if derivative else y
        spectrum = replace(
            spectrum, y=y, y_unit=f"derivative {derivative}" if derivative else "snv", y_in_percent=False
        )
    return spectrum


def average_spectra(spectra: Sequence[Spectrum]) -> Spectrum:
    """Return the mean of repeated readings, on the axis that they share. Their axes and units may differ.

    >>> x = np.arange(400.0, 405)
    >>> dark = Spectrum(source="oak", x=x, y=np.full(5, 0.25), x_unit="nm", y_unit="reflectance")
    >>> light = Spectrum(source="oak", x=x, y=np.full(5, 0.75), x_unit="nm", y_unit="reflectance")
    >>> average_spectra([dark, light]).y.tolist()
    [0.5, 0.5, 0.5, 0.5, 0.5]
    """
    return replace(_on_grid(spectra, None, None), source=f"mean of {len(spectra)} spectra", details={})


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


def standard_normal_variate(values: Array) -> Array:
    """The standard normal variate, which removes the offset and gain that scattering gives a reading.

    >>> standard_normal_variate(np.array([2.0, 4.0, 6.0]))
    array([-1.,  0.,  1.])
    """
    spread = values.std(axis=-1, keepdims=True, ddof=1)
    return (values - values.mean(axis=-1, keepdims=True)) / np.where(spread > 1e-12, spread, 1)


def smoothed_derivative(values: Array, *, order: int = 1, window: int | None = None) -> Array:
    """Savitzky and Golay's derivative, per point. The window is a hundredth of the points unless it is given."""
    points = values.shape[-1]
    window = min(max(window or max(points // 100, 5), 3) | 1, (points - 1) | 1)
    weights, half = _derivative_weights(window, order), window // 2
    middle = sliding_window_view(values, window, axis=-1) @ weights[half]
    start, end = values[..., :window] @ weights[:half].T, values[..., -window:] @ weights[half + 1 :].T
    return np.concatenate([start, middle, end], axis=-1)


def _on_grid(spectra: Sequence[Spectrum], span: Range | None, step: float | None) -> Spectrum:
    grid = common_grid(spectra, span=span, step=step)
    y = np.mean([grid.resample(spectrum) for spectrum in spectra], axis=0)
    return replace(spectra[0], x=grid.x, y=y, x_unit=grid.x_unit, y_unit=grid.y_unit, y_in_percent=False)


@cache
def _derivative_weights(window: int, order: int) -> Array:
    """Row i gives the fitted parabola's derivative at point i. SciPy's filter refits the ends on every call."""
    places = np.arange(window) - window // 2
    return polynomial.polyval(places, polynomial.polyder(np.linalg.pinv(polynomial.polyvander(places, 2)), order)).T
