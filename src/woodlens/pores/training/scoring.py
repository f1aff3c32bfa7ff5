"""Scoring pore models against masks, and the report of those scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from woodlens.core import InputError
from woodlens.io import IMAGE_SUFFIXES, MaskedPhoto, PathLike, files_under, refuse_overwriting
from woodlens.pores.measurement import measure_pores
from woodlens.pores.model import PoreModel
from woodlens.pores.score import Hits, centres_of, count_hits
from woodlens.reports import FigureTable, decimal, write_page

_FIGURES = ("f1", "precision", "recall", "iou", "pixel_accuracy")


@dataclass(frozen=True)
class PoreReport:
    # None for a model that was trained on drawn pictures only.
    data: PathLike | None
    # What `score_pores` gave, by the method's name.
    scores: dict[str, dict[str, float]]
    failures: list[InputError]

    def records(self) -> list[dict[str, Any]]:
        return [{"method": method, **scores} for method, scores in self.scores.items()]

    def tables(self) -> list[FigureTable]:
        rows = [(name, own["photos"], *(decimal(own[key]) for key in _FIGURES)) for name, own in self.scores.items()]
        return [FigureTable("Pores against their masks", ("method", "photos", *_FIGURES), rows)]

    def write_page(self, path: PathLike) -> None:
        refuse_overwriting([path], files_under(Path(self.data), IMAGE_SUFFIXES) if self.data else [])
        title = f"Pores in {self.data or 'drawn pictures'}"
        write_page(path, "figures.html", title=title, notes=self.failures, tables=self.tables())


def score_pores(model: PoreModel, photos: Sequence[MaskedPhoto]) -> dict[str, float]:
    """F1 of the masks' centres, the overlap of all pore pixels, and the paper's share of pixels that agree."""
    hits, both, either, pixels = Hits(), 0, 0, 0
    for photo in photos:
        found = measure_pores(photo.picture, model=model, name=str(photo.path), force=True).mask
        hits += count_hits(found, centres_of(photo.pores))
        marked = cv2.resize((found > 0).astype(np.float32), photo.pores.shape[::-1]) > 0.5
        both += int((marked & (photo.pores > 0)).sum())
        either += int((marked | (photo.pores > 0)).sum())
        pixels += marked.size
    scores = {"f1": hits.f1, "precision": hits.precision, "recall": hits.recall, "iou": both / max(either, 1)}
    return {"photos": len(photos), **scores, "pixel_accuracy": 1 - (either - both) / pixels}
