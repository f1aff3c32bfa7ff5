"""The speed ratios of docs/results/species.md, all from one run. It needs the `dev` extra and an idle machine.

python benchmarks/species_speed.py BARKVN20_FOLDER
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import mahotas.features.texture as mahotas_texture
import numpy as np
import timm.data
import torch
from PIL import Image
from skimage.feature import graycomatrix, graycoprops

from woodlens.core.parallel import core_count
from woodlens.io.images import read_picture
from woodlens.io.samples import read_samples
from woodlens.methods import train_classifier
from woodlens.species.features import glcm
from woodlens.species.identification import identify
from woodlens.species.training.backbone import load_backbone
from woodlens.species.training.recipe import DEFAULT_BACKBONE

PHOTOS, BATCH = 32, 8


def best_seconds(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all of them."""
    seconds = dict.fromkeys(contenders, np.inf)
    for _ in range(rounds):
        for name, run in contenders.items():
            started = time.perf_counter()
            run()
            seconds[name] = min(seconds[name], time.perf_counter() - started)
    return seconds


def scikit_image_features(window: np.ndarray) -> np.ndarray:
    matrices = graycomatrix(window, glcm.DISTANCES, np.radians(glcm.DEGREES), symmetric=True, normed=True)
    return np.ravel([graycoprops(matrices, name) for name in glcm.PROPERTIES])


def cooccurrence_table(photos: list[Path]) -> None:
    # The photos are smaller than a window, so it is a mosaic of six species.
    tiles = [read_picture(photo).max(axis=2) for photo in photos[:: len(photos) // 6]]
    window = np.ascontiguousarray(np.block([tiles[:3], tiles[3:6]])[:512, :512])
    seconds = best_seconds(
        {
            "woodlens": lambda: glcm.cooccurrence(window),
            "scikit-image": lambda: scikit_image_features(window),
            "mahotas (its 13 features)": lambda: [mahotas_texture.haralick(window, distance=d) for d in glcm.DISTANCES],
        },
        rounds=20,
    )
    print("| co-occurrence features of a 512 px window | ms | woodlens is faster by |\n| --- | --- | --- |")
    for name, taken in seconds.items():
        print(f"| {name} | {1000 * taken:.1f} | {taken / seconds['woodlens']:.1f}x |")
    difference = abs(glcm.cooccurrence(window) - scikit_image_features(window)).max()
    print(f"\nThe largest difference from scikit-image's values is {difference:.0e}.\n")


def stock_probe(photos: list[Path], classes: int, precision: torch.dtype) -> Callable[[], object]:
    """DINOv2's class token at 224 px and a linear layer, in batches."""
    network = load_backbone(DEFAULT_BACKBONE, 224, print)
    probe = torch.nn.Sequential(network, torch.nn.Linear(network.embed_dim, classes)).to(precision)
    prepare = timm.data.create_transform(224, crop_pct=1.0)

    @torch.inference_mode()
    def run() -> None:
        for start in range(0, len(photos), BATCH):
            batch = torch.stack([prepare(Image.open(photo).convert("RGB")) for photo in photos[start : start + BATCH]])
            probe(batch.to(precision)).softmax(dim=1)

    return run


def identify_table(folder: Path) -> None:
    samples = read_samples(folder / "samples.csv").samples
    asked = [sample.photo for sample in samples[1::14][:PHOTOS]]
    default, fast = (train_classifier(samples[::7], method=name).model for name in ("default", "fast"))
    torch.set_num_threads(core_count())
    probes = {
        f"stock DINOv2 probe, PyTorch, {name}": stock_probe(asked, len(default.classes), getattr(torch, name))
        for name in ("float32", "bfloat16")
    }
    ours = {"woodlens `default`": lambda: identify(asked, default), "woodlens `fast`": lambda: identify(asked, fast)}
    seconds = best_seconds(probes | ours, rounds=3)
    print(f"| identify, from JPEG files, cores: {core_count()} | photos a second | beside float32 | beside bfloat16 |")
    print("| --- | --- | --- | --- |")
    for name, taken in seconds.items():
        ratios = " | ".join(f"{seconds[probe] / taken:.1f}x" for probe in probes)
        print(f"| {name} | {len(asked) / taken:.1f} | {ratios} |")


if __name__ == "__main__":
    barkvn20 = Path(sys.argv[1])
    cooccurrence_table([sample.photo for sample in read_samples(barkvn20).samples])
    identify_table(barkvn20)
