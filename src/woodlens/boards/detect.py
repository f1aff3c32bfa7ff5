"""Running a detector over a straightened board, in strips."""

import itertools
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np
from onnxruntime import InferenceSession

from woodlens.boards import grid
from woodlens.boards.decode import Box, Detection, find_peaks, merge
from woodlens.core.arrays import Array, Picture
from woodlens.core.errors import UsageError
from woodlens.core.parallel import core_count, in_worker, ordered_map
from woodlens.core.scale import Scale
from woodlens.io.files import PathLike
from woodlens.io.model_file import ModelFile, load_model
from woodlens.io.runtime import open_session

SHIPPED_MODEL = Path(__file__).with_name("detector.woodlens")
# Each strip answers for its own rows, and sees a little more on both sides.
STRIP_ROWS, CONTEXT_ROWS = 896, 64
_MASK_COLUMNS, _MASK_ROWS = grid.CELL_COLUMNS // grid.MASK_SPLIT, grid.CELL_ROWS // grid.MASK_SPLIT


class Found(NamedTuple):
    """A defect in the pixels of the straightened board."""

    kind: str
    score: float
    box: Box
    # n x 2, within the box.
    outline: Array


class Detector:
    """A loaded model. Several threads may use one at once."""

    def __init__(self, model: ModelFile) -> None:
        manifest = model.manifest
        if manifest.settings.get("architecture") != grid.ARCHITECTURE or "network" not in model.graphs:
            raise UsageError(f'this woodlens cannot run a "{manifest.method}" detector: upgrade it')
        self.manifest = manifest
        self.kinds = tuple(manifest.classes)
        self.kinds_assessed = tuple(manifest.settings["kinds_assessed"])
        self.min_score = float(manifest.settings["min_score"])
        self.scale = Scale(*manifest.working_scale_mm or grid.WORKING_SCALE)
        self._graph = model.graphs["network"]
        self._sessions: dict[int, InferenceSession] = {}
        self._opening = Lock()

    def detect(self, picture: Picture, *, min_score: float) -> list[Found]:
        """The defects of a board that runs down `picture` at this model's scale."""
        count = max(round(len(picture) / STRIP_ROWS), 1)
        bounds = [index * STRIP_ROWS for index in range(count)] + [len(picture)]
        strips = [range(first, last) for first, last in itertools.pairwise(bounds)]
        each: Callable[..., Iterable[tuple[list[Detection], Array]]] = map if count == 1 else ordered_map
        peaks, masks = zip(*each(lambda rows: self._read_strip(picture, rows, min_score), strips), strict=True)
        mask = np.concatenate(masks)
        detections = merge((peak for strip in peaks for peak in strip), min_score=min_score)
        return [Found(found.kind, found.score, found.box, _outline(mask, found.box)) for found in detections]

    def _read_strip(self, picture: Picture, rows: range, min_score: float) -> tuple[list[Detection], Array]:
        first = max(rows.start - CONTEXT_ROWS, 0)
        strip = picture[first : rows.stop + CONTEXT_ROWS]
        strip = grid.level(strip, grid.wood_colour(strip))
        padding = (0, -len(strip) % grid.ROW_STEP, 0, -strip.shape[1] % grid.COLUMN_STEP)
        strip = cv2.copyMakeBorder(strip, *padding, cv2.BORDER_CONSTANT)
        cells = self._session().run(None, {"input": strip.reshape(1, len(strip), -1, 3 * grid.PACKED_COLUMNS)})[0][0]

        own = cells[(rows.start - first) // grid.CELL_ROWS : -((first - rows.stop) // grid.CELL_ROWS), :, grid.MASK]
        quarters = own.reshape(*own.shape[:2], grid.MASK_SPLIT, grid.MASK_SPLIT).swapaxes(1, 2)
        mask = quarters.reshape(len(own) * grid.MASK_SPLIT, -1)
        return find_peaks(cells, self.kinds, min_score=min_score, first_row=first, rows=rows), mask

    def _session(self) -> InferenceSession:
        # A batch already keeps every core busy; one picture on its own needs them all.
        threads = 1 if in_worker() else core_count()
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = open_session(self._graph, threads=threads)
            return self._sessions[threads]


def load_detector(model: PathLike | Detector | None = None) -> Detector:
    """The shipped detector, or the one in a model file. A file is read again only when it has changed."""
    if isinstance(model, Detector):
        return model
    if model is None:
        return _load(SHIPPED_MODEL, 0)
    path = Path(model)
    return _load(path.absolute(), path.stat().st_mtime_ns) if path.is_file() else _load(path, 0)


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int) -> Detector:
    return Detector(load_model(path, task="detector", with_arrays=False))


def _outline(mask: Array, box: Box) -> Array:
    """Round what the mask marks within a box; the box itself where it marks nothing."""
    x0, y0, x1, y1 = box
    left, top = max(int(x0 / _MASK_COLUMNS), 0), max(int(y0 / _MASK_ROWS), 0)
    logits = mask[top : int(y1 / _MASK_ROWS) + 1, left : int(x1 / _MASK_COLUMNS) + 1]
    if logits.size:
        smooth = cv2.resize(logits, None, fx=2, fy=2)
        inside = (smooth > min(0.0, float(smooth.max()) - 1.5)).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > 1:
            contours = [cv2.convexHull(np.concatenate(contours))]
        if contours and len(points := cv2.approxPolyDP(contours[0], 0.6, closed=True)[:, 0]) >= 3:
            outline = ((points + 0.5) / 2 + (left, top)) * (_MASK_COLUMNS, _MASK_ROWS)
            return np.minimum(np.maximum(outline, (x0, y0)), (x1, y1))
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
