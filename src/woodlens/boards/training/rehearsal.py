"""Reminders of the starting model's kinds, made from the user's own pictures.

A hundred pictures hold few cracks or none, and a student that never sees one calls it by the new kind that looks most
like it. So random streaks and spots are painted on the pictures, and those that the starting model takes for one of its
kinds are kept to rehearse on.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.detector.model import Detector
from woodlens.boards.training.examples import Example
from woodlens.boards.training.metrics import LOOSE_OVERLAP, overlaps
from woodlens.core import Array, Picture, Region

_MARKS_A_PICTURE, _MOST_OF_A_KIND = 4, 50
_LONGEST_MM = 250
# What a mark takes out of red, green and blue: grey, brown and red-brown.
_TINTS = np.array([(1, 1, 1), (0.85, 1, 1.15), (0.65, 1.05, 1.3)])


class _Mark(NamedTuple):
    # x0, y0, x1, y1, and what the pixels there are multiplied by.
    box: tuple[int, int, int, int]
    gains: Array


def old_finds(teacher: Detector, kept: Sequence[str], example: Example) -> tuple[Region, ...]:
    """What the starting model finds of the kept kinds, where there is no label."""
    board, corner, zoom = example.board_at(teacher.scale)
    regions = [
        Region.from_box(found.kind, *(np.reshape(found.box, (2, 2)) / zoom + corner).ravel())
        for found in teacher.detect(board, min_score=teacher.min_score)
        if found.kind in kept
    ]
    labelled = _boxes(example.regions)
    return tuple(region for region in regions if overlaps(region.box, labelled).max(initial=0) < LOOSE_OVERLAP / 2)


def painted_examples(
    teacher: Detector, kept: Sequence[str], examples: Sequence[Example], tries: int, seed: int
) -> list[Example]:
    """Copies of pictures with only the marks that the teacher knows, each under `remembered`."""
    rng, painted = np.random.default_rng(seed), []
    counts = Counter(region.kind for example in examples for region in example.remembered)
    for index in rng.integers(len(examples), size=tries):
        example = _stretch_of(examples[index], rng)
        marks = _free_marks(example, rng)
        finds = old_finds(teacher, kept, example._replace(picture=_paint(example.picture, marks)))
        known: list[tuple[_Mark, Region]] = []
        for mark in marks if finds else ():
            fits = overlaps(mark.box, _boxes(finds))
            if fits.max() > LOOSE_OVERLAP / 2 and counts[(region := finds[fits.argmax()]).kind] < _MOST_OF_A_KIND:
                counts[region.kind] += 1
                known.append((mark, region))
        if known:
            marked, regions = zip(*known, strict=True)
            painted.append(
                example._replace(picture=_paint(example.picture, marked), remembered=example.remembered + regions)
            )
    return painted


def _boxes(regions: Sequence[Region]) -> Array:
    return np.array([region.box for region in regions]).reshape(-1, 4)


def _stretch_of(example: Example, rng: np.random.Generator) -> Example:
    """Copies of whole long boards would fill the memory."""
    rows = round(_LONGEST_MM / example.scale.y_mm)
    x0, y0, x1, y1 = np.clip(example.board_box, 0, example.picture.shape[1::-1] * 2).tolist()
    if y1 - y0 <= rows:
        return example._replace(board_box=(x0, y0, x1, y1))
    top = int(rng.uniform(y0, y1 - rows))

    def moved(regions: Sequence[Region]) -> tuple[Region, ...]:
        inside = (region for region in regions if region.box[1] < top + rows and region.box[3] > top)
        return tuple(Region(each.kind, np.clip(each.outline - (0, top), 0, (np.inf, rows))) for each in inside)

    picture, box = example.picture[top : top + rows], (x0, 0, x1, rows)
    return example._replace(
        picture=picture, regions=moved(example.regions), remembered=moved(example.remembered), board_box=box
    )


def _free_marks(example: Example, rng: np.random.Generator) -> list[_Mark]:
    taken, marks = _boxes(example.regions + example.remembered), []
    for _ in range(_MARKS_A_PICTURE):
        gains = _draw_gains(example, rng)
        low, high = np.reshape(example.board_box, (2, 2)).astype(int)
        # Cracks and pith often run out of the picture, so a mark may too.
        corner = (low + rng.random(2) * (high - low) - np.divide(gains.shape[1::-1], 2)).astype(int)
        (x0, y0), (x1, y1) = np.clip([corner, corner + gains.shape[1::-1]], low, high).tolist()
        if x0 < x1 and y0 < y1 and not overlaps((x0 - 8, y0 - 8, x1 + 8, y1 + 8), taken).any():
            marks.append(
                _Mark((x0, y0, x1, y1), gains[y0 - corner[1] : y1 - corner[1], x0 - corner[0] : x1 - corner[0]])
            )
            taken = np.vstack([taken, marks[-1].box])
    return marks


def _draw_gains(example: Example, rng: np.random.Generator) -> Array:
    """A streak along the board, or less often a spot too large to be an insect hole."""
    is_spot = rng.random() < 0.2
    width = np.exp(rng.uniform(np.log(8), np.log(30)) if is_spot else rng.uniform(np.log(0.3), np.log(9)))
    length = width * rng.uniform(0.7, 1.6) if is_spot else np.exp(rng.uniform(np.log(20), np.log(300)))
    columns, rows = (np.divide((1.3 * width + 4, length + 1), example.scale) + 2).astype(int).tolist()

    def noise(across_mm: float, along_mm: float) -> Array:
        shape = (int(length / along_mm) + 2, int(width / across_mm) + 2)
        return cv2.resize(rng.standard_normal(shape, np.float32), (columns, rows))

    y = ((np.arange(rows) - rows / 2 + 0.5) * example.scale.y_mm / (length / 2))[:, None]
    x = (np.arange(columns) - columns / 2 + 0.5) * example.scale.x_mm + 0.5 * noise(99, 40)[:, :1]
    taper = np.sqrt(np.maximum(1 - np.abs(y) ** (2 if is_spot else rng.uniform(2, 8)), 0))
    reach = width / 2 * taper * (1 + 0.1 * noise(99, 8)[:, :1])
    softness = max(example.scale.x_mm, width * rng.uniform(0.02, 0.3))
    cover = np.clip((reach - np.abs(x)) / softness + 0.5, 0, 1) * np.minimum(3 * taper, 1)
    mottle = 1 + rng.uniform(0, 0.3) * noise(rng.uniform(0.5, 3), rng.uniform(1, 15))
    depth = np.exp(rng.uniform(np.log(0.15), np.log(1.6)))
    return np.exp(-depth * (cover * mottle)[..., None] * (rng.dirichlet(np.ones(len(_TINTS))) @ _TINTS))


def _paint(picture: Picture, marks: Sequence[_Mark]) -> Picture:
    painted = picture.copy()
    for (x0, y0, x1, y1), gains in marks:
        painted[y0:y1, x0:x1] = np.minimum(painted[y0:y1, x0:x1] * gains + 0.5, 255)
    return painted
