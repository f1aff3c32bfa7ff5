"""The results of one detector, or of several on the same pictures: as JSON, as tables, and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from woodlens.core.errors import InputError
from woodlens.core.labels import LabelledPicture
from woodlens.evaluation.detection import LEAST_LABELS, precision_recall
from woodlens.evaluation.detection_mistakes import mistake_galleries
from woodlens.evaluation.detection_outcomes import DetectionOutcomes
from woodlens.evaluation.page import Curve, FigureTable, decimal, percent, write_page
from woodlens.io.files import PathLike, refuse_overwriting

_LEGEND = (
    f"map50 is the mean AP over the kinds with at least {LEAST_LABELS} labels, or over all if none has. "
    "The other figures are at the model's score threshold: a label is found if a detection of any kind overlaps "
    "it by 0.3, and named if that has its kind too."
)


@dataclass(frozen=True)
class DetectionReport:
    source: str
    # How the answers were come by.
    basis: str
    pictures: Sequence[LabelledPicture]
    outcomes: Sequence[DetectionOutcomes]
    notes: Sequence[str]
    failures: Sequence[InputError]
    inputs: Sequence[Path] = ()

    def records(self) -> list[dict[str, Any]]:
        return [each.record | {"notes": list(self.notes)} for each in self.outcomes]

    def tables(self) -> list[FigureTable]:
        return [_kind_table(self.outcomes[0]) if len(self.outcomes) == 1 else self._ap_table(), self._overview()]

    def write_page(self, path: PathLike) -> None:
        refuse_overwriting([path], self.inputs)
        write_page(
            path,
            "detector.html",
            title=f"{', '.join(each.method for each in self.outcomes)} on {self.source}",
            basis=f"{self.basis} {_LEGEND}",
            notes=[*self.notes, *map(str, self.failures)],
            tables=[self._overview(), *([self._ap_table()] if len(self.outcomes) > 1 else [])],
            sections=[
                {
                    "method": each.method,
                    "kinds": _kind_table(each),
                    "curves": [(kind, _curve(each, kind)) for kind in each.record["ap50"]],
                    "galleries": mistake_galleries(each, self.pictures),
                }
                for each in self.outcomes
            ],
        )

    def _ap_table(self) -> FigureTable:
        records = [each.record for each in self.outcomes]
        rows = [
            (kind, records[0]["kinds"][kind]["labels"], *(decimal(record["ap50"][kind]) for record in records))
            for kind in records[0]["ap50"]
        ]
        return FigureTable("AP50 by kind", ("AP50", "labels", *(record["method"] for record in records)), rows)

    def _overview(self) -> FigureTable:
        columns = [_summary_cells(each.record) for each in self.outcomes]
        rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
        header = ("overall", *(each.method for each in self.outcomes))
        return FigureTable("Overall", header, [row for row in rows if set(row[1:]) != {"-"}])


def _summary_cells(record: dict[str, Any]) -> dict[str, str]:
    return {
        "pictures": str(record["pictures"]),
        "map50": decimal(record["map50"]),
        "AP50, all kinds as one": decimal(record["any_ap50"]),
        "score threshold": decimal(record["min_score"], 2),
        "labels found": percent(record["found"]),
        "knots found": percent(record["knots_found"]),
        "false alarms": str(record["false_alarms"]),
        "knots' size error, mm": decimal(record["knot_size_error_mm"], 1),
        "old kinds' defects still found": percent(record.get("still_found")),
    }


def _kind_table(outcomes: DetectionOutcomes) -> FigureTable:
    rows = [
        (
            kind,
            tally["labels"],
            decimal(outcomes.record["ap50"].get(kind)),
            percent(tally["found"]),
            percent(tally["named"]),
            tally["false_alarms"],
            decimal(tally["size_error_mm"], 1),
        )
        for kind, tally in outcomes.record["kinds"].items()
    ]
    return FigureTable("By kind", ("kind", "labels", "AP50", "found", "named", "false alarms", "size error mm"), rows)


def _curve(outcomes: DetectionOutcomes, kind: str) -> Curve:
    recall, precision = precision_recall(outcomes.pictures, [kind])
    name = f"AP50 {outcomes.record['ap50'][kind]:.3f}"
    return Curve(name, np.r_[0, recall, recall[-1:]], np.r_[precision[:1], precision, 0])
