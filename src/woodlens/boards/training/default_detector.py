"""Training the default detector's two networks, one after the other, and exporting them."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from woodlens.boards.detector import refiner
from woodlens.boards.detector.grid import ARCHITECTURE, ARCHITECTURES, NEUTRAL, WORKING_SCALE, Channels
from woodlens.boards.detector.model import Detector, finder_of
from woodlens.boards.detector.proposals import Weights
from woodlens.boards.training.crops import Synthesis, SyntheticSampler
from woodlens.boards.training.distillation import (
    StudentAndTeacher,
    channels_of,
    distillation_plan,
    first_network_of,
    frozen_early,
    refiner_of,
)
from woodlens.boards.training.drawn_marks import DRAWN_OBJECTS, not_drawn
from woodlens.boards.training.examples import Example
from woodlens.boards.training.loss import Targets, detection_loss, make_targets
from woodlens.boards.training.networks import INPUT_SPREAD, PRETRAINED, DefectNet, RefinerNet, network_input
from woodlens.boards.training.refiner import refiner_plan
from woodlens.boards.training.run import Trained, TrainingRun
from woodlens.boards.training.surfaces import SurfacePhotos
from woodlens.core import AREA_KINDS, UNKNOWN, UsageError, ordered_map
from woodlens.ml.training import Batch, TrainingPlan, export_graph, fit, half_weights, quantise

# Crops a batch, rows and columns. Several shapes keep the network from counting on a picture's borders. The small
# ones show it more defects for the same work, and the wide one shows it the largest knots whole.
BATCH_SHAPES = ((18, 224, 256), (12, 224, 416), (36, 224, 128), (42, 128, 192), (42, 128, 192))
_ENCODER_RATE, _HEAD_RATE = 1.2e-3, 2e-3
# The share of crops that show other wood, and how many sheets of it are drawn. In teaching, the user's own wood
# matters most.
_OTHER_WOOD, _OTHER_WOOD_IN_TEACHING = (0.35, 1000), (0.15, 30)
# The first network's share of the time, and of the steps. The refiner's steps are far quicker.
_FIRST_SHARE_OF_TIME, _FIRST_SHARE_OF_STEPS = 0.87, 0.9
_REFINER_RATE_IN_TEACHING = 0.25
_CALIBRATION_BATCHES = 12


def train_default(run: TrainingRun, photos: SurfacePhotos, *, rate: float, batch: int, retrain: bool) -> Trained:
    torch.manual_seed(run.seed)
    start = run.start_of(*ARCHITECTURES)
    if retrain and run.kept:
        raise UsageError(f"retrain would forget {', '.join(run.kept)}: label those too, or add --only-labelled")
    # Teaching changes a trained model as little as it can. Otherwise every layer learns, and so do the drawn kinds.
    taught = None if retrain else start
    if taught:
        kinds, architecture = run.kinds, taught.manifest.settings["architecture"]
        area_kinds = [kind for kind in channels_of(taught).area_kinds if kind in (*kinds, UNKNOWN)]
    else:
        kinds, architecture = tuple(dict.fromkeys((*run.kinds, *DRAWN_OBJECTS, *AREA_KINDS))), ARCHITECTURE
        area_kinds = [*AREA_KINDS, UNKNOWN]
    settings = {"architecture": architecture, "area_kinds": area_kinds}
    channels = Channels.of(kinds, settings)

    share, sheets = _OTHER_WOOD_IN_TEACHING if taught else _OTHER_WOOD
    counts = Counter(region.kind for example in run.examples for region in example.regions + example.remembered)
    synthesis = Synthesis(share, photos, min(sheets, 5 * len(run.examples)), not_drawn(counts, channels.object_kinds))
    sampler = SyntheticSampler(run.examples, run.seed, synthesis)

    first_share = _FIRST_SHARE_OF_STEPS if np.isfinite(run.budget.steps) else _FIRST_SHARE_OF_TIME
    first = first_network_of(start, channels) if start else DefectNet(channels, pretrained=True)
    plan = _first_plan(sampler, channels, rate, batch)
    if taught:
        pair = StudentAndTeacher(taught, channels, with_teacher=bool(run.kept))
        steps = fit_network(pair, distillation_plan(plan, pair, run.kept, rate), run.part(0, first_share))
        first.load_state_dict(pair.student.state_dict())
    else:
        steps = fit_network(first, plan, run.part(0, first_share))
    graph = _exported(first, plan, steps, run.seed, free_axes=(0, 1, 2))
    weights = Weights(kinds, settings, {"network": graph}, half_weights(first))

    examples = [*run.examples, *_other_wood_examples(sampler, int(len(run.examples) * share), run.seed)]
    proposer = Detector(finder_of(weights), channels.object_kinds)
    plan = refiner_plan(examples, proposer, run.seed, rate * (_REFINER_RATE_IN_TEACHING if taught else 1), batch)
    weights, more_steps = _with_refiner(
        weights, proposer.kinds, plan, run.part(first_share, 1), is_teaching=bool(taught)
    )
    facts = {"steps": steps, "refiner_steps": more_steps, "surface_digests": photos.digests}
    return Trained(weights, facts if start else facts | {"started_from": f"timm/{PRETRAINED}"})


def _first_plan(sampler: SyntheticSampler, channels: Channels, rate: float, batch: int) -> TrainingPlan:
    def make_batch(rng: np.random.Generator) -> Batch:
        count, rows, columns = BATCH_SHAPES[rng.integers(len(BATCH_SHAPES))]
        crops = [sampler.crop(rng, rows, columns) for _ in range(count * batch)]
        targets = zip(*(make_targets(crop, channels) for crop in crops), strict=True)
        return torch.from_numpy(np.stack([crop.picture for crop in crops])), Targets(*map(np.stack, targets))

    def peak_rate(name: str) -> float:
        return rate * (_ENCODER_RATE if name.startswith("encoder") else _HEAD_RATE)

    return TrainingPlan(make_batch, partial(detection_loss, channels), peak_rate, to_input=network_input)


def _other_wood_examples(sampler: SyntheticSampler, count: int, seed: int) -> list[Example]:
    """Made pictures for the refiner, which must also learn to reject the grain of other woods."""
    crops = ordered_map(lambda rng: sampler.other_wood(rng, 208, 384), np.random.default_rng(seed).spawn(count))
    return [Example(crop.picture, WORKING_SCALE, tuple(crop.regions)) for crop in crops]


def _with_refiner(
    first: Weights, kinds: Sequence[str], plan: TrainingPlan, run: TrainingRun, *, is_teaching: bool
) -> tuple[Weights, int]:
    network = refiner_of(run.start, kinds) if run.start else RefinerNet(len(kinds), pretrained=True)
    # A few hundred finds can teach only its last stage.
    student = frozen_early(copy.deepcopy(network), stages=2) if is_teaching else network
    steps = fit_network(student, plan, run)
    network.load_state_dict(student.state_dict())
    graphs = {refiner.GRAPH: _exported(network, plan, steps, run.seed, free_axes=(0,))}
    arrays = {f"{refiner.GRAPH}.{name}": values for name, values in half_weights(network).items()}
    return replace(first, graphs=first.graphs | graphs, arrays=first.arrays | arrays), steps


def _exported(network: nn.Module, plan: TrainingPlan, steps: int, seed: int, free_axes: tuple[int, ...]) -> bytes:
    rng = np.random.default_rng(seed)
    # A very short run should not take longer to calibrate than to train.
    batches = [plan.make_batch(rng)[0] for _ in range(min(steps // 20 + 1, _CALIBRATION_BATCHES))]
    samples = [plan.to_input(pictures[:32]) for pictures in batches]
    graph = export_graph(network, samples[0][:1], free_axes=free_axes)
    return quantise(graph, (sample.numpy() for sample in samples), byte_input=(1 / INPUT_SPREAD, NEUTRAL))


def fit_network(network: nn.Module, plan: TrainingPlan, run: TrainingRun) -> int:
    """Returns the steps taken."""
    return fit(network, plan, budget=run.budget, seed=run.seed, checkpoint=run.checkpoint, on_progress=run.on_progress)
