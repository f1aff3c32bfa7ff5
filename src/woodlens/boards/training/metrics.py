"""Scores for detected boxes against labelled ones."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from woodlens.core import Array, Axis, Defect, Region, Scale, defect_size, is_knot

# A kind with fewer labels has too noisy an AP to count towards the mean.
LEAST_LABELS = 20
# COCO's overlap for AP, and one that is enough to be the same defect when only finding it matters.
AP_OVERLAP, LOOSE_OVERLAP = 0.5, 0.3
_THRESHOLDS = np.arange(5, 96) / 100
# Thresholds whose F1 is this near the best are as good, on the few boards that are held out.
_F1_NOISE = 0.005


class ScoredPicture(NamedTuple):
    """One picture's labels and detections."""

    regions: Sequence[Region]
    defects: Sequence[Defect]
    scale: Scale | None = None
    along: Axis | None = None

    def only(self, kinds: Collection[str] | None = None, min_score: float = 0) -> ScoredPicture:
        regions = [region for region in self.regions if kinds is None or region.kind in kinds]
        defects = [each for each in self.defects if (kinds is None or each.kind in kinds) and each.score >= min_score]
        return self._replace(regions=regions, defects=defects)


class Pair(NamedTuple):
    """A label that was missed has no defect, and a false alarm no region."""

    defect: Defect | None
    region: Region | None


def overlaps(box: Sequence[float], others: Array) -> Array:
    """Intersection over union of one box with each of n x 4 others."""
    shared = np.maximum(np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2]), 0).prod(axis=1)
    areas = (others[:, 2:] - others[:, :2]).prod(axis=1) + (box[2] - box[0]) * (box[3] - box[1])
    return shared / np.maximum(areas - shared, 1e-9)


def pair(picture: ScoredPicture, overlap: float = LOOSE_OVERLAP, *, first: Collection[str] = ()) -> Iterator[Pair]:
    """Each detection, best first, with the free label of any kind that it overlaps most. Then the labels left over.

    Detections of the kinds in `first` choose before all others.
    """
    regions = picture.regions
    boxes, free = np.array([region.box for region in regions]).reshape(-1, 4), np.ones(len(regions), bool)
    for defect in sorted(picture.defects, key=lambda defect: (defect.kind not in first, -defect.score)):
        fits = overlaps(defect.box_px or (0, 0, 0, 0), boxes) * free if free.any() else np.zeros(1)
        if fits.max() >= overlap:
            free[fits.argmax()] = False
        yield Pair(defect, regions[int(fits.argmax())] if fits.max() >= overlap else None)
    yield from (Pair(None, region) for region in compress(regions, free))


def precision_recall(pictures: Sequence[ScoredPicture], kinds: Collection[str] | None = None) -> tuple[Array, Array]:
    """Recall, and the best precision at that recall or more, with the kinds taken as one."""
    _, hits, labels = _ranked([picture.only(kinds) for picture in pictures], AP_OVERLAP)
    return hits / max(labels, 1), np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]


