"""Whether a picture is end grain that can be measured. The network marks something on anything."""

import cv2
import numpy as np

from woodlens.core import Array
from woodlens.pores.model import PoreSettings
from woodlens.pores.regions import pore_areas
from woodlens.pores.segment import View
from woodlens.pores.wood import fitted, local_grain

# Real end grain measures over 0.5. A blur of 0.4% of the picture's side leaves about 0.43.
_LEAST_SHARPNESS = 0.45
# Grey levels that any camera's picture of wood varies by, and the share of it that may vary less.
_FLAT, _MOST_FLAT_SHARE = 0.4, 0.15
# Of the marked area. Real end grain has from 0.17, and most bark under 0.1.
_LEAST_SURE_SHARE = 0.12
# Fewer pores than this must be spread over this share of a grid, or they are knots and holes.
_MANY_PORES, _GRID, _LEAST_SPREAD = 12, 4, 0.6
# A softwood leaves little of its area above the logit of 0.05.
_POSSIBLE, _MOST_POSSIBLE_SHARE = -3.0, 0.012


def doubt(small: Array, view: View, settings: PoreSettings) -> str | None:
    """Why what was found in `view` can't be trusted, if it can't. `small` is the picture's `thumbnail`."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    wood = fitted(view.wood, grey.shape)
    if _sharpness(grey, wood) < _LEAST_SHARPNESS:
        return "it is too blurred to show pores: take it again, in focus and held still"
    if (local_grain(grey)[wood] < _FLAT).mean() > _MOST_FLAT_SHARE:
        return "much of it is plain, like a drawing or a screenshot: crop it to the end grain"
    if settings.calibrated and not (_are_pores(view) if view.is_porous(settings) else _is_free_of_pores(view)):
        return "it does not look like end grain, or shows too few clear pores: photograph a clean cross-section"
    return None


def _sharpness(grey: Array, wood: Array) -> float:
    """The finest detail's strength over that of detail three times coarser."""
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 3))
    return float((grey - fine)[wood].std() / ((fine - coarse)[wood].std() + 1e-3))


def _are_pores(view: View) -> bool:
    sure_areas = pore_areas(view.sure * view.pores)
    if sure_areas.sum() < _LEAST_SURE_SHARE * np.count_nonzero(view.pores):
        return False
    marked, wood = (
        cv2.resize(mask.astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        for mask in (view.pores > 0, view.wood)
    )
    spread = (marked[wood >= wood.max() / 2] > 1e-3).mean()
    return bool(np.count_nonzero(sure_areas) >= _MANY_PORES or spread >= _LEAST_SPREAD)


def _is_free_of_pores(view: View) -> bool:
    return bool((view.logits[view.wood] > _POSSIBLE).mean() <= _MOST_POSSIBLE_SHARE)
