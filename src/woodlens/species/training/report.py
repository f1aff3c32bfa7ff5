"""The results of one classifier, or of several on the same photos: as JSON, as tables, and as a page."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from woodlens.core import Array, InputError, Sample, noun, resize
from woodlens.io import PathLike, read_photo, refuse_overwriting
from woodlens.ml import statistics
from woodlens.reports import Curve, FigureTable, decimal, percent, picture_address, plot_address, write_page
from woodlens.species.features.base import central_square
from woodlens.species.training.outcomes import UNTAUGHT, Outcomes, paired_tests

_MISTAKES_SHOWN = 12
_PICTURE_SIDE = 224
# A share of fewer photos is mostly noise.
_LEAST_IN_BIN = 10
_COMPARED = ("accuracy", "95% interval", "kappa", "kappa's variance", "seconds to fit", "ms a photo")
_CLASS_SHARES = ("precision", "sensitivity", "specificity", "omission", "commission")


@dataclass(frozen=True)
class ClassifierReport:
    # What the data is called.
    source: str
    # A sentence on how the answers were obtained.
    basis: str
    outcomes: list[Outcomes]
    notes: list[str]
    failures: list[InputError]

    def records(self) -> list[dict[str, Any]]:
        """One a method. With several, `versus` has its tests against each of the others."""
        records = []
        for method in self.outcomes:
            versus = [paired_tests(method, other) for other in self.outcomes if other is not method]
            records.append(method.to_dict() | ({"versus": versus} if versus else {}) | {"notes": self.notes})
        return records

    def tables(self) -> list[FigureTable]:
        return self._overview() if len(self.outcomes) > 1 else [class_table(self.outcomes[0]), *self._overview()]

    def write_page(self, path: PathLike) -> None:
        refuse_overwriting([path], (file for sample in self.outcomes[0].answers.samples for file in sample.files))
        write_page(
            path,
            "classifier.html",
            title=f"{', '.join(each.method for each in self.outcomes)} on {self.source}",
            basis=self.basis,
            notes=[*self.notes, *(f"Skipped {failure}" for failure in self.failures)],
            tables=self._overview(),
            sections=[_section(each) for each in self.outcomes],
        )

    def _overview(self) -> list[FigureTable]:
        summaries = [each.summary() for each in self.outcomes]
        columns = [_summary_cells(summary, noun(self.outcomes[0].answers.samples)) for summary in summaries]
        names = [name for name in columns[0] if any(column[name] != "-" for column in columns)]
        if len(columns) == 1:
            return [
                FigureTable("Overall", ("method", summaries[0]["method"]), [(name, columns[0][name]) for name in names])
            ]
        names = [name for name in names if name in _COMPARED]
        rows = [
            [each.method, *(column[name] for name in names)]
            for each, column in zip(self.outcomes, columns, strict=True)
        ]
        header = ("pair", "gain in accuracy", "95% interval", "p (bootstrap)", "Z of kappas", "p (Z test)")
        pairs = [_pair_cells(first, second) for first, second in combinations(self.outcomes, 2)]
        return [FigureTable("Overall", ("method", *names), rows), FigureTable("Differences", header, pairs)]


def class_table(outcomes: Outcomes) -> FigureTable:
    rows = [
        (
            row["label"],
            row["photos"],
            *(percent(row[key]) for key in _CLASS_SHARES),
            decimal(row["kappa"]),
            decimal(row["auc"]),
        )
        for row in outcomes.per_class()
    ]
    return FigureTable("By class", ("class", noun(outcomes.answers.samples), *_CLASS_SHARES, "kappa", "ROC area"), rows)


def _summary_cells(summary: dict[str, Any], samples: str) -> dict[str, str]:
    return {
        f"{samples} scored": str(summary["photos"]),
        "accuracy": percent(summary["accuracy"]),
        "95% interval": _interval(summary["accuracy_95"]),
        "mean accuracy of the classes": percent(summary["mean_class_accuracy"]),
        "accuracy with one answer a group": percent(summary["group_accuracy"]),
        "kappa": decimal(summary["kappa"]),
        "kappa's variance": decimal(summary["kappa_variance"], 6),
        "calibration error": percent(summary["calibration_error"]),
        f"taught {samples} called unknown": percent(summary["unknown_of_known"]),
        f"{samples} of classes not taught": str(summary["strangers"] or "-"),
        "of those, called unknown": percent(summary["unknown_of_strangers"]),
        "ROC area of familiarity": decimal(summary["familiarity_auc"]),
        "seconds to fit": decimal(summary.get("fit_seconds"), 2),
        "ms a photo": decimal(summary.get("photo_ms"), 1),
    }


def _pair_cells(first: Outcomes, second: Outcomes) -> tuple[str, ...]:
    tests = paired_tests(first, second)
    return (
        f"{first.method} over {second.method}",
        percent(tests["accuracy_gain"]),
        _interval(tests["accuracy_gain_95"]),
        _p_value(tests["bootstrap_p"]),
        decimal(tests["z"], 2),
        _p_value(tests["z_p"]),
    )


def _p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else decimal(p)


def _interval(ends: list[float] | None) -> str:
    return "-" if ends is None else " to ".join(map(percent, ends))


def _section(outcomes: Outcomes) -> dict[str, Any]:
    known, answers = outcomes.known, outcomes.answers
    truths = known.labels[:, None] == np.arange(len(outcomes.classes))
    untaught = answers.labels == UNTAUGHT
    stated, achieved, counts = statistics.reliability(known.confidence, known.right)
    steady = counts >= min(_LEAST_IN_BIN, counts.max())
    return {
        "method": outcomes.method,
        "matrix": outcomes.matrix,
        "classes": class_table(outcomes),
        "roc": _roc("All classes pooled (each alone in grey)", truths.ravel(), known.probabilities.ravel()),
        "class_rocs": [
            _roc(name, truth, scores)
            for name, truth, scores in zip(outcomes.classes, truths.T, known.probabilities.T, strict=True)
            if truth.any() and not truth.all()
        ],
        "reliability": Curve("On the dashed line, a probability means what it says.", stated[steady], achieved[steady]),
        "untaught_roc": _roc("By familiarity", untaught, -answers.familiarity) if untaught.any() else None,
        "mistakes": _mistakes(outcomes),
    }


def _roc(name: str, positive: Array, scores: Array) -> Curve:
    false_rates, true_rates, _ = roc_curve(positive, scores)
    return Curve(f"{name}: area {statistics.roc_area(positive, scores):.3f}", false_rates, true_rates)


def _mistakes(outcomes: Outcomes) -> list[dict[str, Any]]:
    known = outcomes.known
    mistakes = []
    for at in [at for at in np.argsort(-known.confidence) if not known.right[at]][:_MISTAKES_SHOWN]:
        sample, predicted = known.samples[at], known.best[at]
        typical = sorted(
            np.flatnonzero(known.labels == predicted), key=lambda other: -known.probabilities[other, predicted]
        )[:1]
        mistakes.append(
            {
                "name": sample.name,
                "label": sample.label,
                "taken_for": outcomes.classes[predicted],
                "probability": known.confidence[at],
                "unknown": known.familiarity[at] < outcomes.least_familiarity,
                "pictures": [_picture(known.samples[shown]) for shown in (at, *typical)],
            }
        )
    return mistakes


def _picture(sample: Sample) -> str:
    if sample.photo is None:
        return plot_address(sample.spectra, inches=(3.2, 3.2))
    pixels = read_photo(sample.photo, least_side=_PICTURE_SIDE).pixels
    return picture_address(resize(central_square(pixels, min(pixels.shape[:2])), _PICTURE_SIDE, _PICTURE_SIDE))
