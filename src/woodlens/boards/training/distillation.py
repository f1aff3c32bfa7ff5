"""Going on from a trained detector without forgetting the kinds that the new labels don't mention.

The starting model is the teacher, and runs beside the student on every crop. Inside a label the student learns the
label. Everywhere else it must agree with the teacher (Shmelkov et al. 2017, arXiv 1708.06977), so no old pictures are
needed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.detector import refiner as refiner
from woodlens.boards.detector.grid import ANOMALY, BOX, FIRST_KIND, HEAT, MASK, Channels
from woodlens.boards.training.loss import Targets, detection_loss, on_device
from woodlens.boards.training.networks import DefectNet, RefinerNet
from woodlens.io import ModelFile
from woodlens.ml.training import TrainingPlan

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

    def __init__(self, start: ModelFile, channels: Channels, *, with_teacher: bool) -> None:
        super().__init__()
        self.known, self.channels = channels_of(start), channels
        self.student = frozen_early(first_network_of(start, channels))
        self.teacher = frozen_early(first_network_of(start, self.known)) if with_teacher else None
        if self.teacher:
            self.teacher.requires_grad_(requires_grad=False)

    def forward(self, packed: Tensor) -> tuple[Tensor, Tensor | None]:
        fine = self.student.first_stage(packed)
        return self.student.later_stages(fine), self.teacher.later_stages(fine) if self.teacher else None


def channels_of(model: ModelFile) -> Channels:
    return Channels.of(model.manifest.classes, model.manifest.settings)


def first_network_of(start: ModelFile, channels: Channels) -> DefectNet:
    """The starting model's first network, with an output for each of `channels`."""
    known, network = channels_of(start), DefectNet(channels, pretrained=False)
    weights = {name: torch.from_numpy(start.arrays[name]).float() for name in network.state_dict()}
    for name, fresh in network.head.state_dict(prefix="head.").items():
        rows, own = weights[name], fresh.clone()
        own[:FIRST_KIND] = rows[:FIRST_KIND]
        own[channels.objects] = rows_by_name(rows[known.objects], known.object_kinds, channels.object_kinds)
        if known.area_kinds:
            own[channels.crack] = rows[known.crack]
            own[channels.areas] = rows_by_name(rows[known.areas], known.area_kinds, channels.area_kinds)
        weights[name] = own
    network.load_state_dict(weights)
    return network


def refiner_of(start: ModelFile, kinds: Sequence[str]) -> RefinerNet:
    """The starting model's refiner, with an output for each of `kinds`."""
    known, network = channels_of(start).object_kinds, RefinerNet(len(kinds), pretrained=False)
    weights = {name: torch.from_numpy(start.arrays[f"{refiner.GRAPH}.{name}"]).float() for name in network.state_dict()}
    for name in network.head.state_dict(prefix="head."):
        fixed, by_kind = weights[name].tensor_split([refiner.FIRST_KIND])
        weights[name] = torch.cat([fixed, rows_by_name(by_kind, known, kinds)])
    network.load_state_dict(weights)
    return network


def frozen_early[Network: (DefectNet, RefinerNet)](network: Network, stages: int = 1) -> Network:
    """Freeze the first stages and the batch-norm statistics, which a hundred pictures would only spoil."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.BatchNorm2d):
            network.set_submodule(name, _FixedNorm(module))
    network.encoder[:stages].requires_grad_(requires_grad=False)
    return network


def rows_by_name(rows: Tensor, known: Sequence[str], kinds: Sequence[str]) -> Tensor:
    """One row for each of `kinds`, from those of `known`. A new kind starts as their mean."""
    return torch.stack([rows[known.index(kind)] if kind in known else rows.mean(dim=0) for kind in kinds]).detach()


def distillation_plan(plan: TrainingPlan, pair: StudentAndTeacher, kept: Sequence[str], rate: float) -> TrainingPlan:
    """The same batches as `plan`, at lower rates, with a loss that also keeps the `kept` kinds."""
    return replace(
        plan,
        loss=partial(_distillation_loss, pair.known, pair.channels, kept),
        peak_rate=lambda name: rate * _RATES.get(name.split(".")[1], _OTHER_RATE),
    )


def _indexes(kept: Sequence[str], kinds: Sequence[str]) -> list[int]:
    return [kinds.index(kind) for kind in kept if kind in kinds]


def _distillation_loss(
    known: Channels, own: Channels, kept: Sequence[str], outputs: tuple[Tensor, Tensor | None], targets: Targets
) -> Tensor:
    cells, taught = outputs
    if taught is None:
        return detection_loss(own, cells, targets)
    heat, share, kind, sides, mask, anomaly, anomaly_weight, area_kind, crack = on_device(targets, cells)
    if areas := _indexes(kept, known.area_kinds):
        naming = taught[..., known.areas].softmax(dim=-1)[..., areas]
        old_anomaly = taught[..., ANOMALY].sigmoid() * naming.sum(dim=-1) * (mask.amax(dim=-1) + anomaly == 0)
        old_kind = area_kind.new_tensor(_indexes(kept, own.area_kinds))[naming.argmax(dim=-1)]
        # Only what the teacher would report is kept, so that its doubts about the user's wood can fade.
        is_kept = old_anomaly > 0.5
        anomaly, area_kind = torch.where(is_kept, old_anomaly, anomaly), torch.where(is_kept, old_kind, area_kind)
    if known.area_kinds and "crack" in kept:
        crack = torch.maximum(crack, taught[..., known.crack].sigmoid())
    free = share == 0
    chances = taught[..., known.objects].softmax(dim=-1)[..., _indexes(kept, known.object_kinds)]
    # A kind that has labels is labelled everywhere, so the teacher's unlabelled finds of it are false alarms.
    old_heat = taught[..., HEAT].sigmoid() * (2 * chances.sum(dim=-1)).clamp(max=1)
    old_mask = taught[..., MASK].sigmoid()
    heat, mask = torch.where(free, old_heat, heat), torch.maximum(mask, old_mask)
    loss = detection_loss(
        own, cells, Targets(heat, share, kind, sides, mask, anomaly, anomaly_weight, area_kind, crack)
    )

    cells, taught, old_heat, chances = cells[free], taught[free], old_heat[free], chances[free]
    # The focal loss hardly pulls at small differences, and small differences reorder the scores.
    heat_loss = functional.binary_cross_entropy_with_logits(cells[:, HEAT], old_heat, reduction="sum") / (4 * len(free))
    log_chances = cells[:, own.objects].log_softmax(dim=1)[:, _indexes(kept, own.object_kinds)]
    kind_loss = -(functional.normalize(chances, p=1) * log_chances).sum(dim=1)
    box_loss = functional.smooth_l1_loss(cells[:, BOX], taught[:, BOX], reduction="none", beta=0.05).mean(dim=1)
    # A large defect is hot in more cells, and must not count for more.
    weights = old_heat.square() * (-taught[:, BOX].mean(dim=1).clamp(min=0)).exp()
    agreement = (weights * (3 * kind_loss + 3 * box_loss)).sum() / weights.sum().clamp(min=0.1 * len(free))
    return loss + 0.5 * heat_loss + agreement
