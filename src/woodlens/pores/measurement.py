"""From a photo to its pores: finding the wood, refusing what is not clear end grain, and measuring each pore."""

import cv2
import numpy as np

from woodlens.core import Array, InputError, Picture, Pore, PoreMeasurement, ScaleLike, parse_scale, sharpness
from woodlens.io import PathLike, PictureSource, read_picture, source_name
from woodlens.pores.model import PoreModel, PoreSettings, load_pore_model, zoomed
from woodlens.pores.segment import Segmentation, pore_areas, resized_mask, segment

_LEAST_SIDE = 32
# Two lumens share a wall when they are nearer than this share of the median diameter, or than this many pixels.
_WALL_SHARE, _LEAST_WALL = 0.25, 2.0

_THUMBNAIL_SIDE = 256
# Wood varies by at least this many grey levels within a few pixels, even when it is out of focus.
_LEAST_GRAIN = 1.2
# A background covers at least this share of the picture. An open pore at the edge is flat too, but smaller.
_LEAST_BACKGROUND_SHARE = 0.015
# A background differs from the wood by at least this many grey levels.
_LEAST_DIFFERENCE = 30
# Real end grain measures over 0.5. A Gaussian blur of 0.4% of the picture's side leaves about 0.44.
_LEAST_SHARPNESS = 0.445
# Any photo of wood varies by more grey levels than this, except in at most this share of its area.
_FLAT, _MOST_FLAT_SHARE = 0.4, 0.15
# The share of the marked area that the network must be sure of. Real end grain has 0.17 or more, most bark under 0.1.
_LEAST_SURE_SHARE = 0.12
# With fewer pores than this, they must be spread over this share of a grid's cells. Otherwise they are knots and holes.
_MANY_PORES, _GRID, _LEAST_SPREAD = 12, 4, 0.6
# In a softwood, at most this share of the pixels is above this logit, which is a probability of 0.05.
_POSSIBLE, _MOST_POSSIBLE_SHARE = -3.0, 0.012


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


def thumbnail(picture: Picture) -> Array:
    return zoomed(picture, min(_THUMBNAIL_SIDE / min(picture.shape[:2]), 1)).astype(np.float32)


def find_wood(small: Array) -> Array:
    """The mask of the wood in a `thumbnail`, without a background such as a lens's dark rim or a white margin.

    A background is a large, flat area at the picture's edge, of another colour than the wood.
    """
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    grain = _local_grain(grey)
    flat = grain < max(_LEAST_GRAIN, 0.2 * float(np.quantile(grain, 0.9)))
    if grain.max() < _LEAST_GRAIN:
        return np.zeros(grey.shape, bool)
    wood_colour = np.median(small[~flat], axis=0)
    flat &= abs(small - wood_colour).max(axis=2) > _LEAST_DIFFERENCE
    _, areas, stats, _ = cv2.connectedComponentsWithStats(flat.view(np.uint8))
    is_background = np.zeros(len(stats), bool)
    is_background[np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])] = True
    is_background &= stats[:, cv2.CC_STAT_AREA] > _LEAST_BACKGROUND_SHARE * grey.size
    is_background[0] = False
    # The grain was measured over a window, so the flat areas stop short of the wood. Dilating closes that gap.
    return cv2.dilate(is_background[np.asarray(areas, int)].view(np.uint8), np.ones((11, 11), np.uint8)) == 0


def reason_to_refuse(small: Array, found: Segmentation, settings: PoreSettings) -> str | None:
    """Why the segmentation can't be trusted, or None if it can. `small` is the picture's `thumbnail`.

    The network marks something in almost any picture, so other pictures must be recognised and refused.
    """
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    wood = resized_mask(found.wood, grey.shape)
    if sharpness(grey, wood) < _LEAST_SHARPNESS:
        return "it is too blurred to show pores: take it again, in focus and held still"
    if (_local_grain(grey)[wood] < _FLAT).mean() > _MOST_FLAT_SHARE:
        return "much of it is plain, like a drawing or a screenshot: crop it to the end grain"
    if settings.calibrated and not (_are_pores(found) if found.is_porous(settings) else _is_free_of_pores(found)):
        return "it does not look like end grain, or shows too few clear pores: photograph a clean cross-section"
    return None


def _groups(pores: Array, diameter: float) -> Array:
    """A map that numbers the groups. Each lumen is grown by half a wall, so that those which share one touch."""
    reach = max(_WALL_SHARE * diameter, _LEAST_WALL) / 2
    from_pores = cv2.distanceTransform((pores == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.connectedComponents((from_pores <= reach).view(np.uint8))[1]


def _local_grain(grey: Array) -> Array:
    """How much the grey level varies round each pixel."""
    return np.sqrt(cv2.blur((grey - cv2.blur(grey, (5, 5))) ** 2, (7, 7)).clip(0))


def _are_pores(found: Segmentation) -> bool:
    sure_areas = pore_areas(found.sure * found.pores)
    if sure_areas.sum() < _LEAST_SURE_SHARE * np.count_nonzero(found.pores):
        return False
    marked, wood = (
        cv2.resize(mask.astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        for mask in (found.pores > 0, found.wood)
    )
    spread = (marked[wood >= wood.max() / 2] > 1e-3).mean()
    return bool(np.count_nonzero(sure_areas) >= _MANY_PORES or spread >= _LEAST_SPREAD)


def _is_free_of_pores(found: Segmentation) -> bool:
    return bool((found.logits[found.wood] > _POSSIBLE).mean() <= _MOST_POSSIBLE_SHARE)
