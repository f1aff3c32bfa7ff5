"""Bringing labels into the pixels of the upright picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from woodlens.core import Array, InputError, Region
from woodlens.io.images import Layout
from woodlens.io.labels.records import Marks

# Rounding puts a label this many pixels past the edge without anyone having drawn it there.
_SLACK_PX = 1.0


class Placed(NamedTuple):
    regions: tuple[Region, ...]
    empty: int
    clipped: int
    outside: int


def place_marks(marks: Marks, layout: Layout, source: Path) -> Placed:
    regions, empty, clipped, outside = [], marks.empty, 0, 0
    for region in marks.regions:
        outline = _upright(region.outline, marks, layout, source)
        if len(outline) < 2 or not np.ptp(outline, axis=0).all():
            empty += 1
            continue
        inside = np.clip(outline, 0, layout.size).astype(np.float32)
        if not np.ptp(inside, axis=0).all():
            outside += 1
            continue
        clipped += bool(np.abs(inside - outline).max() > _SLACK_PX)
        # A polygon of two points is some tools' rectangle.
        kept = Region(region.kind, inside)
        regions.append(kept if len(inside) > 2 else Region.from_box(region.kind, *kept.box))
    return Placed(tuple(regions), empty, clipped, outside)


def _upright(outline: Array, marks: Marks, layout: Layout, source: Path) -> Array:
    """Most tools show a photo upright. The size that a tool recorded tells if it showed the stored pixels instead."""
    size = np.array(layout.size)
    if marks.relative:
        return outline * size
    if marks.size is None or _same_shape(marks.size, size):
        return outline * (size / (marks.size or size))
    swap, flip_rows, flip_columns = layout.turn
    if not (swap and _same_shape(marks.size[::-1], size)):
        sizes = "{:g} x {:g}, and the picture is {} x {}".format(*marks.size, *size)
        raise InputError(source, f"the labels are for a picture of {sizes}: use the picture that was labelled")
    shares = (outline / marks.size)[:, ::-1]
    return np.where((flip_columns, flip_rows), 1 - shares, shares) * size


def _same_shape(declared: tuple[float, float], size: Array) -> bool:
    """Pictures are often reduced after they were labelled."""
    zoom = size / declared
    return bool(abs(zoom[0] / zoom[1] - 1) < 0.01)
