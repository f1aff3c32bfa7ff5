"""What a newly trained detector can be trusted with: its score threshold, and the kinds that it assesses."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from woodlens.boards.detect import Detector
from woodlens.boards.grid import WORKING_SCALE, wood_colour
from woodlens.core.kinds import UNKNOWN, is_knot
from woodlens.core.labels import Region
from woodlens.evaluation.detection import LEAST_LABELS, Scored, best_min_score, label_counts, pair
from woodlens.training.detector.examples import LEAST_TO_ASSESS, Example
from woodlens.training.detector.foreign import draw_foreign, well_taught

USUAL_SCORE = 0.5
# A new kind must be shown to be found more often than the first share, and an old one less often than the second.
_SHOWN_FOUND, _SHOWN_LOST = 0.25, 0.5
# The starting model's guesses at a kind that it never met score lower, and losing those is the point of teaching.
_SURE = 0.5
_FOREIGN_TRIES, _FOREIGN_ROWS, _LEAST_FOREIGN_MM2 = 60, 224, 400


class Finds(NamedTuple):
    """By kind, how many labels there were, and how many of them were found."""

    labels: Counter[str]
    found: Counter[str]

    def bounds(self, kind: str) -> tuple[float, float]:
        """Wilson's 95% interval for the share found."""
        count, found, z = self.labels[kind], self.found[kind], 1.96
        spread = z * math.sqrt(found * (count - found) / max(count, 1) + z * z / 4)
        return (found + z * z / 2 - spread) / (count + z * z), (found + z * z / 2 + spread) / (count + z * z)


def as_labels(before: Scored, kinds: Collection[str], min_score: float) -> list[Region]:
    """The starting model's detections, which stand in for labels of the kinds that have none."""
    defects = before.only(kinds, min_score).defects
    return [Region.from_box(defect.kind, *defect.box_px) for defect in defects if defect.box_px]


def choose_threshold(
    after: Sequence[Scored], before: Sequence[Scored], start: Detector | None, kept: Sequence[str]
) -> float:
    """Kinds without labels are scored against the starting model, or their every find would be a false alarm."""
    usual = start.min_score if start else USUAL_SCORE
    completed = []
    for new, old in zip(after, before, strict=True):
        unlabelled = [defect for defect, region in pair(old.only(min_score=usual)) if defect and not region]
        completed.append(new._replace(regions=[*new.regions, *as_labels(Scored((), unlabelled), kept, usual)]))
    # A handful of labels would move the threshold by chance, and with it every old kind.
    return best_min_score(completed, usual) if label_counts(completed).total() >= LEAST_LABELS else usual


def count_finds(pictures: Sequence[Scored], min_score: float, *, exact: bool = False) -> Finds:
    """Unless `exact`, a knot counts as found under any knot's name: rules still see it."""
    finds = Finds(Counter(), Counter())
    for defect, region in (each for picture in pictures for each in pair(picture.only(min_score=min_score))):
        if region:
            finds.labels[region.kind] += 1
            if defect and (defect.kind == region.kind or (not exact and is_knot(defect.kind) and is_knot(region.kind))):
                finds.found[region.kind] += 1
    return finds


def count_kept(after: Sequence[Scored], before: Sequence[Scored], kept: Sequence[str], min_score: float) -> Finds:
    """How much of what the starting model was sure of the new one still finds, under the same name."""
    pictures = [Scored(as_labels(old, kept, _SURE), new.defects) for new, old in zip(after, before, strict=True)]
    return count_finds(pictures, min_score, exact=True)


def doubts(
    kinds: Sequence[str], taught: Counter[str], labelled: Finds, remembered: Finds, inherited: Collection[str]
) -> dict[str, str]:
    """The kinds that are not assessed, each with the reason. A board without one then proves nothing."""
    reasons = {}
    for kind in kinds:
        finds, what = (labelled, "held-out labels") if taught[kind] else (remembered, "of the starting model's finds")
        evidence = f"{finds.found[kind]} of {finds.labels[kind]} {what} were found"
        lowest, highest = finds.bounds(kind)
        if kind in inherited:
            if highest < _SHOWN_LOST:
                reasons[kind] = f"only {evidence}"
        elif not taught[kind]:
            reasons[kind] = "it has no labels here, and the starting model did not assess it"
        elif taught[kind] < LEAST_TO_ASSESS:
            reasons[kind] = f"{taught[kind]} labels were taught, and {LEAST_TO_ASSESS} are needed"
        elif lowest < _SHOWN_FOUND:
            reasons[kind] = f"{evidence}, too few to rely on: label more, or train for longer"
    return reasons


def doubt_unknown(detector: Detector, min_score: float, examples: Sequence[Example]) -> dict[str, str]:
    """No label shows what is foreign, so the model is tried on drawn wane, rot and paint."""
    rng, finds, taught = np.random.default_rng(0), Finds(Counter(), Counter()), well_taught(examples)
    for index in rng.integers(len(examples), size=_FOREIGN_TRIES):
        picture = examples[index].board_at(WORKING_SCALE)[0][:_FOREIGN_ROWS].copy()
        wood, colour = np.ones(picture.shape[:2], np.uint8), np.array(wood_colour(picture))
        mark = draw_foreign(rng, picture, wood, colour, taught)
        if mark.extent.sum() * math.prod(WORKING_SCALE) > _LEAST_FOREIGN_MM2:
            finds.labels[UNKNOWN] += 1
            finds.found[UNKNOWN] += any(find.kind == UNKNOWN for find in detector.detect(picture, min_score=min_score))
    if finds.bounds(UNKNOWN)[0] > _SHOWN_LOST:
        return {}
    return {UNKNOWN: f"only {finds.found[UNKNOWN]} of {finds.labels[UNKNOWN]} drawn foreign patches were found"}
