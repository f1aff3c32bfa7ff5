"""Choosing a newly trained detector's score threshold, and the kinds that it assesses, from held-out boards."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from woodlens.boards.detector.grid import WORKING_SCALE, wood_colour
from woodlens.boards.detector.model import Detector
from woodlens.boards.training.drawn_marks import draw_foreign, well_taught
from woodlens.boards.training.examples import LEAST_TO_ASSESS, Example
from woodlens.boards.training.holdout import Holdout
from woodlens.boards.training.metrics import (
    LEAST_LABELS,
    DetectionScores,
    ScoredPicture,
    best_min_score,
    label_counts,
    pair,
)
from woodlens.boards.training.options import DetectorOptions
from woodlens.core import UNKNOWN, InputError, Region, count_kinds, is_knot

USUAL_SCORE = 0.5
# Training pictures that are also searched for the old kinds, since the held-out ones have few of the rare kinds.
_MOST_RECHECKED = 150
# A new kind is assessed if its recall is surely above the first share. An old kind stays assessed unless its recall is
# surely under the second.
_SHOWN_FOUND, _SHOWN_LOST = 0.25, 0.5
# The starting model's guesses at a kind that it never met score lower, and losing those is the point of teaching.
_SURE = 0.5
_FOREIGN_TRIES, _FOREIGN_ROWS, _LEAST_FOREIGN_MM2 = 60, 224, 400


@dataclass(frozen=True)
class Validation:
    # On the held-out pictures, for the kinds that have labels. `before` is the starting model's.
    before: DetectionScores | None
    after: DetectionScores
    kinds_assessed: list[str]
    # The other kinds, each with the reason.
    not_assessed: dict[str, str]

    @property
    def settings(self) -> dict[str, Any]:
        return {"kinds_assessed": self.kinds_assessed, "min_score": self.after.min_score}

    @property
    def scores(self) -> dict[str, Any]:
        scores = {name: value for name, value in self.after.record.items() if name != "method"}
        if self.before:
            scores["before"] = {name: self.before.record[name] for name in ("map50", "ap50")}
        return scores


def validate(
    student: Detector,
    teacher: Detector | None,
    kept: Sequence[str],
    split: Holdout,
    examples: Sequence[Example],
    options: DetectorOptions,
    failures: list[InputError],
) -> Validation:
    """Score a new detector beside the one that it started from, if any. `kept` are the old kinds without labels."""
    counts = Counter(region.kind for example in examples for region in example.regions)
    rechecked = split.taught[:: len(split.taught) // _MOST_RECHECKED + 1] if kept else []
    pictures, held_out = [*split.held_out, *rechecked], slice(len(split.held_out))
    after = options.detect(pictures, student, failures)
    before = options.detect(pictures, teacher, failures) if teacher else [ScoredPicture((), ())] * len(after)

    # Nobody labels unknown defects, so they say nothing about the threshold.
    named = [each.only(student.kinds) for each in after[held_out]]
    min_score = choose_threshold(named, before[held_out], teacher, kept)
    remembered, labelled = count_kept(after, before, kept, min_score), count_finds(after[held_out], min_score)
    not_assessed = unreliable_kinds(
        student.kinds, counts, labelled, remembered, teacher.kinds_assessed if teacher else ()
    ) | check_unknown(student, min_score, examples)

    def scores(name: str, answers: Sequence[ScoredPicture], threshold: float, **extras: Any) -> DetectionScores:
        kinds = {*counts, *count_kinds(split.held_out)}
        return DetectionScores(name, [each.only(kinds) for each in answers[held_out]], threshold, extras)

    still_found = round(remembered.found.total() / remembered.labels.total(), 4) if remembered.labels else None
    return Validation(
        scores("before", before, teacher.min_score) if teacher else None,
        scores("after", after, min_score, still_found=still_found),
        [kind for kind in dict.fromkeys([*student.kinds, UNKNOWN]) if kind not in not_assessed],
        not_assessed,
    )


class Finds(NamedTuple):
    """By kind, how many labels there were, and how many of them were found."""

    labels: Counter[str]
    found: Counter[str]

    def bounds(self, kind: str) -> tuple[float, float]:
        """Wilson's 95% interval for the share found."""
        count, found, z = self.labels[kind], self.found[kind], 1.96
        spread = z * math.sqrt(found * (count - found) / max(count, 1) + z * z / 4)
        return (found + z * z / 2 - spread) / (count + z * z), (found + z * z / 2 + spread) / (count + z * z)


def as_labels(before: ScoredPicture, kinds: Collection[str], min_score: float) -> list[Region]:
    """The starting model's detections, which stand in for labels of the kinds that have none."""
    defects = before.only(kinds, min_score).defects
    return [Region.from_box(defect.kind, *defect.box_px) for defect in defects if defect.box_px]


def choose_threshold(
    after: Sequence[ScoredPicture], before: Sequence[ScoredPicture], start: Detector | None, kept: Sequence[str]
) -> float:
    """Kinds without labels are scored against the starting model, or their every find would be a false alarm."""
    usual = start.min_score if start else USUAL_SCORE
    completed = []
    for new, old in zip(after, before, strict=True):
        unlabelled = [defect for defect, region in pair(old.only(min_score=usual)) if defect and not region]
        completed.append(new._replace(regions=[*new.regions, *as_labels(ScoredPicture((), unlabelled), kept, usual)]))
    # A handful of labels would move the threshold by chance, and with it every old kind.
    return best_min_score(completed, usual) if label_counts(completed).total() >= LEAST_LABELS else usual


def count_finds(pictures: Sequence[ScoredPicture], min_score: float, *, exact: bool = False) -> Finds:
    """Unless `exact`, a knot counts as found under any knot's name: rules still see it."""
    finds = Finds(Counter(), Counter())
    for defect, region in (each for picture in pictures for each in pair(picture.only(min_score=min_score))):
        if region:
            finds.labels[region.kind] += 1
            if defect and (defect.kind == region.kind or (not exact and is_knot(defect.kind) and is_knot(region.kind))):
                finds.found[region.kind] += 1
    return finds


def count_kept(
    after: Sequence[ScoredPicture], before: Sequence[ScoredPicture], kept: Sequence[str], min_score: float
) -> Finds:
    """How much of what the starting model was sure of the new one still finds, under the same name."""
    pictures = [ScoredPicture(as_labels(old, kept, _SURE), new.defects) for new, old in zip(after, before, strict=True)]
    return count_finds(pictures, min_score, exact=True)


def unreliable_kinds(
    kinds: Sequence[str], taught: Counter[str], labelled: Finds, remembered: Finds, inherited: Collection[str]
) -> dict[str, str]:
    """The kinds that are not assessed, each with the reason. A grade that depends on one is provisional."""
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


def check_unknown(detector: Detector, min_score: float, examples: Sequence[Example]) -> dict[str, str]:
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
