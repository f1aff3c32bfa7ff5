"""Faster R-CNN from torchvision's parts, trained as Fan, Liu et al. train it and exported for one window."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import MultiScaleRoIAlign, nms

from woodlens.boards.detector.faster_rcnn import ARCHITECTURE, PIXEL_MM, WINDOW
from woodlens.boards.detector.grid import NEUTRAL
from woodlens.boards.detector.proposals import KIND_WEIGHT, Weights
from woodlens.boards.training.backbones import Backbone
from woodlens.boards.training.crops import CropSampler, Framing
from woodlens.boards.training.default_detector import fit_network
from woodlens.boards.training.distillation import rows_by_name
from woodlens.boards.training.networks import INPUT_SPREAD
from woodlens.boards.training.run import Trained, TrainingRun
from woodlens.core import Region, Scale, UsageError
from woodlens.ml.training import Batch, TrainingPlan, export_graph, half_weights, load_weights

# Nine anchors a position: a pin knot, a usual knot and a long defect, each lying, square and standing.
_ANCHOR_SIZES, _ANCHOR_SHAPES = (16, 36, 80), (1 / 3, 1.0, 3.0)
_TURNS = np.radians(np.arange(30, 181, 30))
_POOLED, _HIDDEN = 7, 512
_SAME_OVERLAP = 0.3
# The batch, the optimiser, and the peak rates of the backbone's body and of the rest. `sgd` is the paper's.
_RECIPES: dict[str, tuple[int, Callable[..., torch.optim.Optimizer], float, float]] = {
    "adamw": (4, partial(torch.optim.AdamW, fused=True), 4e-4, 8e-4),
    "sgd": (1, partial(torch.optim.SGD, momentum=0.8), 1e-3, 1e-3),
}


class RegionNet(nn.Module):
    """Takes levelled windows (batch x 320 x 320 x 3, from 0 to 255).

    In training it gives the feature map, for `loss`. Otherwise it gives a row a box: x0, y0, x1, y1, score, kind.
    """

    def __init__(self, backbone: str, kind_count: int, *, pretrained: bool) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained=pretrained)
        parts = FasterRCNN(
            self.backbone,
            rpn_anchor_generator=AnchorGenerator((_ANCHOR_SIZES,), (_ANCHOR_SHAPES,)),
            rpn_pre_nms_top_n_train=600,
            rpn_post_nms_top_n_train=128,
            rpn_pre_nms_top_n_test=300,
            rpn_post_nms_top_n_test=32,
            box_roi_pool=MultiScaleRoIAlign(["0"], _POOLED, sampling_ratio=2),
            box_head=TwoMLPHead(Backbone.out_channels * _POOLED**2, _HIDDEN),
            box_predictor=FastRCNNPredictor(_HIDDEN, kind_count + 1),
            box_batch_size_per_image=48,
        )
        self.rpn, self.roi_heads = parts.rpn, parts.roi_heads

    def forward(self, windows: Tensor) -> Tensor:
        features = self.backbone(((windows - NEUTRAL) / INPUT_SPREAD).permute(0, 3, 1, 2))
        return features if self.training else self._boxes(features)

    def loss(self, features: Tensor, targets: list[dict[str, Tensor]]) -> Tensor:
        targets = [{name: value.to(features.device) for name, value in target.items()} for target in targets]
        maps, images = {"0": features.float()}, _images(len(targets))
        proposals, proposal_losses = self.rpn(images, maps, targets)
        _, box_losses = self.roi_heads(maps, proposals, images.image_sizes, targets)
        return torch.stack([*proposal_losses.values(), *box_losses.values()]).sum()

    def _boxes(self, features: Tensor) -> Tensor:
        """One kind a box, as for every woodlens detector, where torchvision would give each box every kind."""
        maps, images, heads = {"0": features}, _images(1), self.roi_heads
        proposals, _ = self.rpn(images, maps)
        logits, shifts = heads.box_predictor(heads.box_head(heads.box_roi_pool(maps, proposals, images.image_sizes)))
        chances = logits.softmax(dim=1)[:, 1:]
        best, kinds = chances.max(dim=1)
        scores = best**KIND_WEIGHT * chances.sum(dim=1) ** (1 - KIND_WEIGHT)
        every_kinds = heads.box_coder.decode(shifts, proposals)[:, 1:]
        boxes = every_kinds.gather(1, kinds[:, None, None].expand(-1, 1, 4))[:, 0].clamp(0, WINDOW)
        return torch.cat([boxes, scores[:, None], kinds[:, None].float()], dim=1)[nms(boxes, scores, _SAME_OVERLAP)]

    def rename_kinds(self, known: Sequence[str], kinds: Sequence[str]) -> None:
        for layer in self.roi_heads.box_predictor.children():
            for name, values in list(layer.named_parameters()):
                by_kind = values.unflatten(0, (len(known) + 1, -1))
                rows = torch.cat([by_kind[:1], rows_by_name(by_kind[1:], known, kinds)])
                setattr(layer, name, nn.Parameter(rows.flatten(0, 1)))


def _images(count: int) -> ImageList:
    """torchvision reads only the sizes of these."""
    return ImageList(torch.empty(count, 0, WINDOW, WINDOW), [(WINDOW, WINDOW)] * count)


def train_faster_rcnn(run: TrainingRun, *, backbone: str, pretrained: bool, optimiser: str, turned: float) -> Trained:
    torch.manual_seed(run.seed)
    if start := run.start_of(ARCHITECTURE):
        if backbone != (theirs := start.manifest.settings["backbone"]):
            raise UsageError(f"the starting model's backbone is {theirs}: give --set backbone={theirs}")
        network = RegionNet(backbone, len(start.manifest.classes), pretrained=False)
        load_weights(network, start.arrays)
        network.rename_kinds(start.manifest.classes, run.kinds)
    else:
        network = RegionNet(backbone, len(run.kinds), pretrained=pretrained)
    if start or pretrained:
        network.backbone.fix_first_levels()

    batch, make_optimiser, body_rate, head_rate = _RECIPES[optimiser]
    # What the starting model finds of its old kinds stands in for their labels.
    examples = [each._replace(regions=each.regions + each.remembered, remembered=()) for each in run.examples]
    framing = Framing(Scale(PIXEL_MM, PIXEL_MM), lambda rng: rng.choice(_TURNS) if rng.random() < turned else 0)
    sampler = CropSampler(examples, run.seed, framing)

    def make_batch(rng: np.random.Generator) -> Batch:
        windows, regions = zip(*(sampler.crop(rng, WINDOW, WINDOW) for _ in range(batch)), strict=True)
        return torch.from_numpy(np.stack(windows)).float(), [_targets(marked, run.kinds) for marked in regions]

    plan = TrainingPlan(
        make_batch, network.loss, lambda name: body_rate if ".body." in name else head_rate, make_optimiser
    )
    steps = fit_network(network, plan, run)
    graph = export_graph(network, make_batch(np.random.default_rng(run.seed))[0][:1], free_axes=())
    settings = {"architecture": ARCHITECTURE, "backbone": backbone}
    return Trained(Weights(run.kinds, settings, {"network": graph}, half_weights(network)), {"steps": steps})


def _targets(regions: Sequence[Region], kinds: Sequence[str]) -> dict[str, Tensor]:
    boxes = torch.tensor([region.box for region in regions]).reshape(-1, 4)
    labels = torch.tensor([kinds.index(region.kind) + 1 for region in regions], dtype=torch.int64)
    # torchvision divides by the sides.
    boxes[:, 2:] = torch.maximum(boxes[:, 2:], boxes[:, :2] + 1)
    return {"boxes": boxes, "labels": labels}
