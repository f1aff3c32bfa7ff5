"""Scores for detected boxes against labelled ones."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from woodlens.core.arrays import Array
from woodlens.core.board import Defect
from woodlens.core.labels import Region

# A kind with fewer labels has too noisy an AP to count towards the mean.
LEAST_LABELS = 20
# Enough to be the same defect, when only finding it matters.
LOOSE_OVERLAP = 0.3


class Scored(NamedTuple):
    """One picture's labels and detections."""

    regions: Sequence[Region]
    defects: Sequence[Defect]


def overlaps(box: Sequence[float], others: Array) -> Array:
    """Intersection over union of one box with each of n x 4 others."""
    shared = np.maximum(np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2]), 0).prod(axis=1)
    areas = (others[:, 2:] - others[:, :2]).prod(axis=1) + (box[2] - box[0]) * (box[3] - box[1])
    return shared / np.maximum(areas - shared, 1e-9)


def pair(regions: Sequence[Region], defects: Sequence[Defect], overlap: float) -> list[tuple[Defect, Region | None]]:
    """Each detection, best first, with the label that it overlaps most of those still free."""
    boxes, free = np.array([region.box for region in regions]).reshape(-1, 4), np.ones(len(regions), bool)
    pairs: list[tuple[Defect, Region | None]] = []
    for defect in sorted(defects, key=lambda defect: -defect.score):
        fits = overlaps(defect.box_px or (0, 0, 0, 0), boxes) * free
        if fits.max(initial=0) >= overlap:
            free[fits.argmax()] = False
            pairs.append((defect, regions[int(fits.argmax())]))
        else:
            pairs.append((defect, None))
    return pairs


def average_precision(pictures: Sequence[Scored], kind: str | None = None) -> float:
    """COCO's AP at an overlap of 0.5, for one kind or for all taken as one."""
    _, hits, labels = _ranked(pictures, kind, 0.5)
    if not labels or not len(hits):
        return 0.0
    precision = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(np.append(precision, 0)[np.searchsorted(hits / labels, np.linspace(0, 1, 101))].mean())


def detection_scores(pictures: Sequence[Scored]) -> dict[str, object]:
    counts = Counter(region.kind for picture in pictures for region in picture.regions)
    by_kind = {kind: round(average_precision(pictures, kind), 3) for kind in sorted(counts)}
    counted = [by_kind[kind] for kind, count in counts.items() if count >= LEAST_LABELS] or list(by_kind.values())
    mean = round(float(np.mean(counted)), 3) if counted else 0.0
    return {"map50": mean, "any_ap50": round(average_precision(pictures), 3), "ap50": by_kind}


def best_min_score(pictures: Sequence[Scored]) -> float | None:
    """The threshold with the highest F1 for finding defects of any kind. None if nothing was found."""
    scores, hits, labels = _ranked(pictures, None, LOOSE_OVERLAP)
    if not hits.any():
        return None
    return float(np.floor(100 * scores[np.argmax(hits / (np.arange(1, len(hits) + 1) + labels))]) / 100)


def _ranked(pictures: Sequence[Scored], kind: str | None, overlap: float) -> tuple[Array, Array, int]:
    """The detections' scores from the best down, the running count of hits, and the number of labels."""
    outcomes, labels = [], 0
    for regions, defects in pictures:
        own = [region for region in regions if kind in (None, region.kind)]
        labels += len(own)
        pairs = pair(own, [defect for defect in defects if kind in (None, defect.kind)], overlap)
        outcomes += [(defect.score, region is not None) for defect, region in pairs]
    outcomes.sort(key=lambda outcome: -outcome[0])
    return np.array([score for score, _ in outcomes]), np.cumsum([hit for _, hit in outcomes]), labels