def average_precision(pictures: Sequence[ScoredPicture], kinds: Collection[str] | None = None) -> float:
    """COCO's AP at an overlap of 0.5."""
    recall, precision = precision_recall(pictures, kinds)
    return float(np.append(precision, 0)[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


def label_counts(pictures: Sequence[ScoredPicture]) -> Counter[str]:
    return Counter(region.kind for picture in pictures for region in picture.regions)


def mean_of_kinds(by_kind: dict[str, float], counts: Counter[str]) -> float:
    """Over the kinds with enough labels or, on a small set where none has, over all."""
    counted = [by_kind[kind] for kind, count in counts.items() if count >= LEAST_LABELS]
    return float(np.mean(counted or list(by_kind.values()) or [0]))


def size_error_mm(picture: ScoredPicture, defect: Defect, region: Region) -> float | None:
    if defect.box_px is None or defect.along_mm is None or defect.across_mm is None:
        return None
    found, labelled = (np.ptp(np.reshape(box, (2, 2)), axis=0) for box in (defect.box_px, region.box))
    # Without a scale the board's width gave one, for square pixels.
    scale = picture.scale or (np.ptp(defect.along_mm) + np.ptp(defect.across_mm)) / found.sum()
    sides = [(size * scale)[:: -1 if picture.along == "x" else 1] for size in (found, labelled)]
    sizes = [defect_size(region.kind, along=along, across=across) for across, along in sides]
    return float(abs(sizes[0] - sizes[1]))


def best_min_score(pictures: Sequence[ScoredPicture], usual: float) -> float:
    """The threshold with the highest F1 for finding defects of any kind; of equals, the nearest to `usual`."""
    scores, hits, labels = _ranked(pictures, LOOSE_OVERLAP)
    reported = np.searchsorted(-scores, -_THRESHOLDS, side="right")
    f1 = 2 * np.append(0, hits)[reported] / np.maximum(reported + labels, 1)
    equals = _THRESHOLDS[f1 >= f1.max() - _F1_NOISE]
    return float(equals[np.abs(equals - usual).argmin()])


def _ranked(pictures: Sequence[ScoredPicture], overlap: float) -> tuple[Array, Array, int]:
    """The detections' scores from the best down, the running count of hits, and the number of labels."""
    pairs = (each for picture in pictures if picture.defects for each in pair(picture, overlap))
    outcomes = sorted(((defect.score, bool(region)) for defect, region in pairs if defect), key=lambda each: -each[0])
    labels = sum(len(picture.regions) for picture in pictures)
    return np.array([score for score, _ in outcomes]), np.cumsum([hit for _, hit in outcomes]), labels


@dataclass(frozen=True)
class DetectionScores:
    method: str
    # With detections well under `min_score`, which AP needs.
    pictures: Sequence[ScoredPicture]
    min_score: float
    extras: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> list[tuple[int, Pair]]:
        """What `inspect` would report against the labels, each with its picture's index.

        A kind that has no label in any picture was not looked for, so its finds may be real and are no false alarms.
        """
        labelled = label_counts(self.pictures)
        reported = (picture.only(min_score=self.min_score) for picture in self.pictures)
        return [
            (index, each)
            for index, picture in enumerate(reported)
            for each in pair(picture, first=labelled)
            if each.region or (each.defect and each.defect.kind in labelled)
        ]

    @cached_property
    def record(self) -> dict[str, Any]:
        counts = label_counts(self.pictures)
        labelled = [kind for kind, _ in counts.most_common()]
        by_kind = {kind: average_precision(self.pictures, [kind]) for kind in labelled}
        reported = [picture.only(min_score=self.min_score) for picture in self.pictures]
        at_threshold = {kind: average_precision(reported, [kind]) for kind in labelled}
        unjudged = Counter(defect.kind for picture in reported for defect in picture.defects)
        unjudged -= Counter(defect.kind for _, (defect, _) in self.pairs if defect)
        knots = self._tally({kind for kind in labelled if is_knot(kind)})
        return {
            "method": self.method,
            "map50": round(mean_of_kinds(by_kind, counts), 4),
            "any_ap50": round(average_precision(self.pictures), 4),
            "ap50": {kind: round(value, 4) for kind, value in by_kind.items()},
            "pictures": len(self.pictures),
            "min_score": self.min_score,
            "map50_at_min_score": round(mean_of_kinds(at_threshold, counts), 4),
            **self._tally(set(labelled)),
            "unlabelled_finds": dict(unjudged.most_common()),
            "knots_found": knots["found"],
            "knot_size_error_mm": knots["size_error_mm"],
            "kinds": {kind: self._tally({kind}) for kind in labelled},
            **self.extras,
        }

    def _tally(self, kinds: set[str]) -> dict[str, Any]:
        """A label is found if a detection of any kind lies on it, and named if that has its kind."""
        own = [(index, defect, region) for index, (defect, region) in self.pairs if region and region.kind in kinds]
        found = [(self.pictures[index], defect, region) for index, defect, region in own if defect]
        errors = [error for each in found if (error := size_error_mm(*each)) is not None]
        return {
            "labels": len(own),
            "found": round(len(found) / len(own), 4) if own else None,
            "named": round(sum(defect.kind == region.kind for _, defect, region in found) / len(own), 4)
            if own
            else None,
            "false_alarms": sum(not region and defect.kind in kinds for _, (defect, region) in self.pairs if defect),
            "size_error_mm": round(float(np.mean(errors)), 2) if errors else None,
        }
