"""From a sample to rows of numbers. To add a feature, subclass `Feature`, give it a `kind`, and list it here."""

from woodlens.species.features.base import Feature
from woodlens.species.features.bigd import Bigd
from woodlens.species.features.embedding import Embedding
from woodlens.species.features.pores import PoreStatistics
from woodlens.species.features.spectrum import SpectrumFeature
from woodlens.species.features.texture import Cooccurrence, FirstOrder, LocalBinaryPatterns, Percentiles, Pixels

# Every run of `identify` imports these, so each feature imports its slow libraries inside its methods.
FEATURES: dict[str, type[Feature]] = {
    feature.kind: feature
    for feature in (
        Bigd,
        Embedding,
        FirstOrder,
        Cooccurrence,
        LocalBinaryPatterns,
        Percentiles,
        Pixels,
        PoreStatistics,
        SpectrumFeature,
    )
}
