"""Labels as each format's reader gives them, and bringing them into the pixels of the upright picture."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, InputError, box_corners, is_box
from woodlens.io.files import read_text
from woodlens.io.images import PictureLayout

# Rounding may put a label this many pixels past the edge without anyone having drawn it there.
_SLACK_PX = 1.0
_TURNED = (
    "rotated photos whose labels were turned with them, since their label file has the size of the unrotated photo"
)
_REPEATED = "labels that repeat another, dropped"


class Shape(NamedTuple):
    """One label as it was drawn. Unlike a `Region`, it may have no name or no points."""

    kind: str
    outline: Array
    # Whether its coordinates are shares of the upright picture's sides, and not pixels.
    relative: bool = False


@dataclass(frozen=True)
class RawLabels:
    """One picture's labels as their tool wrote them."""

    shapes: Sequence[Shape]
    # The width and height that the tool saw, where it says.
    size: tuple[float, float] | None = None
    # Whether the tool is known to have shown the photo upright, even if `size` is that of the stored pixels.
    upright: bool = False
    # How many labels the reader left out for having no area.
    empty: int = 0
    group: str | None = None
    # What the user should be told. The summary counts how often each remark is made.
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class LabelEntry:
    """The labels of one picture, read only when they are wanted."""

    file: Path
    # The picture's name as the label file gives it. It may have folders, and its suffix may not be the picture's.
    # A path is the picture itself.
    picture: str | Path
    read: Callable[[], RawLabels]
    # Whether a model made it, and not a person.
    detected: bool = False


class PlacedLabels(NamedTuple):
    shapes: list[Shape]
    # How many labels had no area, were cut back to the picture, or lay wholly outside it.
    empty: int
    clipped: int
    outside: int
    remarks: list[str]


def place_labels(raw: RawLabels, layout: PictureLayout, source: Path) -> PlacedLabels:
    distinct = {(shape.kind, shape.outline.tobytes()): shape for shape in raw.shapes}.values()
    zoom, turn = _frame(raw, layout, source)
    remarks = [*raw.remarks, *[_REPEATED] * (len(raw.shapes) - len(distinct)), *[_TURNED] * bool(turn and distinct)]
    size = np.array(layout.size)
    shapes, empty, clipped, outside = [], raw.empty, 0, 0
    for kind, drawn, relative in distinct:
        outline = drawn * (size if relative else zoom)
        if turn and not relative:
            outline = np.where(layout.turn[:0:-1], size - outline[:, ::-1], outline[:, ::-1])
        if len(outline) < 2 or not np.ptp(outline, axis=0).all():
            empty += 1
            continue
        inside = np.clip(outline, 0, layout.size).astype(np.float32)
        if not np.ptp(inside, axis=0).all():
            outside += 1
            continue
        clipped += bool(np.abs(inside - outline).max() > _SLACK_PX)
        # Some tools write a rectangle as a polygon of two points.
        shapes.append(Shape(kind, inside if len(inside) > 2 else box_around(inside)))
    return PlacedLabels(shapes, empty, clipped, outside, remarks)


def box_around(outline: Array) -> Array:
    return box_corners(*outline.min(axis=0), *outline.max(axis=0))


def joined(parts: Sequence[Array]) -> Array:
    """One outline round the parts of one defect."""
    if len(parts) == 1:
        return parts[0]
    together = np.concatenate(parts)
    return box_around(together) if all(map(is_box, parts)) else cv2.convexHull(together).reshape(-1, 2)


def points(values: Any) -> Array:
    """An n x 2 array from a list of pairs, or from a flat list of x, y, x, y."""
    result = np.array(values, np.float64).reshape(-1, 2)
    if not (np.abs(result) < 1e9).all():
        raise ValueError("a coordinate is not a usable number")
    return result.astype(np.float32)


def turned_box(corners: Array, degrees: Any) -> Array:
    """CVAT keeps a turned box as the box before it was turned, and the clockwise angle about its centre."""
    if not (angle := np.radians(float(degrees or 0))):
        return corners
    centre = corners.mean(axis=0)
    return points(centre + (corners - centre) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def declared_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools that don't know the size write zero, or nothing."""
    size = float(width or 0), float(height or 0)
    return size if min(size) > 0 else None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path).strip() or "{}")
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({error}): export it again") from error


@contextmanager
def malformed(source: object, what: str) -> Iterator[None]:
    """Turn a missing or mistyped field into an error that names the file."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(source, f"not {what} ({cause}): correct it, or export it again") from error


def _frame(raw: RawLabels, layout: PictureLayout, source: Path) -> tuple[Array, bool]:
    """The zoom from the labels' pixels to the picture's, and whether they must then be turned upright.

    Most tools show a photo upright. One that showed the stored pixels instead has recorded their size.
    Only the proportions are compared, because pictures are often reduced after they were labelled.
    """
    if raw.size in (None, layout.size):
        return np.ones(2), False
    size, declared = np.array(layout.size), np.array(raw.size)
    as_upright, as_stored = (abs(np.log(np.divide(*(each / declared)))) for each in (size, size[::-1]))
    is_stored = bool(layout.turn[0]) and as_stored < as_upright
    if (as_stored if is_stored else as_upright) >= 0.01:
        sizes = "{:g} x {:g}, and the picture is {} x {}".format(*declared, *size)
        raise InputError(source, f"the labels are for a picture of {sizes}: use the picture that was labelled")
    if not is_stored:
        return size / declared, False
    # Scripts that convert labels often record the stored size too. Labels that fit only the upright photo show that.
    reach = np.concatenate([[(0, 0)], *(shape.outline for shape in raw.shapes)]).max(axis=0) - _SLACK_PX
    if raw.upright or ((reach > 1.02 * declared).any() and (reach <= declared[::-1]).all()):
        return size / declared[::-1], False
    return size[::-1] / declared, True
