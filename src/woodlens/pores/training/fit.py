"""Teaching a pore network from masked photos and drawn end grain."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from woodlens.io import MaskedPhoto, load_model
from woodlens.ml.training import Budget, export, loop
from woodlens.pores.maps import STRIDE, WORKING_DIAMETER, resized
from woodlens.pores.model import SHIPPED_MODEL, USUAL_SIDE, PoreModel, PoreSettings
from woodlens.pores.regions import typical_diameter
from woodlens.pores.training.batches import Example, make_example, pore_lesson
from woodlens.pores.training.drawing import SIDE, draw_end_grain
from woodlens.pores.training.methods import FittedPoreModel, PoreTrainingRun
from woodlens.pores.training.networks import PoreNet, SegNet

# Each photo is also taught smaller and larger, since the resolution that it is measured at is only estimated.
_ZOOMS = (0.7, 1.0, 1.4)
# Of the photos' area: drawn softwood, so that a model taught only hardwoods still finds no pores in pine.
_SOFTWOOD_SHARE = 0.08
_PAPER_PIXELS = 1600 * 1200


def fit_pore_net(run: PoreTrainingRun, *, from_scratch: bool) -> FittedPoreModel:
    torch.manual_seed(run.seed)
    network = PoreNet()
    if not from_scratch:
        export.load_weights(network, load_model(SHIPPED_MODEL, with_graphs=False).arrays)
    graph, steps = _train(network, run, rate=4e-3 if from_scratch else 7e-4)
    # A network that has seen only a few photos has not learnt what is not a pore, so its confidence means little.
    settings = PoreSettings(working_side=_working_side(run.photos), calibrated=not from_scratch or not run.photos)
    return FittedPoreModel(PoreModel(graph, settings), steps, export.half_weights(network))


def fit_segnet(run: PoreTrainingRun, *, narrowing: int, imagenet: bool, alpha: float, beta: float) -> FittedPoreModel:
    """`alpha` and `beta` are in pixels of a 1600 x 1200 photo, as the paper gives them."""
    torch.manual_seed(run.seed)
    network = SegNet(narrowing)
    if imagenet:
        network.start_from_imagenet()
    graph, steps = _train(network, run, rate=min(1e-3 * narrowing, 5e-3))
    areas = [photo.pores.size for photo in run.photos]
    step = math.sqrt((np.median(areas) * _working_zoom(run.photos) ** 2 if areas else USUAL_SIDE**2) / _PAPER_PIXELS)
    settings = PoreSettings(
        working_side=_working_side(run.photos), least_area=alpha * step**2, erosion=beta * step, calibrated=False
    )
    return FittedPoreModel(PoreModel(graph, settings), steps, weights={})


def _train(network: nn.Module, run: PoreTrainingRun, *, rate: float) -> tuple[bytes, int]:
    """Train in place. Returns the ONNX graph and the number of steps taken."""
    plan = pore_lesson(_examples(run), rate=rate)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint, budget = Path(folder, "checkpoint"), Budget(run.seconds)
        steps = loop.fit(
            network, plan, budget=budget, seed=run.seed, checkpoint=checkpoint, on_progress=run.on_progress
        )
    return export.export_graph(network, torch.zeros(1, 2 * STRIDE, 2 * STRIDE, 3), free_axes=(1, 2)), steps


def _working_zoom(photos: Sequence[MaskedPhoto]) -> float:
    """The zoom that brings the photos' pores to the working diameter."""
    diameters = [typical_diameter(photo.pores) for photo in photos if photo.pores.any()]
    return min(WORKING_DIAMETER / float(np.median(diameters)), 2.0) if diameters else 1.0


def _working_side(photos: Sequence[MaskedPhoto]) -> int:
    sides = [min(photo.pores.shape) for photo in photos]
    return round(np.median(sides) * _working_zoom(photos)) if sides else USUAL_SIDE


def _examples(run: PoreTrainingRun) -> list[Example]:
    examples, usual = [], _working_zoom(run.photos)
    for photo in run.photos:
        for zoom in _ZOOMS:
            picture = resized(photo.picture, usual * zoom)
            pores = cv2.resize(photo.pores, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            examples.append(make_example(picture, pores))
    softwoods = round(_SOFTWOOD_SHARE * sum(example.targets.size for example in examples) / SIDE**2)
    examples += [make_example(*draw_end_grain(species, run.seed, porous=False)) for species in range(softwoods)]
    return examples + [make_example(*draw_end_grain(species, run.seed)) for species in range(run.drawn)]
