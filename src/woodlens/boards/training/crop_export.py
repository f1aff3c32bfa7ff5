"""Cutting the labelled defects, and clear wood, out of a detection data set: samples for a classifier."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np

from woodlens.boards.detector.percentile_blocks import PIXEL_MM
from woodlens.boards.training.examples import Example
from woodlens.boards.training.options import DetectorOptions
from woodlens.core import (
    Array,
    Axis,
    InputError,
    LabelledPicture,
    Log,
    Picture,
    Progress,
    Region,
    Scale,
    ScaleLike,
    UsageError,
    count_kinds,
    default_log,
    map_with_progress,
    no_progress,
    resize,
)
from woodlens.io import PathLike, fill_outline, kind_key, refuse_used_folder, write_picture

CLEAR = "clear"
# A whole defect is cut with this much more on its longer side, to show its rim.
_CONTEXT = 1.3
_SIDES_PX = (32, 512)
_CLEAR_TRIES = 30
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[^\W_][\w-]{0,59}", re.IGNORECASE)


@dataclass(frozen=True)
class Crops:
    counts: Counter[str]
    failures: Sequence[InputError]


def write_crops(
    data: PathLike,
    out: PathLike,
    *,
    block_px: int | None = None,
    kinds: Sequence[str] = (),
    clear_share: float = 0.4,
    scale: ScaleLike | None = None,
    width_mm: float | None = None,
    along: Axis | None = None,
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> Crops:
    """Write `out`/KIND/BOARD/*.png, in square pixels of 0.24 mm. The data is read as by `train_detector`.

    block_px: cut a block of this side on each defect; left out, each defect is cut whole.
    clear_share: the most that clear wood may be of all the crops.
    """
    options = DetectorOptions(
        scale=scale, width_mm=width_mm, along=along, seed=seed, log=tell, progress=progress,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear, rename=rename or {},
    )  # fmt: skip
    folder = Path(out)
    if not 0 <= clear_share < 1:
        raise UsageError(f"the share of clear wood is {clear_share:g}: give 0 to 0.99")
    refuse_used_folder(folder, Path(data))
    labels = options.read(data)
    offered = {kind_key(kind): kind for kind in count_kinds(labels.pictures)}
    if strangers := [kind for kind in kinds if kind_key(kind) not in offered]:
        raise UsageError(f'{data}: no label is named "{strangers[0]}": choose from {", ".join(offered.values())}')
    wanted = {offered[kind_key(kind)] for kind in kinds} or set(offered.values())

    def each(function: Callable[[int], Any], numbers: Sequence[int], description: str) -> list[Any]:
        return map_with_progress(function, numbers, options.progress, description)

    def cut(number: int, places: Callable[[Example], list[tuple[str, Array, float]]]) -> list[tuple[str, float]]:
        picture = labels.pictures[number]
        example = options.try_loading(picture, Scale(PIXEL_MM, PIXEL_MM))
        if isinstance(example, InputError):
            options.skip([example], labels.failures, "left out")
            return []
        chosen = places(example)
        for count, (kind, centre, side_mm) in enumerate(chosen, 1):
            write_picture(_path(folder, kind, picture, count), _square(example, centre, side_mm))
        return [(kind, side_mm) for kind, _, side_mm in chosen]

    def defects(number: int) -> list[tuple[str, float]]:
        return cut(
            number, lambda example: [_place(example, one, block_px) for one in example.regions if one.kind in wanted]
        )

    marked = [at for at, picture in enumerate(labels.pictures) if wanted & count_kinds([picture]).keys()]
    written = [crop for crops in each(defects, marked, "Cutting defects") for crop in crops]
    if not written:
        raise UsageError(f"{data}: no usable picture has a labelled defect")

    # Clear crops take the defects' sizes, so that size alone does not give them away.
    rng = np.random.default_rng(options.seed)
    sides = rng.choice([side for _, side in written], int(len(written) * clear_share / (1 - clear_share)))
    owners = rng.integers(len(labels.pictures), size=len(sides))

    def clear(number: int) -> list[tuple[str, float]]:
        own = np.random.default_rng((options.seed, number))
        return cut(number, lambda example: _clear_places(example, sides[owners == number], own))

    written += [crop for crops in each(clear, np.unique(owners).tolist(), "Cutting clear wood") for crop in crops]
    return Crops(Counter(kind for kind, _ in written), labels.failures)


def _place(example: Example, region: Region, block_px: int | None) -> tuple[str, Array, float]:
    low, high = np.reshape(region.box, (2, 2))
    if block_px is None:
        return (
            region.kind,
            (low + high) / 2,
            max(_CONTEXT * ((high - low) * example.scale).max(), _SIDES_PX[0] * PIXEL_MM),
        )
    # The middle of a bent crack's box is clear wood, so the block goes to the defect's nearest pixel.
    inside = np.zeros((high - low + 2).astype(int)[::-1], np.uint8)
    fill_outline(inside, region.outline - low, 1)
    pixels = np.argwhere(inside)[:, ::-1] + 0.5
    nearest = np.square((pixels - (high - low) / 2) * example.scale).sum(axis=1).argmin()
    return region.kind, low + pixels[nearest], block_px * PIXEL_MM


def _clear_places(example: Example, sides_mm: Array, rng: np.random.Generator) -> list[tuple[str, Array, float]]:
    taken = [np.reshape(region.box, (2, 2)) for region in example.regions]
    low, high = np.clip(np.reshape(example.board_box, (2, 2)), 0, example.picture.shape[1::-1])
    places = []
    for side_mm in sides_mm.tolist():
        reach = np.divide(side_mm / 2, example.scale)
        for centre in low + reach + rng.random((_CLEAR_TRIES, 2)) * (high - low - 2 * reach):
            fits = (high - low >= 2 * reach).all()
            if fits and not any(
                (centre + reach > first).all() and (centre - reach < last).all() for first, last in taken
            ):
                taken.append(np.array([centre - reach, centre + reach]))
                places.append((CLEAR, centre, side_mm))
                break
    return places


def _square(example: Example, centre: Array, side_mm: float) -> Picture:
    """Moved to stay in the picture, and filled out by mirroring where the picture is smaller."""
    size, extent = (
        np.array(example.picture.shape[1::-1]),
        np.maximum(np.divide(side_mm, example.scale).round(), 1).astype(int),
    )
    left, top = np.maximum(np.minimum((centre - extent / 2).round().astype(int), size - extent), 0)
    part = example.picture[top : top + extent[1], left : left + extent[0]]
    part = cv2.copyMakeBorder(part, 0, extent[1] - len(part), 0, extent[0] - part.shape[1], cv2.BORDER_REFLECT)
    side = min(round(side_mm / PIXEL_MM), _SIDES_PX[1])
    return resize(part, side, side)


def _path(folder: Path, kind: str, picture: LabelledPicture, count: int) -> Path:
    board = picture.origin
    stamp = hashlib.sha256(picture.name.encode(errors="replace")).hexdigest()[:6]
    return (
        folder
        / plain_name(kind)
        / plain_name(board)
        / f"{plain_name(PurePosixPath(picture.name).stem)}-{stamp}-{count}.png"
    )


def plain_name(text: str) -> str:
    """A user's text as one safe file name on any system. A hash keeps apart the names that had to change.

    >>> plain_name("live_knot"), plain_name("insect hole"), plain_name("../con")
    ('live_knot', 'insect hole', 'con-a24369')
    """
    if _PLAIN_NAME.fullmatch(text.replace(" ", "_")) and not text.endswith(" "):
        return text
    words = "_".join(re.findall(r"[^\W_]+", text))[:50]
    return f"{words or 'x'}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"
