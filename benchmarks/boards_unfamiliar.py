"""The detector on real defects of the kinds that it learnt from drawings, and on other cameras.

python benchmarks/boards_unfamiliar.py [--split val]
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
from woodlens.core.kinds import VSB_KINDS
from woodlens.io import read_labels
from woodlens.io.files import files_under
from woodlens.io.images import IMAGE_SUFFIXES, read_picture, write_picture

CHANGES = {
    "darkened by half": lambda picture: picture // 2,
    "tinted warm": lambda picture: cv2.multiply(picture, (1.1, 0.9, 0.65, 0)),
    "tinted cold": lambda picture: cv2.multiply(picture, (0.75, 0.95, 1.3, 0)),
    "greyscale": lambda picture: cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "blurred, sigma 1.5 px": lambda picture: cv2.GaussianBlur(picture, (0, 0), 1.5),
}
OULU_KINDS = {"wane": "wane", "bark_pocket": "bark_pocket", "split": "crack", "UNKNOWN": "unknown"}
# Model-labelled, by looking at the pictures.
STRANGERS = {
    ("hole", "insect_hole"): (100, [f"mvtec-{number}" for number in (1010, 1020, 1022, 1026, 1028)]),
    ("stain",): (100, [f"mvtec-{number}" for number in (1000, 1002, 1004, 1006, 1018, 1030, 1032, 1034, 1036, 1038)]),
    ("rot",): (75, ["oak-0017"]),
}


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


def kinds_on(board: woodlens.Board, box: tuple[float, ...]) -> set[str]:
    x0, y0, x1, y1 = box
    boxes = ((defect.kind, *defect.box_px) for defect in board.defects)
    return {kind for kind, left, top, right, bottom in boxes if left < x1 and right > x0 and top < y1 and bottom > y0}


def tally(name: str, reported: list[set[str]], *right: str) -> None:
    named = sum(bool(kinds & set(right)) for kinds in reported)
    print(f"{name}: {len(reported)} real, {sum(map(bool, reported))} reported, {named} as {' or '.join(right)}")


def real_defects() -> None:
    with (BOARDS / "oulu/cells.csv").open() as file:
        cells = list(csv.DictReader(file))
    boards = {name: woodlens.inspect(BOARDS / "oulu/images" / name, scale=0.41) for name in {c["file"] for c in cells}}
    for label, kind in OULU_KINDS.items():
        own = [cell for cell in cells if cell["label"] == label]
        boxes = [tuple(int(cell[side]) for side in ("x0", "y0", "x1", "y1")) for cell in own]
        tally(
            f"oulu cells of {label}",
            [kinds_on(boards[c["file"]], box) for c, box in zip(own, boxes, strict=True)],
            kind,
        )

    pictures = [each for split in ("val", "test") for each in read_labels(BOARDS / "vsb-frames" / split).pictures]
    stains = [(each.path, region.box) for each in pictures for region in each.regions if region.kind == "blue_stain"]
    reported = [kinds_on(woodlens.inspect(path, scale=FRAME_SCALE), box) for path, box in stains]
    tally("vsb blue stains", reported, "blue_stain", "stain")

    for kinds, (width_mm, names) in STRANGERS.items():
        results = (woodlens.inspect(BOARDS / f"strangers/images/{name}.jpg", width_mm=width_mm) for name in names)
        tally(
            f"strangers' pictures of {kinds[0]}", [{each.kind for each in board.defects} for board in results], *kinds
        )


def with_bark(picture: np.ndarray, bark: Path, rng: np.random.Generator) -> np.ndarray:
    """A strip of bark, 6 to 25 mm at its widest, inside the right-hand edge."""
    rows, columns = np.indices(picture.shape[:2])
    edge = np.flatnonzero(np.median(picture.mean(axis=2), axis=0) > np.median(picture) / 2)[-1]
    width = rng.uniform(6, 25) / FRAME_SCALE[0] * (1 - ((rows - rng.uniform(0, 224)) / rng.uniform(100, 500)) ** 2)
    covered = (columns <= edge + 1) & (columns > edge - width)
    texture = cv2.resize(read_picture(bark), picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.where(covered[..., None], cv2.convertScaleAbs(texture, alpha=rng.uniform(0.5, 0.9)), picture)


def drawn_kinds_on_frames(frames: Path) -> None:
    def kinds(board: object) -> set[str]:
        return {defect.kind for defect in getattr(board, "defects", ())}

    paths = frames_in(frames / "images")
    boards = list(woodlens.inspect_many(paths, scale=FRAME_SCALE))
    unlabelled = [kinds(board) - set(VSB_KINDS) for board in boards]
    counts = Counter(kind for own in unlabelled for kind in own)
    print(f"kinds that VSB does not label on {sum(map(bool, unlabelled))} of {len(boards)} frames: {dict(counts)}")

    # Bark-101 is not among the photos that the detector was trained on.
    rng, barks = np.random.default_rng(0), files_under(BOARDS.parent / "species/bark101", IMAGE_SUFFIXES)
    best = [path for path, board in zip(paths, boards, strict=True) if str(getattr(board, "grade", "")).startswith("A")]
    spoilt = (with_bark(read_picture(path), rng.choice(barks), rng) for path in best[:200])
    results = list(woodlens.inspect_many(spoilt, scale=FRAME_SCALE))
    print(f"photos of bark along an edge: {sum('wane' in kinds(each) for each in results)} of {len(results)} as wane")
    print(Counter(result.grade.name if isinstance(result, woodlens.Board) else "refused" for result in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    folder = BOARDS / "vsb-frames" / parser.parse_args().split
    real_defects()
    drawn_kinds_on_frames(folder)
    other_cameras(folder)
