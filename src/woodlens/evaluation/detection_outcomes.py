"""One detector's answers on a set of pictures, and the figures read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from woodlens.core.kinds import is_knot
from woodlens.evaluation import detection
from woodlens.evaluation.detection import Pair, Scored


@dataclass(frozen=True)
class DetectionOutcomes:
    method: str
    # With detections well under `min_score`, which AP needs.
    pictures: Sequence[Scored]
    min_score: float
    extras: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> list[tuple[int, Pair]]:
        """What `inspect` would report against the labels, each with its picture's index."""
        reported = (picture.only(min_score=self.min_score) for picture in self.pictures)
        return [(index, each) for index, picture in enumerate(reported) for each in detection.pair(picture)]

    @cached_property
    def record(self) -> dict[str, Any]:
        counts = detection.label_counts(self.pictures)
        labelled = [kind for kind, _ in counts.most_common()]
        by_kind = {kind: detection.average_precision(self.pictures, [kind]) for kind in labelled}
        reported = [picture.only(min_score=self.min_score) for picture in self.pictures]
        at_threshold = {kind: detection.average_precision(reported, [kind]) for kind in labelled}
        kinds = labelled + sorted({defect.kind for _, (defect, _) in self.pairs if defect} - counts.keys())
        knots = self._tally({kind for kind in kinds if is_knot(kind)})
        return {
            "method": self.method,
            "map50": round(detection.mean_of_kinds(by_kind, counts), 4),
            "any_ap50": round(detection.average_precision(self.pictures), 4),
            "ap50": {kind: round(value, 4) for kind, value in by_kind.items()},
            "pictures": len(self.pictures),
            "min_score": self.min_score,
            "map50_at_min_score": round(detection.mean_of_kinds(at_threshold, counts), 4),
            **self._tally(set(kinds)),
            "knots_found": knots["found"],
            "knot_size_error_mm": knots["size_error_mm"],
            "kinds": {kind: self._tally({kind}) for kind in kinds},
            **self.extras,
        }

    def _tally(self, kinds: set[str]) -> dict[str, Any]:
        """A label is found if a detection of any kind lies on it, and named if that has its kind."""
        own = [(index, defect, region) for index, (defect, region) in self.pairs if region and region.kind in kinds]
        found = [(self.pictures[index], defect, region) for index, defect, region in own if defect]
        errors = [error for each in found if (error := detection.size_error_mm(*each)) is not None]
        return {
            "labels": len(own),
            "found": round(len(found) / len(own), 4) if own else None,
            "named": round(sum(defect.kind == region.kind for _, defect, region in found) / len(own), 4)
            if own
            else None,
            "false_alarms": sum(not region and defect.kind in kinds for _, (defect, region) in self.pairs if defect),
            "size_error_mm": round(float(np.mean(errors)), 2) if errors else None,
        }
