"""The detector on what it was not taught: python benchmarks/boards_unfamiliar.py [--split val]

Other lamps, lenses and scales; real wane, bark pockets and dirt; and photos of real bark laid along boards' edges.
"""

import argparse
import csv
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from boards import BOARDS, FRAME_SCALE, inspect_and_score

import woodlens
from woodlens.boards.sources import frames_in
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, read_picture, write_picture

CHANGES = {
    "darkened by half": lambda picture: picture // 2,
    "tinted warm": lambda picture: cv2.multiply(picture, (1.1, 0.9, 0.65, 0)),
    "tinted cold": lambda picture: cv2.multiply(picture, (0.75, 0.95, 1.3, 0)),
    "greyscale": lambda picture: cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "blurred, sigma 1.5 px": lambda picture: cv2.GaussianBlur(picture, (0, 0), 1.5),
}
UNTAUGHT = ("wane", "bark_pocket", "UNKNOWN")


def other_cameras(frames: Path) -> None:
    def any_ap50(folder: Path, factor: float = 1) -> float:
        scale = ",".join(str(factor * size) for size in FRAME_SCALE)
        return inspect_and_score(folder, "--scale", scale, "--min-score", "0.02")[0]["any_ap50"]

    plain, scores = any_ap50(frames), {}
    for name, change in CHANGES.items():
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(frames / "boxes.json", scratch)
            for path in frames_in(frames / "images"):
                write_picture(Path(scratch, "images", f"{path.stem}.png"), change(read_picture(path)))
            scores[name] = any_ap50(Path(scratch))
    scores |= {f"`--scale` {factor - 1:+.0%}": any_ap50(frames, factor) for factor in (0.75, 1.25)}
    for name, score in scores.items():
        print(f"{name}: any_ap50 {score:.3f}, {score / plain:.0%} of {plain}")


def untaught_cells() -> None:
    with (BOARDS / "oulu/cells.csv").open() as file:
        cells = [cell for cell in csv.DictReader(file) if cell["label"] in UNTAUGHT]
    boards = {cell["file"]: woodlens.inspect(BOARDS / "oulu/images" / cell["file"], scale=0.41) for cell in cells}
    touched = Counter()
    for cell in cells:
        x0, y0, x1, y1 = (int(cell[side]) for side in ("x0", "y0", "x1", "y1"))
        boxes = (defect.box_px for defect in boards[cell["file"]].defects)
        touched[cell["label"]] += any(box[0] < x1 and box[2] > x0 and box[1] < y1 and box[3] > y0 for box in boxes)
    print(
        f"oulu cells touched: {touched.total()} of {len(cells)},",
        dict(touched),
        "of",
        Counter(c["label"] for c in cells),
    )


def with_bark(picture: np.ndarray, bark: Path, rng: np.random.Generator) -> np.ndarray:
    """A strip of bark, 6 to 25 mm at its widest, inside the right-hand edge."""
    rows, columns = np.indices(picture.shape[:2])
    edge = np.flatnonzero(np.median(picture.mean(axis=2), axis=0) > np.median(picture) / 2)[-1]
    width = rng.uniform(6, 25) / FRAME_SCALE[0] * (1 - ((rows - rng.uniform(0, 224)) / rng.uniform(100, 500)) ** 2)
    covered = (columns <= edge + 1) & (columns > edge - width)
    texture = cv2.resize(read_picture(bark), picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.where(covered[..., None], cv2.convertScaleAbs(texture, alpha=rng.uniform(0.5, 0.9)), picture)


def unknown_on_frames(frames: Path) -> None:
    def has_unknown(board: object) -> bool:
        return isinstance(board, woodlens.Board) and any(defect.kind == "unknown" for defect in board.defects)

    paths = frames_in(frames / "images")
    boards = list(woodlens.inspect_many(paths, scale=FRAME_SCALE))
    print(f"unknown on {sum(map(has_unknown, boards))} of {len(boards)} frames")

    rng, barks = np.random.default_rng(0), files_under(BOARDS.parent / "species/barkvn20", IMAGE_SUFFIXES)
    best = [path for path, board in zip(paths, boards, strict=True) if str(getattr(board, "grade", "")).startswith("A")]
    spoilt = (with_bark(read_picture(path), rng.choice(barks), rng) for path in best[:200])
    results = list(woodlens.inspect_many(spoilt, scale=FRAME_SCALE))
    grades = Counter(result.grade.name if isinstance(result, woodlens.Board) else "refused" for result in results)
    print(f"bark on {len(results)} frames of grade A: unknown on {sum(map(has_unknown, results))}, grades {grades}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    folder = BOARDS / "vsb-frames" / parser.parse_args().split
    untaught_cells()
    unknown_on_frames(folder)
    other_cameras(folder)
