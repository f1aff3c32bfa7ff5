"""The default detector's batches, the output that its network should give for each crop, and the loss."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from woodlens.boards.detector.grid import ANOMALY, BOX, CELL_COLUMNS, CELL_ROWS, FIRST_KIND, HEAT, MASK, MASK_SPLIT
from woodlens.boards.training.crops import Crop, CropSampler
from woodlens.boards.training.drawn_marks import draw_foreign, well_taught
from woodlens.boards.training.examples import Example
from woodlens.boards.training.networks import network_input
from woodlens.core import Array
from woodlens.io import fill_outline
from woodlens.ml.training import Batch, TrainingPlan

# A defect's heat falls off from its centre with a deviation of this share of its size.
_SPREAD = 1 / 5.5
_LEAST_HEAT = 0.05


class Targets(NamedTuple):
    """Each has one entry a cell."""

    heat: Array
    # A cell's part in its defect's loss; each defect's add up to 1, so that small ones count as much as large.
    share: Array
    kind: Array
    # Cells from the centre to the left, top, right and bottom of the box.
    sides: Array
    mask: Array
    foreign: Array


def make_targets(crop: Crop, kinds: Sequence[str]) -> Targets:
    rows, columns = crop.picture.shape[:2]
    shape = (rows // CELL_ROWS, columns // CELL_COLUMNS)
    heat, share = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    kind, sides = np.zeros(shape, np.int64), np.zeros((*shape, 4), np.float32)
    covered = np.zeros((rows, columns), np.uint8)
    y, x = np.indices(shape, np.float32) + 0.5
    for region in crop.regions:
        fill_outline(covered, region.outline, 255)
        x0, y0, x1, y1 = np.divide(region.box, (CELL_COLUMNS, CELL_ROWS) * 2).tolist()
        bell = _bell(y[:, :1], y0, y1) * _bell(x[:1], x0, x1)
        owned = (bell > _LEAST_HEAT) & (bell > heat)
        heat[owned] = bell[owned]
        share[owned] = bell[owned] / bell[owned].sum()
        kind[owned] = kinds.index(region.kind)
        sides[owned] = np.column_stack([x[owned] - x0, y[owned] - y0, x1 - x[owned], y1 - y[owned]])
    quarters = cv2.resize(covered, (shape[1] * MASK_SPLIT, shape[0] * MASK_SPLIT), interpolation=cv2.INTER_AREA)
    mask = quarters.reshape(shape[0], MASK_SPLIT, shape[1], MASK_SPLIT).swapaxes(1, 2).reshape(*shape, -1)
    # Half a cell counts as all of it, or narrow wane would never be sure.
    foreign = np.minimum(2 * cv2.resize(crop.foreign, shape[::-1], interpolation=cv2.INTER_AREA), 1)
    return Targets(heat, share, kind, sides, mask / np.float32(255), foreign)


def _bell(positions: Array, start: float, end: float) -> Array:
    bell = np.exp(-0.5 * ((positions - (start + end) / 2) / max((end - start) * _SPREAD, 0.5)) ** 2)
    return bell / bell.max()


def detection_loss(cells: Tensor, targets: Iterable[Array | Tensor]) -> Tensor:
    """The loss of a batch. `targets` holds the crops' `Targets`, stacked."""
    heat, share, kind, sides, mask, foreign = (torch.as_tensor(target, device=cells.device) for target in targets)
    on_defect = share > 0
    weights, owned, sides = share[on_defect], cells[on_defect], sides[on_defect]
    defects = weights.sum().clamp(min=len(cells))

    log_sides = owned[:, BOX].clamp(max=6)
    towards = sides.new_tensor([-1, -1, 1, 1])
    overlap_loss = generalized_box_iou_loss(log_sides.expm1().clamp(min=-0.45) * towards, sides * towards)
    side_loss = (log_sides - sides.clamp(min=-0.8).log1p()).abs().mean(dim=1)
    kind_loss = functional.cross_entropy(owned[:, FIRST_KIND:], kind[on_defect], reduction="none", label_smoothing=0.02)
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
    foreign_loss = _foreign_loss(cells[..., ANOMALY], foreign)
    return defect_loss + 0.8 * heat_loss / defects + 10 * mask_loss + 12 * foreign_loss


def _foreign_loss(logits: Tensor, drawn: Tensor) -> Tensor:
    """Real wane and dirt go unlabelled, so a batch's worst plain crop counts little."""
    losses = functional.binary_cross_entropy_with_logits(logits, drawn, reduction="none").mean(dim=(1, 2))
    plain = torch.where(drawn.amax(dim=(1, 2)) > 0, 0, losses.detach())
    return torch.where(plain < plain.max(), losses, 0.1 * losses).mean()


# Crops a batch, rows and columns. Several shapes keep the network from counting on a picture's borders, and the small
# ones show it twice the defects for the same work.
BATCH_SHAPES = ((18, 224, 256), (16, 192, 352), (36, 224, 128), (42, 128, 192), (42, 128, 192))
SHARE_FOREIGN = 0.2
ENCODER_RATE, HEAD_RATE = 1.2e-3, 2e-3


def detector_plan(examples: Sequence[Example], kinds: Sequence[str], seed: int, rate: float = 1.0) -> TrainingPlan:
    sampler, foreign = CropSampler(examples, seed), partial(draw_foreign, taught=well_taught(examples))

    def make_batch(rng: np.random.Generator) -> Batch:
        count, rows, columns = BATCH_SHAPES[rng.integers(len(BATCH_SHAPES))]
        crops = [
            sampler.crop(rng, rows, columns, foreign if draw < SHARE_FOREIGN else None) for draw in rng.random(count)
        ]
        targets = zip(*(make_targets(crop, kinds) for crop in crops), strict=True)
        pictures = torch.from_numpy(np.stack([crop.picture for crop in crops]))
        return network_input(pictures), Targets(*map(np.stack, targets))

    return TrainingPlan(
        make_batch, detection_loss, lambda name: rate * (ENCODER_RATE if name.startswith("encoder") else HEAD_RATE)
    )
