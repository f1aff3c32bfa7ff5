"""The preprocessing that `woodlens spectra` offers, on whole spectra."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from woodlens.core import X_UNITS, Y_UNITS, InputError, Spectrum, UsageError
from woodlens.species.features.spectrum_grid import Range, common_grid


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
    """Convert `to` other units, cut to `span`, resample every `step`, and take the SNV and a derivative."""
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
        from woodlens.species.features import spectrum_steps

        y = spectrum_steps.snv(spectrum.y) if snv else spectrum.y
        for_each_x = np.gradient(spectrum.x) ** derivative
        y = spectrum_steps.derivative(y, order=derivative) / for_each_x if derivative else y
        spectrum = replace(
            spectrum, y=y, y_unit=f"derivative {derivative}" if derivative else "snv", y_in_percent=False
        )
    return spectrum


def average_spectra(spectra: Sequence[Spectrum]) -> Spectrum:
    """The mean of repeated readings, on the axis that they share."""
    return replace(_on_grid(spectra, None, None), source=f"mean of {len(spectra)} spectra", details={})


def _on_grid(spectra: Sequence[Spectrum], span: Range | None, step: float | None) -> Spectrum:
    grid = common_grid(spectra, span=span, step=step)
    y = np.mean([grid.resample(spectrum) for spectrum in spectra], axis=0)
    return replace(spectra[0], x=grid.x, y=y, x_unit=grid.x_unit, y_unit=grid.y_unit, y_in_percent=False)
