"""Khoury Junior et al.'s 36 colour percentiles, with the whole photo as one block."""

from woodlens.core import Array, Picture
from woodlens.ml import FEATURE_NAMES, percentile_features
from woodlens.species.features.base import Feature


class Percentiles(Feature):
    def extract(self, picture: Picture) -> Array:
        return percentile_features(picture, *picture.shape[:2])[0]

    def column_names(self, count: int) -> list[str]:
        return list(FEATURE_NAMES)


FEATURE = Percentiles
