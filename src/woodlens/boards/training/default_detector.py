"""Training the default detector's two networks, one after the other, and freezing them into a model file."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from woodlens.boards.detector import refiner as refiner
from woodlens.boards.detector.grid import ARCHITECTURE, NEUTRAL
from woodlens.boards.detector.model import Detector, finder_of
from woodlens.boards.detector.proposals import Weights
from woodlens.boards.training.distillation import StudentAndTeacher, distillation_plan, refiner_student
from woodlens.boards.training.loss import detector_plan
from woodlens.boards.training.networks import INPUT_SPREAD, PRETRAINED, DefectNet, RefinerNet
from woodlens.boards.training.refiner import refiner_plan
from woodlens.boards.training.run import Trained, TrainingRun
from woodlens.ml.training import Budget, TrainingPlan, export_graph, fit, half_weights, quantise

_CALIBRATION_BATCHES = 12
# The first network's share of the time.
_FIRST_SHARE = 0.87
_SECOND_TEACHING_RATE = 0.25


def train_default(run: TrainingRun, *, rate: float) -> Trained:
    torch.manual_seed(run.seed)
    first, facts = _train_first(run.part(0, _FIRST_SHARE), rate)
    return Trained(_train_refiner(first, run.part(_FIRST_SHARE, 1), rate), facts)


def _train_first(run: TrainingRun, rate: float) -> Trained:
    start = run.start_of(ARCHITECTURE)
    network = DefectNet(len(run.kinds), pretrained=start is None)
    if start is None:
        plan = detector_plan(run.examples, run.kinds, run.seed, rate)
        training = {"started_from": f"timm/{PRETRAINED}", "steps": fit_network(network, plan, run)}
    else:
        pair_of_networks = StudentAndTeacher(start, run.kinds, with_teacher=bool(run.kept))
        plan = distillation_plan(run, start.manifest.classes, rate)
        training = {"steps": fit_network(pair_of_networks, plan, run)}
        network.load_state_dict(pair_of_networks.student.state_dict())
    graph = frozen_graph(network, plan, run, free_axes=(0, 1, 2))
    weights = Weights(run.kinds, {"architecture": ARCHITECTURE}, {"network": graph}, half_weights(network))
    return Trained(weights, training)


def _train_refiner(first: Weights, run: TrainingRun, rate: float) -> Weights:
    network = RefinerNet(len(run.kinds), pretrained=run.start is None)
    student = refiner_student(run.start, run.kinds) if run.start else network
    rate *= _SECOND_TEACHING_RATE if run.start else 1
    plan = refiner_plan(run.examples, Detector(finder_of(first), first.kinds), run.seed, rate)
    fit_network(student, plan, run)
    network.load_state_dict(student.state_dict())
    graphs = {refiner.GRAPH: frozen_graph(network, plan, run, free_axes=(0,))}
    weights = {f"{refiner.GRAPH}.{name}": values for name, values in half_weights(network).items()}
    return replace(first, graphs={**first.graphs, **graphs}, arrays={**first.arrays, **weights})


def frozen_graph(network: nn.Module, plan: TrainingPlan, run: TrainingRun, free_axes: tuple[int, ...]) -> bytes:
    rng = np.random.default_rng(run.seed)
    # A very short run should not take longer to calibrate than to train.
    samples = [plan.make_batch(rng)[0] for _ in range(min(int(run.seconds / 5) + 1, _CALIBRATION_BATCHES))]
    graph = export_graph(network, samples[0][:1], free_axes=free_axes)
    return quantise(graph, (sample.numpy() for sample in samples), byte_input=(1 / INPUT_SPREAD, NEUTRAL))


def fit_network(network: nn.Module, plan: TrainingPlan, run: TrainingRun) -> int:
    """Returns the steps taken."""
    return fit(
        network,
        plan,
        budget=Budget(run.seconds),
        seed=run.seed,
        checkpoint=run.checkpoint,
        on_progress=run.on_progress,
    )
