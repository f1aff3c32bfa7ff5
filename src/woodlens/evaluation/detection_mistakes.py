"""A detector's misses, false alarms and wrong kinds, as pictures."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from woodlens.core.arrays import Picture
from woodlens.core.errors import InputError
from woodlens.core.labels import LabelledPicture
from woodlens.core.parallel import ordered_map
from woodlens.core.resample import resize
from woodlens.evaluation.detection import Pair, Scored
from woodlens.evaluation.detection_outcomes import DetectionOutcomes
from woodlens.evaluation.page import picture_address
from woodlens.io.images import read_picture

_SHOWN, _SIDE = 20, 240
# Blue and orange stay apart for colour-blind readers.
_LABEL, _DETECTION = (0, 110, 255), (255, 70, 0)


def mistake_galleries(outcomes: DetectionOutcomes, pictures: Sequence[LabelledPicture]) -> list[dict[str, Any]]:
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


def _card(labelled: LabelledPicture, scored: Scored, mistake: Pair) -> dict[str, str]:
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
