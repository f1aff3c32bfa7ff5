"""Leaving out the samples that a method can't use, and the spectra that don't fit its axis."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from woodlens.core import InputError, Sample, UsageError, noun
from woodlens.io import SampleSet, listing
from woodlens.species.features.base import Feature
from woodlens.species.features.spectrum_grid import Grid, common_grid
from woodlens.species.features.store import picture_reader


def keep_usable(
    found: SampleSet, source: str, usable: Callable[[Sample], bool], features: Sequence[Feature] | None
) -> Grid | None:
    """Thin out `found`, noting why. Without a trained model's `features`, returns the axis that the spectra share."""
    if found.samples and not any(map(usable, found.samples)):
        raise UsageError(
            f"{source}: it has {noun(found.samples)}, which the method or model doesn't read: choose another"
        )
    if lacking := [sample.name for sample in found.samples if not usable(sample)]:
        found.notes.append(f"Left out, for lacking the photo or the spectrum that is needed: {listing(lacking)}.")
    samples = list(filter(usable, found.samples))
    spectra = [spectrum for sample in samples for spectrum in sample.spectra]
    grid = common_grid(spectra) if spectra and features is None else None
    if grid:
        span = f"{grid.x[0]:g} to {grid.x[-1]:g} {grid.x_unit}"
        found.notes.append(f"Spectra: {len(grid.x)} points from {span}; the unit of y is {grid.y_unit}.")
    found.samples = []
    for sample in samples:
        try:
            _check_spectra(sample, grid, features or ())
        except InputError as error:
            found.failures.append(error)
            # Its photo may still serve.
            if sample.photo is not None and usable(rest := replace(sample, spectra=())):
                found.samples.append(rest)
        else:
            found.samples.append(sample)
    return grid


def _check_spectra(sample: Sample, grid: Grid | None, features: Sequence[Feature]) -> None:
    if grid:
        for spectrum in sample.spectra:
            grid.resample(spectrum)
    for feature in features:
        if feature.reads == "spectrum":
            feature.extract_from(sample, picture_reader(None))
