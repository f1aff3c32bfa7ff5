"""From a photo of end grain to the size, shape and neighbours of each of its pores."""

import cv2
import numpy as np

from woodlens.core import Array, InputError, Pore, PoreMeasurement, ScaleLike, parse_scale
from woodlens.io import PathLike, PictureSource, read_picture, source_name
from woodlens.pores.model import PoreModel, load_pore_model
from woodlens.pores.segment import segment
from woodlens.pores.suitability import find_wood, reason_to_refuse, thumbnail

_LEAST_SIDE = 32
# Two lumens share a wall when they are nearer than this share of the median diameter, or than this many pixels.
_WALL_SHARE, _LEAST_WALL = 0.25, 2.0


def measure_pores(
    source: PictureSource,
    *,
    scale: ScaleLike | None = None,
    model: PoreModel | PathLike | None = None,
    name: str | None = None,
    force: bool = False,
) -> PoreMeasurement:
    """Find and measure the pores in a photo of end grain.

    Args:
        source: A picture file, or an array in RGB order. A pore should be at least 8 pixels wide.
        scale: Millimetres a pixel, as one number or as (x, y). Without it, sizes are given in pixels only.
        model: A model from `load_pore_model`, or a model file. The shipped model is the default.
        name: What the result and any error call the picture. The default is the file's path.
        force: Measure the picture even if it is blurred or does not look like end grain.

    Raises:
        InputError: The picture cannot be read, is blank or tiny, or (without `force`) is not clear end grain.

    Example:
        Twenty-five dark discs, each 200 µm wide, stand in for a photo here.

        >>> import numpy as np
        >>> import woodlens
        >>> y, x = np.mgrid[:250, :250] % 50 - 25
        >>> photo = np.random.default_rng(0).integers(140, 180, (250, 250, 3), np.uint8)
        >>> photo[np.hypot(x, y) < 10] //= 5
        >>> measurement = woodlens.measure_pores(photo, scale=0.01)
        >>> measurement.count, round(measurement.per_mm2), round(measurement.mean_diameter_um, -1)
        (25, 4, 200.0)
    """
    pixel = None if scale is None else parse_scale(scale)
    model = model if isinstance(model, PoreModel) else load_pore_model(model)
    picture, name = read_picture(source), name or source_name(source)
    height, width = picture.shape[:2]
    if pixel is not None and pixel.x_mm != pixel.y_mm:
        picture = cv2.resize(picture, (width, max(round(height * pixel.y_mm / pixel.x_mm), 1)))
    if min(picture.shape[:2]) < _LEAST_SIDE:
        raise InputError(name, f"the picture is under {_LEAST_SIDE} pixels a side, too small to show pores")
    small = thumbnail(picture)
    wood = find_wood(small)
    if not wood.any():
        raise InputError(name, "the picture is blank: no grain can be seen in it")

    found = segment(picture, wood, model)
    if not force and (cause := reason_to_refuse(small, found, model.settings)):
        raise InputError(name, f"{cause} (--force measures it anyway)")
    pores = found.pores if found.is_porous(model.settings) else np.zeros_like(found.pores)
    grey = cv2.cvtColor(found.picture, cv2.COLOR_RGB2GRAY)
    return PoreMeasurement(
        source=name,
        pores=describe_pores(pores, grey, found.wood, (width, height)),
        wood_area_px=float(found.wood.mean()) * picture.shape[0] * picture.shape[1],
        wood_grey=float(grey[found.wood].mean()),
        scale_mm=pixel and pixel.x_mm,
        mask=pores,
    )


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
    """A map that numbers the groups. Each lumen is grown by half a wall, so that those which share one touch."""
    reach = max(_WALL_SHARE * diameter, _LEAST_WALL) / 2
    from_pores = cv2.distanceTransform((pores == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.connectedComponents((from_pores <= reach).view(np.uint8))[1]
