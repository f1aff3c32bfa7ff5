"""Adds the classifiers that this folder lacks, and their answers: python -m tests.released.make_classifiers

A file that has been released is never made again: that would hide the very change that its test is there to catch.
"""

import json
import os
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import torch

import woodlens
from tests.drawn_bark import KINDS, bark
from tests.drawn_specimens import spectrum
from tests.released.test_classifiers import ANSWERS, FOLDER, answers_of
from tests.tiny_backbone import write_backbone
from woodlens.io.images import write_picture
from woodlens.ml.steps import Graph
from woodlens.ml.training.export import export_graph

SIDE = 48
SPECIES = dict(zip(KINDS, ("teak", "iroko", "ash"), strict=True))
BOTH = [
    woodlens.Sample(bark(kind, seed, SIDE), name, f"{name} {seed}", f"{name}/{seed}", (spectrum(name, seed),))
    for kind, name in SPECIES.items()
    for seed in range(4)
]
PHOTOS = [replace(sample, spectra=()) for sample in BOTH]
SPECTRA = [replace(sample, photo=None) for sample in BOTH]
NETWORK = {"backbone": "network", "size": 32}
WINDOWS = {"window_px": 32, "step_px": 16}
FEW_BANDS = {"range": "540-780"}
MODELS = {
    "default": (PHOTOS, "default", NETWORK),
    "kernel": (PHOTOS, "lbp", {}),
    "density": (PHOTOS, "percentiles+first-order:fisher:pnn", {"spread": 0.5}),
    "trees": (PHOTOS, "first-order+glcm:forest", {"trees": 5, **WINDOWS}),
    "neighbours": (PHOTOS, "first-order:knn", WINDOWS),
    "rules": (PHOTOS, "first-order:fuzzy", {}),
    "perceptron": (PHOTOS, "first-order:mlp", {"hidden": 4}),
    "secant": (PHOTOS, "first-order:secant-mlp", {"hidden": "4", "iterations": 20}),
    "graph": (PHOTOS, "first-order:linear", {}),
    "spectrum": (SPECTRA, "default", FEW_BANDS),
    "fused": (BOTH, "fusion", {"evidence": "first-order+spectrum", **FEW_BANDS}),
    "vote": (BOTH, "vote-fusion", {"evidence": "first-order+spectrum", **FEW_BANDS}),
}


def with_a_graph(model):
    """The linear head as an ONNX step, since the model of `cross-layer-cnn` would be the largest by far."""
    scaling, head = model.predictor.steps
    layer = torch.nn.Linear(*head.weights.T.shape)
    layer.load_state_dict({"weight": torch.tensor(head.weights), "bias": torch.tensor(head.bias)})
    graph = Graph(export_graph(layer, torch.zeros(1, layer.in_features), free_axes=(0,)))
    return replace(model, predictor=replace(model.predictor, steps=(scaling, graph)))


def main():
    stored = json.loads(ANSWERS.read_text("utf-8")) if ANSWERS.exists() else {}
    if not stored:
        for kind, name in SPECIES.items():
            write_picture(FOLDER / f"inputs/{name}.png", bark(kind, 50, SIDE))
            points = (f"{x:g},{y:.5f}\n" for x, y in zip(spectrum(name, 50).x, spectrum(name, 50).y, strict=True))
            (FOLDER / f"inputs/{name}.csv").write_text("".join(["nm,reflectance\n", *points]))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["WOODLENS_CACHE"] = scratch
        write_backbone(Path("network"), "test_vit", embed_dim=8, depth=1, num_heads=1, patch_size=4, num_classes=0)
        for name, (samples, method, settings) in MODELS.items():
            if not (file := FOLDER / f"classifier-{name}.woodlens").exists():
                model = woodlens.train_classifier(samples, method=method, settings=settings, tell=lambda _: None).model
                (with_a_graph(model) if name == "graph" else model).save(file)
                stored[file.name] = answers_of(file)
    lines = (f"{json.dumps(name)}: {json.dumps(answers)}" for name, answers in stored.items())
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
