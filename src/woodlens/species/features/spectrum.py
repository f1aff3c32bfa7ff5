"""A spectrum as a feature: the mean of its repeats on the model's grid, with SNV and a derivative."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from woodlens.core import UNKNOWN_UNIT, Array, Input, InputError, Sample, Spectrum
from woodlens.species.features.base import Feature, PictureAt
from woodlens.species.spectrum_preprocessing import Grid, smoothed_derivative, standard_normal_variate

# Absorbance and reflectance of one wood correlate at about -0.95.
_MIRRORED = -0.7
_MOST_SHAPES, _ROWS_A_SHAPE, _MOST_ROWS = 12, 5, 300
# Typicality is a half at this many times the usual residual.
_RESIDUAL_LIMIT = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class SpectrumFeature(Feature):
    kind = "spectrum"
    reads: ClassVar[Input] = "spectrum"

    x: Array
    x_unit: str
    y_unit: str
    # The median of the training spectra, to check those that name no unit of y.
    usual: Array
    # Whether every training spectrum has the shape of `usual`, so that its mirror image can't be a class.
    alike: bool
    snv: bool
    derivative: int
    # Points that the derivative is fitted over; 0 for a hundredth of them.
    window: int
    # The principal shapes of the training spectra after SNV, and how much of one they usually leave unexplained.
    shapes: Array | None = None
    usual_residual: float = 0.0

    @classmethod
    def of(cls, grid: Grid, spectra: list[Spectrum], *, snv: bool, derivative: int, window: int) -> SpectrumFeature:
        values = np.array([grid.resample(spectrum) for spectrum in spectra])
        usual = np.median(values, axis=0)
        alike = bool((_unit(values) @ _unit(usual)).min() > 0)
        return cls(
            x=grid.x, x_unit=grid.x_unit, y_unit=grid.y_unit, usual=usual, alike=alike,
            snv=snv, derivative=derivative, window=window,
        )  # fmt: skip

    def extract_from(self, sample: Sample, picture: PictureAt) -> Array | None:
        return np.mean([self._on_grid(spectrum) for spectrum in sample.spectra], axis=0) if sample.spectra else None

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        rows = standard_normal_variate(np.array(extracted))
        count = np.clip(min(rows.shape) // _ROWS_A_SHAPE, 1, _MOST_SHAPES)
        shapes = np.linalg.svd(rows[:: len(rows) // _MOST_ROWS + 1], full_matrices=False)[2][:count]
        return replace(self, shapes=shapes, usual_residual=float(np.median(_residual(rows, shapes))))

    def typicality(self, extracted: Array) -> float:
        """By the residual (Q) of chemometrics. A few bands can make soil look like a wood, but not its whole shape."""
        limit = _RESIDUAL_LIMIT * self.usual_residual + 1e-6
        return float(1 / (1 + (_residual(standard_normal_variate(extracted), np.asarray(self.shapes)) / limit) ** 4))

    def encode(self, extracted: Array) -> Array:
        values = standard_normal_variate(extracted) if self.snv else extracted
        return smoothed_derivative(values, order=self.derivative, window=self.window) if self.derivative else values

    def column_names(self, count: int) -> list[str]:
        return [f"at_{x:g}" for x in self.x]

    @cached_property
    def _usual_shape(self) -> Array:
        return _unit(self.usual)

    def _on_grid(self, spectrum: Spectrum) -> Array:
        values = Grid(self.x, self.x_unit, self.y_unit).resample(spectrum)
        if UNKNOWN_UNIT not in (spectrum.y_unit, self.y_unit):
            return values
        if self.alike and _unit(values) @ self._usual_shape < _MIRRORED:
            raise InputError(
                spectrum.source,
                "it is the mirror image of the model's spectra, as reflectance is of absorbance, and a unit of y is "
                "not named: convert it with woodlens spectra --y-unit UNIT --to UNIT",
            )
        # Percent where the model has fractions, or the reverse.
        ratio = abs(values).mean() / (abs(self.usual).mean() or 1)
        return values / 100 if 20 < ratio < 500 else values * 100 if 1 / 500 < ratio < 1 / 20 else values


def _residual(values: Array, shapes: Array) -> Array:
    return np.linalg.norm(values - values @ shapes.T @ shapes, axis=-1)


def _unit(values: Array) -> Array:
    """Centred and scaled to length 1, so that the dot product of two is their correlation."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / (np.sqrt(np.vecdot(centred, centred))[..., None] + 1e-12)
