"""Which part of a picture shows wood, and whether that part is end grain that can be measured.

The network marks something in almost any picture, so other pictures must be recognised and refused.
"""

import cv2
import numpy as np

from woodlens.core import Array, Picture, sharpness
from woodlens.pores.model import PoreSettings, zoomed
from woodlens.pores.segment import Segmentation, pore_areas, resized_mask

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
    """Why the segmentation can't be trusted, or None if it can. `small` is the picture's `thumbnail`."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    wood = resized_mask(found.wood, grey.shape)
    if sharpness(grey, wood) < _LEAST_SHARPNESS:
        return "it is too blurred to show pores: take it again, in focus and held still"
    if (_local_grain(grey)[wood] < _FLAT).mean() > _MOST_FLAT_SHARE:
        return "much of it is plain, like a drawing or a screenshot: crop it to the end grain"
    if settings.calibrated and not (_are_pores(found) if found.is_porous(settings) else _is_free_of_pores(found)):
        return "it does not look like end grain, or shows too few clear pores: photograph a clean cross-section"
    return None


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
