"""Labels as each format's reader gives them, and bringing them into the pixels of the upright picture."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from woodlens.core import Array, InputError, box_corners
from woodlens.io.files import read_text
from woodlens.io.images import PictureLayout

# Rounding may put a label this many pixels past the edge without anyone having drawn it there.
_SLACK_PX = 1.0


class Shape(NamedTuple):
    """One label as it was drawn. Unlike a `Region`, it may have no name or no points."""

    kind: str
    outline: Array


@dataclass(frozen=True)
class RawLabels:
    """One picture's labels as their tool wrote them."""

    shapes: Sequence[Shape]
    # The width and height that the tool saw, where it says.
    size: tuple[float, float] | None = None
    # Whether coordinates are shares of the picture's sides.
    relative: bool = False
    # How many labels the reader left out for having no area.
    empty: int = 0
    group: str | None = None


@dataclass(frozen=True)
class LabelEntry:
    """The labels of one picture, read only when they are wanted."""

    file: Path
    # The picture's name as the label file gives it. It may have folders, and its suffix may not be the picture's.
    picture: str
    read: Callable[[], RawLabels]
    # Whether a model made it, and not a person.
    detected: bool = False


class PlacedLabels(NamedTuple):
    shapes: list[Shape]
    # How many labels had no area, were cut back to the picture, or lay wholly outside it.
    empty: int
    clipped: int
    outside: int


def place_labels(raw: RawLabels, layout: PictureLayout, source: Path) -> PlacedLabels:
    shapes, empty, clipped, outside = [], raw.empty, 0, 0
    for kind, drawn in raw.shapes:
        outline = _upright(drawn, raw, layout, source)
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
    return PlacedLabels(shapes, empty, clipped, outside)


def box_around(outline: Array) -> Array:
    return box_corners(*outline.min(axis=0), *outline.max(axis=0))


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


def _upright(outline: Array, raw: RawLabels, layout: PictureLayout, source: Path) -> Array:
    """Most tools show a photo upright. One that showed the stored pixels instead has recorded their size."""
    size = np.array(layout.size)
    if raw.relative:
        return outline * size
    if raw.size is None or _same_shape(raw.size, size):
        return outline * (size / (raw.size or size))
    swap, flip_rows, flip_columns = layout.turn
    if not (swap and _same_shape(raw.size[::-1], size)):
        sizes = "{:g} x {:g}, and the picture is {} x {}".format(*raw.size, *size)
        raise InputError(source, f"the labels are for a picture of {sizes}: use the picture that was labelled")
    shares = (outline / raw.size)[:, ::-1]
    return np.where((flip_columns, flip_rows), 1 - shares, shares) * size


def _same_shape(declared: tuple[float, float], size: Array) -> bool:
    """Only the proportions are compared, because pictures are often reduced after they were labelled."""
    zoom = size / declared
    return bool(abs(zoom[0] / zoom[1] - 1) < 0.01)
