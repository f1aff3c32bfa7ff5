"""Going on from a trained detector without forgetting the kinds that the new labels don't mention.

The starting model is the teacher, and runs beside the student on every crop. Inside a label the student learns the
label. Everywhere else it must agree with the teacher (Shmelkov et al. 2017, arXiv 1708.06977), so no old pictures are
needed.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.detector import refiner as refiner
from woodlens.boards.detector.grid import BOX, FIRST_KIND, HEAT, MASK
from woodlens.boards.training.loss import Targets, detection_loss, detector_plan
from woodlens.boards.training.networks import DefectNet, RefinerNet
from woodlens.boards.training.run import TrainingRun
from woodlens.core import Array
from woodlens.io import ModelFile
from woodlens.ml.training import TrainingPlan, load_weights

_RATES = {"encoder": 5e-4, "head": 3e-3}
_OTHER_RATE = 1.2e-3


class _FixedNorm(nn.Module):
    """Batch norm that keeps its statistics: those of a hundred pictures would shift every old kind's scores."""

    def __init__(self, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.weight, self.bias = norm.weight, norm.bias
        self.running_mean: Tensor
        self.running_var: Tensor
        for name, buffer in norm.named_buffers():
            self.register_buffer(name, buffer)

    def forward(self, values: Tensor) -> Tensor:
        return functional.batch_norm(values, self.running_mean, self.running_var, self.weight, self.bias)


class StudentAndTeacher(nn.Module):
    """Gives the student's cells and, if any kind is to be kept, the teacher's. They share a frozen first stage."""

    def __init__(self, start: ModelFile, kinds: Sequence[str], *, with_teacher: bool) -> None:
        super().__init__()
        weights = {name: values for name, values in start.arrays.items() if not name.startswith(refiner.GRAPH)}
        self.student = DefectNet(len(start.manifest.classes), pretrained=False)
        _resume(self.student, weights)
        self.teacher = copy.deepcopy(self.student).requires_grad_(requires_grad=False) if with_teacher else None
        _rename_rows(self.student.head, FIRST_KIND, start.manifest.classes, kinds)

    def forward(self, packed: Tensor) -> tuple[Tensor, Tensor | None]:
        fine = self.student.first_stage(packed)
        return self.student.later_stages(fine), self.teacher.later_stages(fine) if self.teacher else None


def refiner_student(start: ModelFile, kinds: Sequence[str]) -> RefinerNet:
    """The starting model's refiner, with only its last stage free: a few hundred finds cannot teach more."""
    prefix = f"{refiner.GRAPH}."
    student = RefinerNet(len(start.manifest.classes), pretrained=False)
    _resume(student, {name.removeprefix(prefix): own for name, own in start.arrays.items() if name.startswith(prefix)})
    student.encoder[1].requires_grad_(requires_grad=False)
    _rename_rows(student.head, refiner.FIRST_KIND, start.manifest.classes, kinds)
    return student


def _resume(network: DefectNet | RefinerNet, weights: Mapping[str, Array]) -> None:
    load_weights(network, weights)
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.BatchNorm2d):
            network.set_submodule(name, _FixedNorm(module))
    network.encoder[0].requires_grad_(requires_grad=False)


def _rename_rows(head: nn.Conv2d, first_kind: int, known: Sequence[str], kinds: Sequence[str]) -> None:
    for name, values in list(head.named_parameters()):
        own = rows_by_name(values[first_kind:], known, kinds)
        setattr(head, name, nn.Parameter(torch.cat([values[:first_kind], own])))


def rows_by_name(rows: Tensor, known: Sequence[str], kinds: Sequence[str]) -> Tensor:
    """One row for each of `kinds`, from those of `known`. A new kind starts as their mean."""
    return torch.stack([rows[known.index(kind)] if kind in known else rows.mean(dim=0) for kind in kinds]).detach()


def distillation_plan(run: TrainingRun, known: Sequence[str], rate: float) -> TrainingPlan:
    kept = [known.index(kind) for kind in run.kept], [run.kinds.index(kind) for kind in run.kept]
    return replace(
        detector_plan(run.examples, run.kinds, run.seed),
        loss=partial(_teaching_loss, *kept),
        peak_rate=lambda name: rate * _RATES.get(name.split(".")[1], _OTHER_RATE),
    )


def _teaching_loss(
    teachers_kept: list[int], students_kept: list[int], outputs: tuple[Tensor, Tensor | None], targets: Targets
) -> Tensor:
    cells, taught = outputs
    if taught is None:
        return detection_loss(cells, targets)
    heat, share, kind, sides, mask, foreign = (torch.as_tensor(target, device=cells.device) for target in targets)
    free = share == 0
    chances = taught[..., FIRST_KIND:].softmax(dim=-1)[..., teachers_kept]
    # A kind that has labels is labelled everywhere, so the teacher's unlabelled finds of it are false alarms.
    old_heat = taught[..., HEAT].sigmoid() * (2 * chances.sum(dim=-1)).clamp(max=1)
    old_mask = taught[..., MASK].sigmoid()
    heat, mask = torch.where(free, old_heat, heat), torch.maximum(mask, old_mask)
    loss = detection_loss(cells, (heat, share, kind, sides, mask, foreign))

    cells, taught, old_heat, chances = cells[free], taught[free], old_heat[free], chances[free]
    # The focal loss hardly pulls at small differences, and small differences reorder the scores.
    heat_loss = functional.binary_cross_entropy_with_logits(cells[:, HEAT], old_heat, reduction="sum") / (4 * len(free))
    log_chances = cells[:, FIRST_KIND:].log_softmax(dim=1)[:, students_kept]
    kind_loss = -(functional.normalize(chances, p=1) * log_chances).sum(dim=1)
    box_loss = functional.smooth_l1_loss(cells[:, BOX], taught[:, BOX], reduction="none", beta=0.05).mean(dim=1)
    # A large defect is hot in more cells, and must not count for more.
    weights = old_heat.square() * (-taught[:, BOX].mean(dim=1).clamp(min=0)).exp()
    agreement = (weights * (3 * kind_loss + 3 * box_loss)).sum() / weights.sum().clamp(min=0.1 * len(free))
    return loss + 0.5 * heat_loss + agreement
