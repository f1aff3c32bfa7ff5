"""Makes the features that need more than their settings: a backbone, a pore model, or the training spectra.

A maker returns the views of its feature. Samples are identified by the first. The others only add training rows.
"""

import hashlib
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from woodlens import pores
from woodlens.core import COUNTS, Array, UsageError, needs_extra
from woodlens.species.features.base import Feature
from woodlens.species.features.bigd import CENTRES, WINDOWS, Bigd
from woodlens.species.features.embedding import VIEWS, Embedding
from woodlens.species.features.pores import PoreStatistics
from woodlens.species.features.spectrum import SpectrumFeature
from woodlens.species.features.spectrum_preprocessing import parse_range
from woodlens.species.training.data_set import TrainingSet

DEFAULT_BACKBONE = "facebook/dinov2-small"
FAST_BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
# Further views help most when photos are few, and the head's memory grows with the square of the rows.
_MOST_ROWS = 8000


def embedding_views(
    training_set: TrainingSet,
    *,
    backbone: str = DEFAULT_BACKBONE,
    size: Annotated[int, Field(ge=32, le=1024)] = 224,
    views: Annotated[int, Field(ge=1, le=len(VIEWS))] = 2,
) -> list[Feature]:
    """The backbone's graph is cached, so only its first use needs torch."""

    def export() -> Array:
        with needs_extra("train"):
            from woodlens.species.training.backbone import export_backbone

        return np.frombuffer(export_backbone(backbone, size, training_set.log), np.uint8)

    graph = training_set.store.remembered(f"backbones/{_identity(backbone)}-{size}", export).tobytes()
    affordable = max(_MOST_ROWS // len(training_set.samples), 1)
    return [Embedding(graph=graph, size=size, view=view) for view in range(min(views, affordable))]


def bigd_views(
    training_set: TrainingSet, *, windows: PositiveInt = WINDOWS, centres: PositiveInt = CENTRES
) -> list[Feature]:
    return [Bigd(windows=windows, centre_count=centres)]


def pore_views(training_set: TrainingSet, *, pore_model: str | None = None) -> list[Feature]:
    model = pores.load_pore_model(pore_model)
    return [PoreStatistics(graph=model.graph, settings_json=model.settings.model_dump_json())]


def spectrum_views(
    training_set: TrainingSet,
    *,
    range: str = "all",
    snv: bool | None = None,
    derivative: Annotated[int, Field(ge=0, le=2)] = 1,
    window: NonNegativeInt = 0,
) -> list[Feature]:
    """Left unset, SNV is used only for raw counts, whose level depends on the lamp and the exposure."""
    if training_set.grid is None:
        raise UsageError("the method needs spectra: give a table with a spectrum column")
    grid = training_set.grid if range == "all" else training_set.grid.within(parse_range(range))
    spectra = [spectrum for sample in training_set.samples for spectrum in sample.spectra]
    snv = grid.y_unit == COUNTS if snv is None else snv
    return [SpectrumFeature.of(grid, spectra, snv=snv, derivative=derivative, window=window)]


def _identity(backbone: str) -> str:
    """A folder's weights may be replaced under the same name, so its files' sizes and times count too."""
    folder = Path(backbone)
    files = sorted(folder.resolve().iterdir()) if folder.is_dir() else []
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((backbone, stamps)).encode()).hexdigest()[:16]
