"""Statistics of a photo's pores, with lengths in its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from woodlens.core import Array, InputError, Picture, PoreMeasurement
from woodlens.pores import PoreModel, PoreSettings, measure_pores
from woodlens.species.features.base import Feature

_SUMMARY = (
    *("log_count", "log_density", "area_share", "log_mean_diameter", "diameter_variation", "elongation"),
    *("log_neighbour_distance", "neighbour_variation", "solitary_share", "open_share", "pore_grey", "wood_grey"),
)
_SIZE_CLASSES = ("small", "medium", "large")


@dataclass(frozen=True, kw_only=True, eq=False)
class PoreStatistics(Feature):
    # A pore model's, so that the classifier's file needs no other.
    graph: bytes
    settings_json: str
    # The diameters that part the training photos' pores into thirds.
    limits: Array | None = None

    @cached_property
    def model(self) -> PoreModel:
        return PoreModel(self.graph, PoreSettings.model_validate_json(self.settings_json))

    def extract(self, picture: Picture) -> Array:
        """The summary, and then every diameter."""
        try:
            survey = measure_pores(picture, model=self.model, force=True)
        except InputError:
            # A blank or tiny picture shows no pores, and the other features judge it.
            return np.zeros(len(_SUMMARY), np.float32)
        return np.array([*_summary(survey), *survey.diameters_px], np.float32)

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        diameters = np.concatenate([values[len(_SUMMARY) :] for values in extracted])
        return replace(self, limits=np.quantile(diameters, [1 / 3, 2 / 3]) if len(diameters) else np.zeros(2))

    def encode(self, extracted: Array) -> Array:
        summary, diameters = np.split(extracted, [len(_SUMMARY)])
        counts = np.bincount(np.digitize(diameters, np.asarray(self.limits)), minlength=len(_SIZE_CLASSES))
        return np.concatenate([summary, np.log1p(counts)])

    def column_names(self, count: int) -> list[str]:
        return [*_SUMMARY, *(f"log_{size}_count" for size in _SIZE_CLASSES)]


def is_porous(extracted: Array) -> bool:
    return len(extracted) > len(_SUMMARY)


def _summary(survey: PoreMeasurement) -> list[float]:
    """Counts and lengths vary by factors, so their logarithms are taken. Variations are deviations over means."""
    if not survey.porous:
        return [*[0.0] * (len(_SUMMARY) - 1), survey.wood_grey]
    pores, diameters = survey.pores, survey.diameters_px
    centres = [(pore.x_px, pore.y_px) for pore in pores]
    neighbours = KDTree(centres).query(centres, k=2)[0][:, 1]
    values = (
        np.log1p(survey.count),
        np.log1p(1e6 * survey.per_px),
        survey.area_share,
        np.log(diameters.mean()),
        diameters.std() / diameters.mean(),
        np.median([pore.length_px / pore.width_px for pore in pores]),
        np.log(neighbours.mean()),
        neighbours.std() / neighbours.mean(),
        survey.solitary_share or 0,
        np.mean([survey.is_open(pore) for pore in pores]),
        np.mean([pore.grey for pore in pores]),
        survey.wood_grey,
    )
    return list(map(float, values))


FEATURE = PoreStatistics
