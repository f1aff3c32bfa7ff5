"""Scoring pore models against masks or marked centres, and the report of those scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from woodlens.core import Array, InputError
from woodlens.io import IMAGE_SUFFIXES, MaskedPhoto, PathLike, files_under, refuse_overwriting
from woodlens.pores.measurement import measure_pores
from woodlens.pores.model import PoreModel
from woodlens.reports import FigureTable, decimal, write_page

_FIGURES = ("f1", "precision", "recall", "iou", "pixel_accuracy")


@dataclass(frozen=True)
class Hits:
    hits: int = 0
    missed: int = 0
    false: int = 0

    def __add__(self, other: Hits) -> Hits:
        return Hits(self.hits + other.hits, self.missed + other.missed, self.false + other.false)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.missed + self.false, 1)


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
    """F1 counts whole pores, and IoU their pixels. Pixel accuracy is the figure that Wang and Zhao report."""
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


def centres_of(pores: Array) -> Array:
    """Each numbered pore's x and y, as shares of the picture's width and height."""
    rows, columns = np.nonzero(pores)
    owner = pores[rows, columns] - 1
    sums = np.column_stack([np.bincount(owner, places + 0.5) for places in (columns, rows)])
    return sums / np.bincount(owner)[:, None] / pores.shape[::-1]


def count_hits(pores: Array, marks: Array, within: tuple[float, float, float, float] = (0, 0, 1, 1)) -> Hits:
    """Match marked centres to the pores that they lie in, one to one. Only the box `within` is scored.

    `marks` and the box are shares of the picture's sides. A pore is not false if its mark lies just outside the box.
    """

    def inside(points: Array) -> Array:
        return np.asarray(((points >= within[:2]) & (points <= within[2:])).all(axis=1))

    columns, rows = (marks * pores.shape[::-1]).astype(int).T
    under = pores[rows, columns]
    hits = len(set(under[inside(marks)].tolist()) - {0})
    found = np.flatnonzero(inside(centres_of(pores))) + 1
    return Hits(hits, int(inside(marks).sum()) - hits, len(set(found.tolist()) - set(under.tolist())))
