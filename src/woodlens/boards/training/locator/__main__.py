"""Train the network that finds boards, and write its model file."""

import argparse
from pathlib import Path

import numpy as np
import torch

from woodlens.boards.locate.lines import RANKER
from woodlens.boards.locate.network import GRAPH, MAPS
from woodlens.boards.locate.wood import WOOD
from woodlens.boards.training.locator.lines import draw_examples, fit_line_ranker
from woodlens.boards.training.locator.materials import HELD_OUT, Materials, load_materials
from woodlens.boards.training.locator.network import INPUT_SPREAD, INPUT_ZERO, PRETRAINED, LocatorNet, locator_plan
from woodlens.boards.training.locator.wood import PATCHES, fit_wood_classifier
from woodlens.core import Array
from woodlens.io import Manifest, ModelFile, load_model, save_model
from woodlens.ml import OnnxNetwork
from woodlens.ml.training import Budget, export_graph, fit, quantise

_CALIBRATION_BATCHES = 16


def train_locator(materials: Materials, out: Path, *, steps: int, batch_size: int, seed: int) -> None:
    """An interrupted run resumes from the checkpoint beside `out`."""
    torch.manual_seed(seed)
    network, checkpoint = LocatorNet(pretrained=True), out.with_suffix(".checkpoint")

    def show(share: float) -> None:
        if round(share * steps) % 500 == 0:
            print(f"{share:.0%} of {steps:,} steps", flush=True)

    fit(
        network,
        locator_plan(materials, batch_size),
        budget=Budget(steps=steps),
        seed=seed,
        checkpoint=checkpoint,
        on_progress=show,
    )
    training = {
        "pretrained": PRETRAINED,
        "steps": steps,
        "batch_size": batch_size,
        "wood_patches": PATCHES,
        "seed": seed,
        "data_sha256": materials.digests,
        "held_out": HELD_OUT,
    }
    manifest = Manifest(task="locator", method="u-net", classes=list(MAPS), training=training)
    graphs = {GRAPH: freeze(network, materials, seed)}
    graphs[WOOD], weights = fit_wood_classifier(materials, seed)
    save_model(out, ModelFile(manifest, graphs, {WOOD: weights}))
    checkpoint.unlink()


def add_line_ranker(materials: Materials, path: Path, *, scenes: int, seed: int) -> None:
    """Fit the ranker to the mistakes of the U-Net in a model file, and store it there."""
    model = load_model(path, task="locator")
    model.graphs[RANKER] = fit_line_ranker(
        draw_examples(materials, OnnxNetwork(model.graphs[GRAPH]), scenes, seed), seed
    )
    model.manifest.training["line_ranker"] = {"scenes": scenes, "seed": seed}
    save_model(path, model)


def freeze(network: LocatorNet, materials: Materials, seed: int) -> bytes:
    """The network as an 8-bit graph that takes a picture's bytes."""
    plan, rng = locator_plan(materials, 8), np.random.default_rng(seed)

    def sample() -> Array:
        return (plan.make_batch(rng)[0].numpy().astype(np.float32) - INPUT_ZERO) / INPUT_SPREAD

    graph = export_graph(network, torch.zeros(1, 192, 192, 3), free_axes=(0, 1, 2))
    return quantise(graph, (sample() for _ in range(_CALIBRATION_BATCHES)), byte_input=(1 / INPUT_SPREAD, INPUT_ZERO))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m woodlens.boards.training.locator", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with boards/vsb-frames, boards/surfaces, species/barkvn20")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True, help="0 keeps the U-Net in OUT, and fits only the ranker")
    parser.add_argument("--line-scenes", type=int, default=6000, help="how many scenes the ranker of lines learns from")
    parser.add_argument("--batch-size", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    materials = load_materials(options.data)
    if options.steps:
        train_locator(materials, options.out, steps=options.steps, batch_size=options.batch_size, seed=options.seed)
    add_line_ranker(materials, options.out, scenes=options.line_scenes, seed=options.seed)


if __name__ == "__main__":
    main()
