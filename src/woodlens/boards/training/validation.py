"""Choosing a newly trained detector's score threshold, and the kinds that it assesses, from held-out boards."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from woodlens.boards.detector.grid import WORKING_SCALE, level, wood_colour
from woodlens.boards.detector.model import (
    LEAST_DOUBTFUL,
    UNCALIBRATED,
    Calibration,
    Detector,
    calibration_group,
    score_logit,
)
from woodlens.boards.detector.proposals import LONGEST_SEEN_ROWS
from woodlens.boards.training.canvas import Canvas
from woodlens.boards.training.drawn_marks import DRAWINGS, draw_defect
from woodlens.boards.training.examples import LEAST_TO_ASSESS, Example
from woodlens.boards.training.holdout import Holdout
from woodlens.boards.training.metrics import (
    LEAST_LABELS,
    DetectionScores,
    ScoredPicture,
    best_min_score,
    label_counts,
    overlaps,
    pair,
)
from woodlens.boards.training.options import DetectorOptions
from woodlens.boards.training.surfaces import SurfacePhotos
from woodlens.core import AREA_KINDS, HOLES, UNKNOWN, Array, InputError, Region, is_knot

USUAL_SCORE = 0.5
# Training pictures that are also searched for the old kinds, since the held-out ones have few of the rare kinds.
_MOST_RECHECKED = 150
# A new kind is assessed if its recall is surely above the first share. An old kind stays assessed unless its recall is
# surely under the second.
_SHOWN_FOUND, _SHOWN_LOST = 0.25, 0.5
# The starting model's guesses at a kind that it never met score lower, and losing those is the point of teaching.
_SURE = 0.5
_DRAWN_TRIES = 30


@dataclass(frozen=True)
class Validation:
    # On the held-out pictures, for the kinds that have labels. `before` is the starting model's.
    before: DetectionScores | None
    after: DetectionScores
    kinds_assessed: list[str]
    # The other kinds, each with the reason.
    not_assessed: dict[str, str]
    calibration: Calibration

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "kinds_assessed": self.kinds_assessed,
            "min_score": self.after.min_score,
            "calibration": self.calibration,
        }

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

    # A kind that nobody labelled says nothing about the threshold, unless the starting model stands in for its labels.
    named = [each.only(counts) for each in after[held_out]]
    min_score = choose_threshold(
        [each.only({*counts, *kept}) for each in after[held_out]], before[held_out], teacher, kept
    )
    remembered, labelled = count_kept(after, before, kept, min_score), count_finds(after[held_out], min_score)
    inherited = teacher.kinds_assessed if teacher else ()
    not_assessed = unreliable_kinds(student.kinds, counts, labelled, remembered, inherited)
    # These were learnt from drawings alone, so no label can show that they are found.
    drawn_kinds = [UNKNOWN, *(kind for kind in student.kinds if not counts[kind] and kind not in kept)]
    drawn = count_drawn(student, min_score, examples, drawn_kinds)
    for kind in drawn_kinds:
        not_assessed[kind] = f"only {drawn.found[kind]} of {drawn.labels[kind]} drawn examples were found"
        if drawn.bounds(kind)[0] > _SHOWN_LOST:
            del not_assessed[kind]

    def scores(name: str, answers: Sequence[ScoredPicture], threshold: float, **extras: Any) -> DetectionScores:
        return DetectionScores(name, answers[held_out], threshold, extras)

    still_found = round(remembered.found.total() / remembered.labels.total(), 4) if remembered.labels else None
    return Validation(
        scores("before", before, teacher.min_score) if teacher else None,
        scores("after", after, min_score, still_found=still_found),
        [kind for kind in dict.fromkeys([*student.kinds, UNKNOWN]) if kind not in not_assessed],
        not_assessed,
        fit_calibration(named, teacher.calibration if teacher else {}),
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
    """The starting model's detections away from any label, which stand in for labels of the kinds that have none."""
    defects = (defect for defect, region in pair(before.only(min_score=min_score)) if defect and not region)
    return [Region.from_box(each.kind, *each.box_px) for each in defects if each.box_px and each.kind in kinds]


def choose_threshold(
    after: Sequence[ScoredPicture], before: Sequence[ScoredPicture], start: Detector | None, kept: Sequence[str]
) -> float:
    """Kinds without labels are scored against the starting model, or their every find would be a false alarm."""
    usual = start.min_score if start else USUAL_SCORE
    completed = [
        new._replace(regions=[*new.regions, *as_labels(old, kept, usual)])
        for new, old in zip(after, before, strict=True)
    ]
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


def count_drawn(detector: Detector, min_score: float, examples: Sequence[Example], kinds: Collection[str]) -> Finds:
    """Try the detector on drawn defects of the `kinds` that no label shows.

    An area may get any area's name, and a hole any hole's, since rules still see it.
    An `unknown` may get any name at all.
    """
    rng, finds = np.random.default_rng(0), Finds(Counter(), Counter())
    for kind in (kind for kind in kinds for _ in range(_DRAWN_TRIES)):
        board = examples[int(rng.integers(len(examples)))].board_at(WORKING_SCALE)[0][:LONGEST_SEEN_ROWS]
        canvas = Canvas(rng, level(board, wood_colour(board)), np.ones(board.shape[:2]), (), SurfacePhotos())
        drawings = {UNKNOWN: ("dirt", "stamp"), "insect_hole": ("hole",)}.get(kind, (kind,))
        draw_defect(canvas, without=DRAWINGS.keys() - set(drawings))
        found = detector.detect(canvas.picture(), min_score=min_score)
        names = (*AREA_KINDS, UNKNOWN) if kind in AREA_KINDS else HOLES if kind in HOLES else (kind,)
        boxes = np.array([each.box for each in found if kind == UNKNOWN or each.kind in names]).reshape(-1, 4)
        if drawn := [region for region in canvas.regions if region.kind == kind]:
            finds.labels[kind] += 1
            finds.found[kind] += any(overlaps(region.box, boxes).any() for region in drawn)
    return finds


def fit_calibration(pictures: Sequence[ScoredPicture], start: Calibration) -> dict[str, list[float]]:
    """Platt scaling of each group's scores. With few held-out finds, it stays near the starting model's."""
    finds = [(defect, region is not None) for picture in pictures for defect, region in pair(picture) if defect]
    calibration = {}
    for group in ("knot", "other"):
        own = [(score_logit(each.score), real) for each, real in finds if calibration_group(each.kind) == group]
        logits, real = np.array([each for each in own if each[0] >= score_logit(LEAST_DOUBTFUL)]).reshape(-1, 2).T
        prior = np.array(start.get(group, UNCALIBRATED))
        calibration[group] = minimize(_platt_loss, prior, (logits, real, prior)).x.round(3).tolist()
    return calibration


def _platt_loss(line: Array, logits: Array, real: Array, prior: Array) -> float:
    scaled = line[0] * logits + line[1]
    return float((np.logaddexp(0, scaled) - real * scaled).sum() + np.square(line - prior).sum())
