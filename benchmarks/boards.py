"""Accuracy of inspecting, grading and cutting on the public boards: python benchmarks/boards.py [--split val]"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import woodlens
from woodlens import Board, Defect, Part
from woodlens.boards.sources import frames_in
from woodlens.boards.training.metrics import ScoredPicture, pair
from woodlens.core.kinds import VSB_KINDS
from woodlens.io import read_labels
from woodlens.io.images import read_picture
from woodlens.ml.statistics import calibration_error, reliability

SHARED = Path(__file__).resolve().parents[2] / "shared"
BOARDS = SHARED / "data" / "boards"
FRAMES = BOARDS / "vsb-frames"
FRAME_SCALE, CAMERA_SCALE = (0.275, 0.686), (0.06, 0.15)
FRAME_MM = 224 * FRAME_SCALE[1]
FRAMES_A_PIECE = 8
BILL = [Part(str(length), length, value) for length, value in ((900, 9), (600, 5), (400, 3), (250, 1.5), (150, 0.7))]
GRADES = ["A", "B", "C", "reject"]


def inspect_and_score(folder: Path, *options: str) -> tuple[dict, list[Board]]:
    """Run the command line, and score its COCO output with the yardstick."""
    with tempfile.TemporaryDirectory() as scratch:
        found, lines = Path(scratch, "found.json"), Path(scratch, "results.jsonl")
        with lines.open("w") as output:
            command = ["inspect", folder / "images", *options, "--coco", found, "--json"]
            subprocess.run([sys.executable, "-m", "woodlens", *command], stdout=output, check=False)
        printed = subprocess.check_output(
            [sys.executable, SHARED / "tools/score_boxes.py", folder / "boxes.json", found]
        )
        return json.loads(printed.splitlines()[-1]), woodlens.read_results(lines)


def reference_defects(split: str) -> dict[str, list[Defect]]:
    coco = json.loads((BOARDS / "vsb-frames" / split / "boxes.json").read_text())
    kinds = {category["id"]: category["name"] for category in coco["categories"]}
    defects = defaultdict(list)
    for box in coco["annotations"]:
        x, y, width, height = np.multiply(box["bbox"], FRAME_SCALE * 2).tolist()
        defects[str(box["image_id"])].append(Defect(kinds[box["category_id"]], (y, y + height), (x, x + width)))
    return defects


def found_defects(boards: list[Board]) -> dict[str, list[Defect]]:
    """From the frame's top, like the reference, also where the board begins lower down."""
    return {
        Path(board.source).stem: [
            replace(defect, along_mm=(defect.box_px[1] * FRAME_SCALE[1], defect.box_px[3] * FRAME_SCALE[1]))
            for defect in board.defects
        ]
        for board in boards
    }


def pieces(split: str, defects: dict[str, list[Defect]]) -> list[Board]:
    """Every eight frames of a group, laid end to end."""
    groups = defaultdict(list)
    with (BOARDS / "vsb-frames/frames.csv").open() as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                groups[row["group"]].append(Path(row["file"]).stem)
    boards = []
    for names in groups.values():
        names.sort(key=int)
        for first in range(0, len(names) - FRAMES_A_PIECE + 1, FRAMES_A_PIECE):
            laid = [
                replace(defect, along_mm=tuple(place + index * FRAME_MM for place in defect.along_mm))
                for index, name in enumerate(names[first : first + FRAMES_A_PIECE])
                for defect in defects.get(name, ())
            ]
            boards.append(Board(names[first], FRAMES_A_PIECE * FRAME_MM, 612 * FRAME_SCALE[0], tuple(laid)))
    return boards


def agreement(truth: list[Board], found: list[Board]) -> tuple[np.ndarray, float]:
    """The matrix of grades (reference by row), and the share of the value that the plans recover."""
    matrix, recovered, possible = np.zeros((4, 4), int), 0.0, 0.0
    saw = woodlens.Saw(BILL)
    for real, seen in zip(truth, found, strict=True):
        matrix[tuple(GRADES.index(woodlens.grade(board).grade.name) for board in (real, seen))] += 1
        possible += saw.plan(real).value
        flaws = [
            defect.along_mm
            for defect in real.defects
            if woodlens.grade(replace(real, defects=(defect,)), "clear").grade.reasons
        ]
        for piece in saw.plan(seen).pieces:
            recovered += piece.value * all(end <= piece.start_mm or start >= piece.end_mm for start, end in flaws)
    return matrix, recovered / possible


