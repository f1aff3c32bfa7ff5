"""Teaching the detector, and its labels and scores: python benchmarks/teaching.py STEP WORK [--split val]

WORK is a folder for the models. Steps, in order: labels, yardstick, base, teach, score.
"""

import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from boards import BOARDS, FRAME_SCALE, inspect_and_score
from pycocotools.coco import COCO
from scipy.optimize import linear_sum_assignment
from steps import run_step

import woodlens
from woodlens.boards.detector.grid import Channels
from woodlens.boards.detector.model import SHIPPED_MODEL, detector_of
from woodlens.boards.training.metrics import AP_OVERLAP, ScoredPicture, pair
from woodlens.boards.training.networks import DefectNet, network_input
from woodlens.boards.training.options import LOWEST_SCORE, DetectorOptions
from woodlens.boards.training.validation import as_labels
from woodlens.core.labels import Region, count_kinds
from woodlens.io.labels import FORMATS, read_labels, write_labels
from woodlens.io.model_file import load_model
from woodlens.methods import evaluate, train_detector
from woodlens.ml.training.export import load_weights

FRAMES = BOARDS / "vsb-frames"
NEW_KIND, TEACHING_FRAMES = "resin", 100


def labels(_work: Path, _split: str) -> None:
    original = read_labels(BOARDS / "vsb-whole")
    count = count_kinds(original.pictures).total()
    print(f"{count} boxes")
    print("| format | boxes read back | within a pixel | largest shift, px |\n| --- | --- | --- | --- |")
    for name in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            write_labels(original, folder, name)
            copy = read_labels(folder)
            if name == "coco":
                assert len(COCO(Path(folder, "annotations.json")).getAnnIds()) == count
        pictures = zip(original.pictures, copy.pictures, strict=True)
        shifts = np.concatenate([box_shifts(first.regions, second.regions) for first, second in pictures])
        print(f"| {copy.format} | {count_kinds(copy.pictures).total()} | {(shifts <= 1).sum()} | {shifts.max():.2f} |")


def box_shifts(first: tuple[Region, ...], second: tuple[Region, ...]) -> np.ndarray:
    shifts = [[np.abs(np.subtract(a.box, b.box)).max() + 1e6 * (a.kind != b.kind) for b in second] for a in first]
    table = np.reshape(shifts, (len(first), len(second)))
    return table[linear_sum_assignment(table)]


def yardstick(_work: Path, split: str) -> None:
    ours = evaluate(FRAMES / split, SHIPPED_MODEL, scale=FRAME_SCALE).records()[0]
    options = ("--scale", "{},{}".format(*FRAME_SCALE), "--min-score", str(LOWEST_SCORE))
    theirs, _ = inspect_and_score(FRAMES / split, *options)
    gaps = [abs(ours["ap50"][kind] - value) for kind, value in theirs["ap50"].items()]
    print(f"map50: evaluate {ours['map50']}, score_boxes.py {theirs['map50']}; largest gap of a kind {max(gaps):.4f}")


def base(work: Path, _split: str, **options) -> None:
    """Resin's labels are dropped, so the model has seen it only as unmarked wood."""
    out, rename = work / "base.woodlens", {NEW_KIND: ""}
    train_detector(FRAMES, out, from_scratch=True, rename=rename, scale=FRAME_SCALE, minutes=10, tell=print, **options)


def teach(work: Path, _split: str) -> None:
    """Frames of `train` that have resin, with a box round each pocket and no other label."""
    found = read_labels(FRAMES, splits=[("train",)])
    having = [picture for picture in found.pictures if count_kinds([picture])[NEW_KIND]]
    examples = [
        replace(
            each, split=None, regions=tuple(Region.from_box(r.kind, *r.box) for r in each.regions if r.kind == NEW_KIND)
        )
        for each in random.Random(0).sample(having, TEACHING_FRAMES)
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_labels(replace(found, pictures=examples), folder, "yolo")
        started = time.perf_counter()
        training = train_detector(
            folder, work / "taught.woodlens", start=work / "base.woodlens", scale=FRAME_SCALE, minutes=4.6, tell=print
        )
    print(
        f"{time.perf_counter() - started:.0f} s in all, {training.manifest.training['steps']} steps",
        *training.report.notes,
    )


def score(work: Path, split: str) -> None:
    models = {"shipped": SHIPPED_MODEL, "without resin": work / "base.woodlens", "taught": work / "taught.woodlens"}
    for name, model in models.items():
        record = evaluate(FRAMES / split, model, scale=FRAME_SCALE, tell=lambda _: None).records()[0]
        scored = {kind: value for kind, value in record["ap50"].items() if record["kinds"][kind]["labels"] >= 20}
        others = np.mean([value for kind, value in scored.items() if kind != NEW_KIND])
        print(f"{name}: resin {scored[NEW_KIND]:.3f}, the others {others:.3f}", scored, flush=True)
    same_as_torch(models["taught"], split)


def same_as_torch(path: Path, split: str) -> None:
    model = load_model(path)
    network = DefectNet(Channels.of(model.manifest.classes, model.manifest.settings), pretrained=False).eval()
    load_weights(network, {name: model.arrays[name] for name in network.state_dict()})

    def in_torch(packed: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return network(network_input(torch.from_numpy(packed))).numpy()

    pictures, job = read_labels(FRAMES / split).pictures[::4], DetectorOptions(scale=FRAME_SCALE)
    detector = woodlens.Inspector(model=path).detector
    exported, trained = (job.detect(pictures, each, []) for each in (detector, detector_of(model, network=in_torch)))
    pairs = [
        each
        for ours, theirs in zip(exported, trained, strict=True)
        for each in pair(ScoredPicture(as_labels(theirs, detector.kinds, detector.min_score), ours.defects), AP_OVERLAP)
        if each.region
    ]
    same = sum(bool(defect) and defect.kind == region.kind for defect, region in pairs)
    print(f"{len(pictures)} frames: of torch's {len(pairs)} detections, inspect has {same} with the same kind and box")


if __name__ == "__main__":
    run_step(__doc__, labels, yardstick, base, teach, score)
