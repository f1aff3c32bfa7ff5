"""Making the features that need more than their settings: a pore model, or the training spectra."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from woodlens.core import COUNTS, UsageError
from woodlens.species.features.base import Feature
from woodlens.species.features.bigd import CENTRES, WINDOWS, Bigd
from woodlens.species.features.spectrum_grid import parse_range
from woodlens.species.training.training_set import TrainingSet


def bigd_views(
    training_set: TrainingSet, *, windows: PositiveInt = WINDOWS, centres: PositiveInt = CENTRES
) -> list[Feature]:
    return [Bigd(windows=windows, centre_count=centres)]


def pore_views(training_set: TrainingSet, *, pore_model: str | None = None) -> list[Feature]:
    from woodlens.pores import load_pore_model
    from woodlens.species.features.pores import PoreStatistics

    model = load_pore_model(pore_model)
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
    from woodlens.species.features.spectrum import SpectrumFeature

    if training_set.grid is None:
        raise UsageError("the method needs spectra: give a table with a spectrum column")
    grid = training_set.grid if range == "all" else training_set.grid.within(parse_range(range))
    spectra = [spectrum for sample in training_set.samples for spectrum in sample.spectra]
    snv = grid.y_unit == COUNTS if snv is None else snv
    return [SpectrumFeature.of(grid, spectra, snv=snv, derivative=derivative, window=window)]
