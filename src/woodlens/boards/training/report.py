"""The results of one detector, or of several on the same pictures: as JSON, as tables, and as a page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from woodlens.boards.training.metrics import LEAST_LABELS, DetectionScores, Pair, ScoredPicture, precision_recall
from woodlens.core import InputError, LabelledPicture, Picture, ordered_map, resize
from woodlens.io import PathLike, read_picture, refuse_overwriting
from woodlens.reports import Curve, FigureTable, decimal, percent, picture_address, write_page

_LEGEND = (
    f"map50 is the mean AP over the kinds with at least {LEAST_LABELS} labels, or over all if none has. "
    "The other figures are at the model's score threshold: a label is found if a detection of any kind overlaps "
    "it by 0.3, and named if that has its kind too. A find on no label is a false alarm only if its kind is "
    "labelled somewhere in these pictures."
)


@dataclass(frozen=True)
class DetectionReport:
    source: str
    # How the answers were come by.
    basis: str
    pictures: Sequence[LabelledPicture]
    outcomes: Sequence[DetectionScores]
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
        "finds of kinds without labels": str(sum(record["unlabelled_finds"].values()) or "-"),
        "knots' size error, mm": decimal(record["knot_size_error_mm"], 1),
        "old kinds' defects still found": percent(record.get("still_found")),
    }


def _kind_table(outcomes: DetectionScores) -> FigureTable:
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


def _curve(outcomes: DetectionScores, kind: str) -> Curve:
    recall, precision = precision_recall(outcomes.pictures, [kind])
    name = f"AP50 {outcomes.record['ap50'][kind]:.3f}"
    return Curve(name, np.r_[0, recall, recall[-1:]], np.r_[precision[:1], precision, 0])


_SHOWN, _SIDE = 20, 240
# Blue and orange stay apart for colour-blind readers.
_LABEL, _DETECTION = (0, 110, 255), (255, 70, 0)


def mistake_galleries(outcomes: DetectionScores, pictures: Sequence[LabelledPicture]) -> list[dict[str, Any]]:
    galleries: dict[str, list[tuple[float, str, int, Pair]]] = {"Misses": [], "False alarms": [], "Wrong kinds": []}
    for index, each in outcomes.pairs:
        defect, region = each
        if region and not defect:
            galleries["Misses"].append((cv2.contourArea(region.outline), region.kind, index, each))
        elif defect and (not region or region.kind != defect.kind):
            galleries["Wrong kinds" if region else "False alarms"].append((defect.score, defect.kind, index, each))

    def card(mistake: tuple[int, Pair]) -> dict[str, str] | None:
        index, each = mistake
        try:
            return _card(pictures[index], outcomes.pictures[index], each)
        except InputError:
            # Its labels count as missed, and the page names it among the failures.
            return None

    return [
        {"title": title, "count": len(mistakes), "shown": list(filter(None, ordered_map(card, _worst(mistakes))))}
        for title, mistakes in galleries.items()
    ]


def _worst(mistakes: list[tuple[float, str, int, Pair]]) -> list[tuple[int, Pair]]:
    """The largest or surest of each kind in turn, so that one common kind does not fill the page."""
    seen: Counter[str] = Counter()
    ranked = []
    for _, kind, index, each in sorted(mistakes, key=lambda mistake: -mistake[0]):
        seen[kind] += 1
        ranked.append((seen[kind], index, each))
    return [(index, each) for _, index, each in sorted(ranked, key=lambda entry: entry[0])[:_SHOWN]]


def _card(labelled: LabelledPicture, scored: ScoredPicture, mistake: Pair) -> dict[str, str]:
    defect, region = mistake
    words = [f"labelled {region.kind}"] if region else []
    words += [f"reported {defect.kind} ({defect.score:.2f})"] if defect else []
    boxes = [(region.box, _LABEL)] if region else []
    boxes += [(defect.box_px, _DETECTION)] if defect and defect.box_px else []
    picture = _close_up(read_picture(labelled.path), boxes, scored.scale or (1, 1))
    return {"name": labelled.name, "caption": ", ".join(words), "picture": picture_address(picture)}


def _close_up(picture: Picture, boxes: Sequence[tuple[Any, tuple[int, ...]]], scale: tuple[float, float]) -> Picture:
    """A square of the board, in its true proportions, round the boxes."""
    corners = np.reshape([box for box, _ in boxes], (-1, 2))
    size = np.array(picture.shape[1::-1])
    side = max(1.5 * (np.ptp(corners, axis=0) * scale).max(), 0.25 * (size * scale).min())
    extent = np.minimum(np.ceil(side / np.array(scale)), size).astype(int)
    left, top = np.clip((corners.min(axis=0) + corners.max(axis=0) - extent) // 2, 0, size - extent).astype(int)
    shown = np.maximum(extent * scale * _SIDE / (extent * scale).max(), 1).round().astype(int)
    close_up = resize(picture[top : top + extent[1], left : left + extent[0]], *shown.tolist())
    for box, colour in boxes:
        first, last = ((np.reshape(box, (2, 2)) - (left, top)) * shown / extent).round().astype(int)
        cv2.rectangle(close_up, (first - 2).tolist(), (last + 1).tolist(), colour, 2)
    return close_up
