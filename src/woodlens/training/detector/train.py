"""Training the default detector, and freezing it into a model file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from woodlens.boards.grid import ARCHITECTURE, NEUTRAL, WORKING_SCALE
from woodlens.io.model_file import Manifest, ModelFile
from woodlens.training.detector.examples import Example
from woodlens.training.detector.lesson import BATCH, detector_lesson
from woodlens.training.detector.network import INPUT_SPREAD, PRETRAINED, DefectNet
from woodlens.training.export import export_graph, half_weights, quantise
from woodlens.training.loop import fit

_CALIBRATION_BATCHES = 12


def train_default(
    examples: Sequence[Example],
    kinds: Sequence[str],
    *,
    minutes: float,
    seed: int,
    checkpoint: Path,
    on_progress: Callable[[float], None],
) -> ModelFile:
    torch.manual_seed(seed)
    network = DefectNet(len(kinds), pretrained=True)
    lesson = detector_lesson(examples, kinds, seed)
    steps = fit(network, lesson, seconds=60 * minutes, seed=seed, checkpoint=checkpoint, on_progress=on_progress)

    rng = np.random.default_rng(seed)
    samples = [lesson.make_batch(rng)[0] for _ in range(_CALIBRATION_BATCHES)]
    graph = export_graph(network, samples[0][:1], free_axes=(0, 1, 2))
    graph = quantise(graph, (sample.numpy() for sample in samples), byte_input=(1 / INPUT_SPREAD, NEUTRAL))
    manifest = Manifest(
        task="detector",
        method="default",
        classes=list(kinds),
        working_scale_mm=WORKING_SCALE,
        settings={"architecture": ARCHITECTURE},
        training={"started_from": f"timm/{PRETRAINED}", "minutes": minutes, "crops": steps * BATCH, "seed": seed},
    )
    return ModelFile(manifest, {"network": graph}, half_weights(network))