def calibration(split: str, boards: list[Board]) -> None:
    """How often finds of each stated probability lie on a label, of whatever kind."""
    labels = {picture.path.stem: picture.regions for picture in read_labels(FRAMES / split).pictures}
    finds = [
        (defect.probability, region is not None)
        for board in boards
        for defect, region in pair(ScoredPicture(labels[Path(board.source).stem], board.defects + board.doubtful))
        if defect and defect.kind in VSB_KINDS
    ]
    stated, real = np.array(finds).T
    for row in zip(*reliability(stated, real), strict=True):
        print("stated {:.2f}, real {:.2f}, {} finds".format(*row))
    print(f"calibration error {calibration_error(stated, real):.3f}")


def steadiness(boards: list[Board]) -> None:
    """How many frames keep their grade when the picture is changed in ways that should not matter."""
    changes = {
        "mirrored": (lambda picture: picture[:, ::-1], FRAME_SCALE),
        "turned": (np.rot90, FRAME_SCALE[::-1]),
        "saved again": (lambda picture: cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR), FRAME_SCALE),
    }
    kept = {}
    for name, (change, scale) in changes.items():
        results = woodlens.inspect_many((change(read_picture(board.source)) for board in boards), scale=scale)
        pairs = zip(results, boards, strict=True)
        kept[name] = [isinstance(new, Board) and new.grade.name == old.grade.name for new, old in pairs]
    kept["all three"] = np.all(list(kept.values()), axis=0)
    print("frames that keep their grade:", ", ".join(f"{name} {np.mean(own):.1%}" for name, own in kept.items()))


def same_knots(first: Board, second: Board) -> tuple[int, int, float]:
    """Of `first`'s knots of 10 mm and more: those that `second` has within 3 mm, all, and the largest shift."""

    def middles(board: Board, least_mm: float) -> np.ndarray:
        knots = [defect for defect in board.defects if defect.kind.endswith("knot") and defect.size_mm >= least_mm]
        return np.array([(np.mean(knot.along_mm), np.mean(knot.across_mm)) for knot in knots])

    shifts = np.linalg.norm(middles(first, 10)[:, None] - middles(second, 0), axis=2).min(axis=1)
    return int((shifts <= 3).sum()), len(shifts), float(shifts[shifts <= 3].max())


def whole_boards() -> None:
    tallies = defaultdict(list)
    for folder in sorted((BOARDS / "vsb-whole/images").iterdir()):
        frames = [read_picture(path) for path in frames_in(folder)]
        joined = np.vstack([np.pad(frame, ((0, 0), (0, 2800 - frame.shape[1]), (0, 0)), "edge") for frame in frames])
        by_frames = woodlens.inspect(folder, frames=True, scale=CAMERA_SCALE)
        print(f"{folder.name}: {by_frames.length_mm} x {by_frames.width_mm} mm, ends seen {by_frames.ends_seen}")
        for name, picture, scale in (
            ("joined", joined, CAMERA_SCALE),
            ("turned", np.rot90(joined), CAMERA_SCALE[::-1]),
        ):
            other = woodlens.inspect(picture, scale=scale)
            tallies[name] += [same_knots(by_frames, other), same_knots(other, by_frames)]
    for name, counts in tallies.items():
        same, total, shifts = zip(*counts, strict=True)
        print(
            f"frames against {name}, both ways: {sum(same)} of {sum(total)} knots, at most {max(shifts):.1f} mm apart"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    split = parser.parse_args().split
    frames, scale = BOARDS / "vsb-frames" / split, ("--scale", "0.275,0.686")
    print(f"{split}, score 0.02:", inspect_and_score(frames, *scale, "--min-score", "0.02")[0])
    scores, boards = inspect_and_score(frames, *scale)
    print(f"{split}, default threshold, {len(boards)} frames judged:", scores)
    print("oulu any_ap50:", inspect_and_score(BOARDS / "oulu", "--scale", "0.41", "--min-score", "0.02")[0]["any_ap50"])

    matrix, value = agreement(pieces(split, reference_defects(split)), pieces(split, found_defects(boards)))
    near = sum(np.trace(matrix, offset) for offset in (-1, 0, 1))
    print(
        f"{matrix.sum()} pieces: same grade {np.trace(matrix) / matrix.sum():.1%}, within one {near / matrix.sum():.1%}"
    )
    print(f"{matrix}\nvalue recovered {value:.1%}")
    calibration(split, boards)
    steadiness(boards)
    whole_boards()


if __name__ == "__main__":
    main()
