"""The output that the default detector's first network should give for a crop, and its loss."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from woodlens.boards.detector.areas import SCORED_CELLS
from woodlens.boards.detector.grid import ANOMALY, BOX, CELL_COLUMNS, CELL_ROWS, HEAT, MASK, MASK_SPLIT, Channels
from woodlens.boards.training.crops import Crop
from woodlens.core import Array
from woodlens.io import fill_outline

# A defect's heat falls off from its centre with a deviation of this share of its size.
_SPREAD = 1 / 5.5
_LEAST_HEAT = 0.05
_USUAL_AREA_CELLS = 150
# A logit that leaves no loss.
_CERTAIN = 20.0


class Targets(NamedTuple):
    """Each has one entry a cell."""

    heat: Array | Tensor
    # A cell's part in its defect's loss; each defect's add up to 1, so that small ones count as much as large.
    share: Array | Tensor
    kind: Array | Tensor
    # Cells from the centre to the left, top, right and bottom of the box.
    sides: Array | Tensor
    mask: Array | Tensor
    # How much of the cell lies in an area defect, how much the cell counts, and the index of the area's kind.
    anomaly: Array | Tensor
    anomaly_weight: Array | Tensor
    area_kind: Array | Tensor
    crack: Array | Tensor


def make_targets(crop: Crop, channels: Channels) -> Targets:
    rows, columns = crop.picture.shape[:2]
    shape = (rows // CELL_ROWS, columns // CELL_COLUMNS)
    heat, share = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    kind, sides = np.zeros(shape, np.int16), np.zeros((*shape, 4), np.float32)
    covered = np.zeros((rows, columns), np.uint8)
    y, x = np.indices(shape, np.float32) + 0.5
    cracks = np.zeros_like(covered)
    for region in (region for region in crop.regions if region.kind in channels.object_kinds):
        fill_outline(covered, region.outline, 255)
        if region.kind == "crack":
            fill_outline(cracks, region.outline, 255)
        x0, y0, x1, y1 = np.divide(region.box, (CELL_COLUMNS, CELL_ROWS) * 2).tolist()
        bell = _bell(y[:, :1], y0, y1) * _bell(x[:1], x0, x1)
        owned = (bell > _LEAST_HEAT) & (bell > heat)
        heat[owned] = bell[owned]
        share[owned] = bell[owned] / bell[owned].sum()
        kind[owned] = channels.object_kinds.index(region.kind)
        sides[owned] = np.column_stack([x[owned] - x0, y[owned] - y0, x1 - x[owned], y1 - y[owned]])
    quarters = cv2.resize(covered, (shape[1] * MASK_SPLIT, shape[0] * MASK_SPLIT), interpolation=cv2.INTER_AREA)
    mask = quarters.reshape(shape[0], MASK_SPLIT, shape[1], MASK_SPLIT).swapaxes(1, 2).reshape(*shape, -1)
    crack = np.minimum(cv2.resize(cracks, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(60), 1)
    return Targets(heat, share, kind, sides, mask / np.float32(255), *_area_targets(crop, channels, shape), crack)


def _area_targets(crop: Crop, channels: Channels, shape: tuple[int, int]) -> tuple[Array, Array, Array]:
    """A region of a kind that the model does not have is `unknown`, which is the last area kind."""
    anomaly, weight, kind = np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros(shape, np.int16)
    for region in (region for region in crop.regions if region.kind not in channels.object_kinds):
        covered = np.zeros(crop.picture.shape[:2], np.uint8)
        fill_outline(covered, region.outline, 255)
        # Two thirds of a cell count as all of it, or narrow wane would never be sure.
        own = np.minimum(cv2.resize(covered, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(170), 1)
        is_named = region.kind in channels.area_kinds
        kind[own > anomaly] = channels.area_kinds.index(region.kind) if is_named else len(channels.area_kinds) - 1
        # A small stain must count for about as much as a large one.
        weight[own > anomaly] = np.clip(np.sqrt(_USUAL_AREA_CELLS / max(own.sum(), 1)), 1, 4)
        anomaly = np.maximum(anomaly, own)
    return anomaly, weight, kind


def on_device(targets: Targets, cells: Tensor) -> list[Tensor]:
    return [torch.as_tensor(target).to(cells.device, non_blocking=True) for target in targets]


def _bell(positions: Array, start: float, end: float) -> Array:
    bell = np.exp(-0.5 * ((positions - (start + end) / 2) / max((end - start) * _SPREAD, 0.5)) ** 2)
    return bell / bell.max()


def detection_loss(channels: Channels, cells: Tensor, targets: Targets) -> Tensor:
    """The loss of a batch. `targets` holds the crops' `Targets`, stacked."""
    heat, share, kind, sides, mask, anomaly, anomaly_weight, area_kind, crack = on_device(targets, cells)
    on_defect = share > 0
    weights, owned, sides = share[on_defect], cells[on_defect], sides[on_defect]
    defects = weights.sum().clamp(min=len(cells))

    log_sides = owned[:, BOX].clamp(max=6)
    towards = sides.new_tensor([-1, -1, 1, 1])
    overlap_loss = generalized_box_iou_loss(log_sides.expm1().clamp(min=-0.45) * towards, sides * towards)
    side_loss = (log_sides - sides.clamp(min=-0.8).log1p()).abs().mean(dim=1)
    kind_loss = functional.cross_entropy(
        owned[:, channels.objects], kind[on_defect].long(), reduction="none", label_smoothing=0.02
    )
    defect_loss = (weights * (1.5 * overlap_loss + 1.5 * side_loss + 1.3 * kind_loss)).sum() / defects

    # Heat is lowered where the box fits badly, so that a score also says how far to trust the box.
    wanted, emphasis = heat.clone(), torch.ones_like(heat)
    wanted[on_defect] *= (1 - overlap_loss.detach()).clamp(0.3, 1).sqrt()
    emphasis[on_defect] = (8 * weights / heat[on_defect]).sqrt().clamp(0.7, 2)
    logits = cells[..., HEAT]
    # Quality focal loss (Li et al. 2020, arXiv 2006.04388).
    focus = (logits.sigmoid() - wanted).square()
    heat_loss = (emphasis * focus * functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")).sum()

    mask_loss = functional.binary_cross_entropy_with_logits(cells[..., MASK], mask)
    anomaly_loss = _anomaly_loss(cells[..., ANOMALY], anomaly, anomaly_weight)
    loss = defect_loss + 0.8 * heat_loss / defects + 10 * mask_loss + anomaly_loss
    if not channels.area_kinds:
        return loss
    naming = functional.cross_entropy(cells[..., channels.areas].movedim(-1, 1), area_kind.long(), reduction="none")
    crack_loss = functional.binary_cross_entropy_with_logits(cells[..., channels.crack], crack)
    return loss + 4 * (naming * anomaly * anomaly_weight).mean() + 15 * crack_loss


def _anomaly_loss(logits: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """An area is reported by its surest cells, so those count most: both in a label and away from any.

    Real wane and dirt go unlabelled, so the few plain crops with the highest loss count little.
    """
    cell_losses = functional.binary_cross_entropy_with_logits(logits, wanted, weight, reduction="none").mean(dim=(1, 2))
    is_clear = functional.max_pool2d(wanted, 7, stride=1, padding=3) == 0
    missed = functional.softplus(-_surest(logits, wanted > 0.5, otherwise=_CERTAIN)).mean(dim=1)
    false = functional.softplus(_surest(logits, is_clear, otherwise=-_CERTAIN)).mean(dim=1)
    losses = 12 * cell_losses + 1.5 * (missed + false)
    plain = torch.where(wanted.amax(dim=(1, 2)) > 0, 0, losses.detach())
    worst = plain.topk(1 + len(plain) // 60).values[-1]
    return torch.where(plain < worst, losses, 0.2 * losses).mean()


def _surest(logits: Tensor, among: Tensor, *, otherwise: float) -> Tensor:
    """Each crop's highest logits among some of its cells, filled up with `otherwise`."""
    highest = logits.where(among, -torch.inf).flatten(1).topk(SCORED_CELLS).values
    return highest.where(highest.isfinite(), otherwise)
