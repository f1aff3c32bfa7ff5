"""The photographs that scenes are drawn from, and which of them are held out of training."""

import csv
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from woodlens.boards.demo_board import Flaw, draw_wood
from woodlens.boards.training.surfaces import grain_down
from woodlens.core import Picture, resize
from woodlens.io import read_picture

# Files of `boards/surfaces` that training never sees: some for choosing settings, and others for the final figure.
HELD_OUT = {
    "val": (
        "other/pixar_gray_granite.jpg", "other/polyhaven_terrazzo_tiles.jpg", "other/ambientcg_fabric023.jpg",
        "wood/polyhaven_wood_floor.jpg", "wood/pixar_quartered_teak.jpg", "wood/ambientcg_wood048.jpg",
    ),
    "test": (
        "other/pixar_street_asphalt.jpg", "other/pixar_wool_carpet.jpg", "other/polyhaven_large_grey_tiles.jpg",
        "other/pixar_beach_sand.jpg", "other/pixar_dirt_and_gravel.jpg", "wood/polyhaven_wood_floor_deck.jpg",
        "wood/polyhaven_wood_table_worn.jpg", "wood/pixar_american_oak.jpg", "wood/pixar_hackberry.jpg",
        "wood/pixar_redwood_outdoor.jpg",
    ),
}  # fmt: skip
# It shows too little grain to be told from cardboard, so it serves only as a bench.
_GRAINLESS = "wood/ambientcg_wood054.jpg"
# Neighbouring frames and bark photos are much alike, so only one in so many is read.
_FRAME_STEP, _BARK_STEP = 6, 4
_FRAMES_A_BOARD = 3
# A VSB frame's pixels are this many times longer than wide.
_VSB_ASPECT = 0.686 / 0.275
_DRAWN_BOARDS = 12

# A picture, then copies of it at a half, a quarter and an eighth of the size.
Pyramid = list[Picture]


@dataclass(frozen=True)
class Materials:
    """In all that is wood, the grain runs down the picture."""

    # Softwood boards from edge to edge, and the same frames as scanned, each with the columns that the board lies in.
    boards: list[Pyramid]
    frames: list[tuple[Picture, int, int]]
    drawn_boards: list[Pyramid]
    woods: list[Pyramid]
    # Wood that is only ever the ground, such as a plank floor.
    floors: list[Pyramid]
    barks: list[Pyramid]
    others: list[Pyramid]
    # SHA-256 of the files that were read, by data set.
    digests: dict[str, str]


def training_files(data: Path) -> dict[str, list[Path]]:
    """The files that training reads, by data set."""
    vsb, surfaces, bark = data / "boards/vsb-frames", data / "boards/surfaces", data / "species/barkvn20"
    frames = [vsb / row["file"] for row in _rows(vsb / "frames.csv") if row["split"] == "train"]
    runs = list(batched(frames, _FRAMES_A_BOARD, strict=False))[::_FRAME_STEP]
    held_out = HELD_OUT["val"] + HELD_OUT["test"]
    return {
        "vsb-frames": [frame for run in runs for frame in run],
        "surfaces": [surfaces / row["file"] for row in _rows(surfaces / "sources.csv") if row["file"] not in held_out],
        "barkvn20": [bark / row["file"] for row in _rows(bark / "samples.csv")[::_BARK_STEP]],
    }


def load_materials(data: Path) -> Materials:
    files = training_files(data)
    boards, frames = [], []
    for run in batched(files["vsb-frames"], _FRAMES_A_BOARD, strict=False):
        found = [(frame, *edges) for frame in map(read_vsb_frame, run) if (edges := board_columns(frame))]
        frames += found
        if found:
            boards.append(_pyramid(stack_frames([frame[:, left + 2 : right - 2] for frame, left, right in found])))

    woods: list[Pyramid] = []
    floors: list[Pyramid] = []
    others: list[Pyramid] = []
    looks = {row["file"]: row["look"] for row in _rows(data / "boards/surfaces/sources.csv")}
    for path in files["surfaces"]:
        name, picture = f"{path.parent.name}/{path.name}", read_picture(path)
        if path.parent.name == "other":
            others.append(_pyramid(picture))
        else:
            (floors if looks[name] == "planks" or name == _GRAINLESS else woods).append(_pyramid(grain_down(picture)))
    barks = [_pyramid(read_picture(path)) for path in files["barkvn20"]]
    drawn = [_pyramid(_drawn_board(seed)) for seed in range(_DRAWN_BOARDS)]
    digests = {name: _digest(paths) for name, paths in files.items()}
    return Materials(boards, frames, drawn, woods, floors, barks, others, digests)


def read_vsb_frame(path: Path) -> Picture:
    """A frame with square pixels of 0.686 mm."""
    frame = read_picture(path)
    return resize(frame, round(frame.shape[1] / _VSB_ASPECT), len(frame))


def board_columns(frame: Picture) -> tuple[int, int] | None:
    """The columns that the board lies between, if it runs straight through the whole frame."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    lit = grey > 0.35 * np.median(grey)
    columns = np.flatnonzero(lit.mean(axis=0) > 0.5)
    if len(columns) < 0.6 * frame.shape[1]:
        return None
    left, right = int(columns[0]), int(columns[-1]) + 1
    is_straight = lit[:, (left + 2, right - 3)].mean() > 0.85 and lit[:, left:right].mean(axis=1).min() > 0.5
    return (left, right) if is_straight else None


def stack_frames(faces: Sequence[Picture]) -> Picture:
    """One board from the wood of several frames, all brought to the width and colour of the first."""
    colour = np.array(cv2.mean(faces[0])[:3])
    alike = [cv2.transform(face, np.diag(colour / cv2.mean(face)[:3])) for face in faces]
    return np.vstack([cv2.resize(face, (faces[0].shape[1], len(face))) for face in alike])


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _digest(paths: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _pyramid(picture: Picture) -> Pyramid:
    levels = [picture]
    for _ in range(3):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def _drawn_board(seed: int) -> Picture:
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["live_knot", "dead_knot"], seed % 4).tolist()
    flaws = [Flaw(kind, rng.uniform(30, 570), rng.uniform(10, 140), *rng.uniform(10, 30, 2)) for kind in kinds]
    return draw_wood(600, 150, flaws, pixel_mm=0.6, seed=100 + seed)
