"""Measures the magnification of the training photos, which later photos are checked against."""

import numpy as np

from woodlens.core import Array
from woodlens.species.features.store import picture_reader
from woodlens.species.photo_checks import PORE_SIDE, Magnification, pore_octave
from woodlens.species.training.data_set import DataSet

# A class's coarseness may lie this many deviations from its mean, and at least this many octaves.
_DEVIATIONS, _LEAST_OCTAVES = 3.0, 0.25
# Pores are slow to find, so they are sought in few photos: first to see whether this is end grain at all.
_PROBES, _MOST_PHOTOS, _MOST_A_CLASS = 4, 60, 3


def fit_magnification(data: DataSet, scale_mm: float | None) -> Magnification | None:
    """None for data without photos."""
    has_photo = np.array([sample.photo is not None for sample in data.samples])
    if not has_photo.any():
        return None
    by_class = [np.flatnonzero(has_photo & (data.labels == label)) for label in range(len(data.classes))]
    sides, coarseness = data.fingerprints["side"][has_photo], [data.fingerprints["coarseness"][own] for own in by_class]
    variances = [own.var(ddof=1) for own in coarseness if len(own) > 1]
    reach = max(_DEVIATIONS * np.sqrt(np.median(variances or [0])), _LEAST_OCTAVES)
    limits = [
        (min(own.min(), own.mean() - reach), max(own.max(), own.mean() + reach)) if len(own) else (np.nan, np.nan)
        for own in coarseness
    ]
    return Magnification(
        scale_mm, (int(sides.min()), int(sides.max())), np.array(limits), _pore_octaves(data, by_class)
    )


def _pore_octaves(data: DataSet, by_class: list[Array]) -> Array:
    def measure(at: int) -> float:
        sample = data.samples[at]

        def compute() -> Array:
            return np.array(pore_octave(picture_reader(sample.photo)(PORE_SIDE)))

        return float(data.store.remembered(f"pore-octaves/{sample.digest}", compute))

    firsts = [own[0] for own in by_class if len(own)]
    probes = firsts[:: -(-len(firsts) // _PROBES)]
    if 2 * sum(not np.isnan(measure(at)) for at in probes) < len(probes):
        return np.full(len(by_class), np.nan)
    each = int(np.clip(_MOST_PHOTOS // len(by_class), 1, _MOST_A_CLASS))
    chosen = [own[:: -(-len(own) // each) or 1] for own in by_class]
    every = np.concatenate(chosen).tolist()
    measured = dict(zip(every, data.store.map(measure, every, "Measuring pores"), strict=True))
    found = [[measured[at] for at in own if not np.isnan(measured[at])] for own in chosen]
    return np.array([np.median(own) if own else np.nan for own in found])
