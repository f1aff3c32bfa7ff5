"""The three published defect methods on VSB: python benchmarks/defect_methods.py STEP WORK [--split val]

WORK is a folder for crops and models. Steps: blocks, knots; then rcnn, percentiles, detectors, speed.
"""

import random
import time
from pathlib import Path

import numpy as np
from boards import BOARDS, FRAME_SCALE
from steps import run_step

import woodlens
from woodlens.boards.detector.model import SHIPPED_MODEL
from woodlens.boards.training.crop_export import CLEAR, write_crops
from woodlens.core.kinds import KNOTS
from woodlens.io.images import read_picture
from woodlens.io.samples import read_samples
from woodlens.methods import compare, evaluate, find_method, train_detector
from woodlens.species.training.data_set import ClassifierOptions, TrainingSet

FRAMES = BOARDS / "vsb-frames"
BLOCKS, MOST_CLEAR = 1200, 0.4
KNOTS_TAUGHT, KNOTS_SCORED, SEEDS = 1200, 600, range(5)


def crops(folder: Path, split: str, **options) -> list:
    if not folder.exists():
        write_crops(FRAMES / split, folder, scale=FRAME_SCALE, tell=lambda _: None, **options)
    return read_samples(folder).samples


def blocks(work: Path, _split: str) -> None:
    """Four folds by board, on a random sample of the blocks of `train`."""
    for side in (64, 32):
        every = [each for each in crops(work / f"blocks-{side}", "train", block_px=side) if each.label != "blue_stain"]
        clear = round(BLOCKS * MOST_CLEAR)
        samples = random.Random(0).sample([each for each in every if each.label == CLEAR], clear)
        samples += random.Random(0).sample([each for each in every if each.label != CLEAR], BLOCKS - clear)
        for record in compare(samples, "percentile-mlp,percentiles:svm,default", task="classifier", folds=4).records():
            print(
                f"| {side} | {record['method']} | {record['accuracy']:.1%} | {100 * record['kappa']:.1f} |", flush=True
            )


def knots(work: Path, split: str) -> None:
    """Taught on knots of `train`, and scored on other boards'."""
    options = {"kinds": KNOTS, "clear_share": 0}
    taught = random.Random(0).sample(crops(work / "knots-train", "train", **options), KNOTS_TAUGHT)
    scored = random.Random(0).sample(crops(work / f"knots-{split}", split, **options), KNOTS_SCORED)
    variants = {
        "plain": ("cross-layer-cnn", {"link": False, "dropout": False}),
        "linked": ("cross-layer-cnn", {"dropout": False}),
        "linked, with dropout": ("cross-layer-cnn", {}),
        "default": ("default", {}),
    }
    commonest = max(sum(each.label == kind for each in scored) for kind in KNOTS)
    print(f"always the commonest kind: {1 - commonest / len(scored):.1%}")
    for name, (method, settings) in variants.items():
        errors = [100 * error_of(method, settings, seed, taught, scored) for seed in SEEDS]
        spread = f"{np.std(errors, ddof=1):.1f} | {min(errors):.1f} to {max(errors):.1f}"
        print(f"| {name} | {np.mean(errors):.1f} | {spread} |", flush=True)


def error_of(method: str, settings: dict, seed: int, taught: list, scored: list) -> float:
    """One fit, without the cross-validation that `train classifier` calibrates by."""
    classes, labels = np.unique([each.label for each in taught], return_inverse=True)
    groups = np.unique([each.group for each in taught], return_inverse=True)[1]
    store = ClassifierOptions().open_store()
    training_set = TrainingSet(taught, tuple(classes), labels, groups, store, seed, print)
    predictor = find_method(method, "classifier").fit(training_set, **settings)
    said = [predictor.predict(each).scores.argmax() for each in store.extracted(predictor.features, scored)]
    return float(np.mean(classes[said] != [each.label for each in scored]))


def rcnn(work: Path, _split: str, **options) -> None:
    out = work / "faster-rcnn.woodlens"
    train_detector(FRAMES, out, method="faster-rcnn", scale=FRAME_SCALE, minutes=30, tell=print, **options)


def percentiles(work: Path, _split: str) -> None:
    train_detector(FRAMES, work / "percentile-mlp.woodlens", method="percentile-mlp", scale=FRAME_SCALE, tell=print)


def models(work: Path) -> dict[str, Path]:
    return {"default": SHIPPED_MODEL} | {name: work / f"{name}.woodlens" for name in ("faster-rcnn", "percentile-mlp")}


def detectors(work: Path, split: str) -> None:
    print("| method | map50 | knots found | holes found | false alarms |")
    for name, model in models(work).items():
        record = evaluate(FRAMES / split, model, scale=FRAME_SCALE, tell=lambda _: None).records()[0]
        found = f"{record['knots_found']:.1%} | {record['kinds']['missing_knot']['found']:.1%}"
        print(f"| {name} | {record['map50']:.3f} | {found} | {record['false_alarms']} |", record["ap50"], flush=True)


def speed(work: Path, split: str) -> None:
    """From a decoded frame to measured defects. The methods take turns, so that drift falls on all alike."""
    frames = [read_picture(path) for path in sorted((FRAMES / split / "images").iterdir())[::20]]
    inspectors = {name: woodlens.Inspector(scale=FRAME_SCALE, model=model) for name, model in models(work).items()}
    seconds = {name: [] for name in inspectors}
    for frame in frames:
        for name, inspector in inspectors.items():
            started = time.perf_counter()
            inspector.scan(frame)
            seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        print(f"{name}: {1000 * np.median(times):.1f} ms a frame")


if __name__ == "__main__":
    run_step(__doc__, blocks, knots, rcnn, percentiles, detectors, speed)
