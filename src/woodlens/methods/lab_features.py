"""Making the features that need more than their settings: a pore model, or the training spectra."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from woodlens.core.errors import UsageError
from woodlens.core.spectrum import COUNTS
from woodlens.features.base import Feature
from woodlens.features.bigd import CENTRES, WINDOWS, Bigd
from woodlens.features.spectrum_grid import parse_range
from woodlens.methods.lesson import Lesson


def bigd_views(lesson: Lesson, *, windows: PositiveInt = WINDOWS, centres: PositiveInt = CENTRES) -> list[Feature]:
    return [Bigd(windows=windows, centre_count=centres)]


def pore_views(lesson: Lesson, *, pore_model: str | None = None) -> list[Feature]:
    from woodlens.features.pores import PoreStatistics
    from woodlens.pores.model import GRAPH, load_pore_model

    model = load_pore_model(pore_model)
    return [PoreStatistics(graph=model.file.graphs[GRAPH], settings_json=model.settings.model_dump_json())]


def spectrum_views(
    lesson: Lesson,
    *,
    range: str = "all",
    snv: bool | None = None,
    derivative: Annotated[int, Field(ge=0, le=2)] = 1,
    window: NonNegativeInt = 0,
) -> list[Feature]:
    """Left unset, SNV is used only for raw counts, whose level depends on the lamp and the exposure."""
    from woodlens.features.spectrum import SpectrumFeature

    if lesson.grid is None:
        raise UsageError("the method needs spectra: give a table with a spectrum column")
    grid = lesson.grid if range == "all" else lesson.grid.within(parse_range(range))
    spectra = [spectrum for sample in lesson.samples for spectrum in sample.spectra]
    snv = grid.y_unit == COUNTS if snv is None else snv
    return [SpectrumFeature.of(grid, spectra, snv=snv, derivative=derivative, window=window)]
