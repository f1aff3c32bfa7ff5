"""The size, shape and neighbours of numbered pores."""

import cv2
import numpy as np

from woodlens.core import Array, Pore

# Two lumens share a wall when they are nearer than this share of a usual diameter, or than the pixels resolve.
_WALL_SHARE, _LEAST_WALL = 0.25, 2.0


def describe_pores(pores: Array, grey: Array, wood: Array, photo_size: tuple[int, int]) -> tuple[Pore, ...]:
    """`pores`, `grey` and `wood` span the photo, with square pixels. Results are in the photo's own pixels."""
    rows, columns = np.nonzero(pores)
    if not rows.size:
        return ()
    owner = pores[rows, columns] - 1
    area = np.bincount(owner)

    def mean(values: Array) -> Array:
        return np.bincount(owner, values) / area

    x, y = mean(columns), mean(rows)
    dx, dy = columns - x[owner], rows - y[owner]
    # A pixel is a square, whose own variance is 1/12.
    xx, yy, xy = mean(dx * dx) + 1 / 12, mean(dy * dy) + 1 / 12, mean(dx * dy)
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    diameter = np.sqrt(4 / np.pi * area)
    group = np.zeros(len(area), int)
    group[owner] = _groups(pores, float(np.median(diameter)))[rows, columns]
    inner = cv2.erode(wood.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    step_x, step_y = photo_size[0] / pores.shape[1], photo_size[1] / pores.shape[0]
    fields = (
        (x + 0.5) * step_x,
        (y + 0.5) * step_y,
        diameter * step_x,
        4 * np.sqrt(middle - half_gap) * step_x,
        4 * np.sqrt(middle + half_gap) * step_x,
        group,
        np.bincount(group)[group],
        mean(inner[rows, columns]) < 1,
        mean(grey[rows, columns]),
    )
    return tuple(map(Pore, *(values.tolist() for values in fields), strict=False))


def _groups(pores: Array, diameter: float) -> Array:
    # Two masks that grow by this much touch across a wall, whose last pixel on each side is 1 from a lumen.
    reach = max(_WALL_SHARE * diameter, _LEAST_WALL) / 2
    from_pores = cv2.distanceTransform((pores == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.connectedComponents((from_pores <= reach).view(np.uint8))[1]
