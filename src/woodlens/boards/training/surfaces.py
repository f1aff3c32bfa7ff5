"""Surfaces that training pictures are made from: photos of clear wood, bark and floors, and drawn grain."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from woodlens.boards.detector.grid import NEUTRAL, WORKING_SCALE, level, wood_colour
from woodlens.core import Array, Picture, UsageError, ordered_map, resize
from woodlens.io import IMAGE_SUFFIXES, files_under, read_picture, read_table

# A photo's scale is unknown, so it is used at each of these millimetres a pixel.
_PHOTO_SCALES_MM = np.geomspace(0.1, 0.6, 7)
# As a share of the mean of red, green and blue. Oak has about this much.
_LEAST_BLUE = 0.65
_DRAWN_COLUMNS, _DRAWN_ROWS = 640, 320
# What darker grain takes out of red, green and blue: grey, brown and red-brown.
GRAIN_TINTS = np.array([(1, 1, 1), (0.85, 1, 1.2), (0.6, 1.05, 1.45)], np.float32)


@dataclass(frozen=True)
class SurfacePhotos:
    """Each list may be empty. Training then relies on what it can draw."""

    # At the working scale, levelled, with the grain running down.
    clear_wood: Sequence[Picture] = ()
    bark: Sequence[Picture] = ()
    # Anything that is not wood.
    other: Sequence[Picture] = ()
    # A hash of the files of each folder, for the model's manifest.
    digests: dict[str, str] = field(default_factory=dict)


def read_surfaces(surfaces: Path | None, bark: Path | None) -> SurfacePhotos:
    """`surfaces` has a `sources.csv` whose `look` is `clear` for clear wood, and empty for what is not wood."""
    rows = read_table(surfaces / "sources.csv", needs=[["file"], ["look"]]).rows if surfaces else []
    files = {
        name: [surfaces / row.text("file") for row in rows if surfaces and row.text("look") == look]
        for name, look in (("clear_wood", "clear"), ("other", ""))
    }
    files["bark"] = files_under(bark, IMAGE_SUFFIXES) if bark else []
    if bark and not files["bark"]:
        raise UsageError(f"{bark}: there are no photos of bark in it")
    photos = {name: list(ordered_map(read_picture, own)) for name, own in files.items()}
    return SurfacePhotos(
        [
            _at_working_scale(grain_down(photo), mm)
            for photo in map(_desaturated, photos["clear_wood"])
            for mm in _PHOTO_SCALES_MM
        ],
        # The sides of a trunk's photo often show the forest behind it.
        [photo[:, photo.shape[1] // 4 : -photo.shape[1] // 4].copy() for photo in photos["bark"]],
        [resize(photo, 256, 256) for photo in photos["other"]],
        {name: _digest(own) for name, own in files.items() if own},
    )


def _digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files))).hexdigest()


def grain_down(photo: Picture) -> Picture:
    across, along = (np.abs(slope).mean() for slope in cv2.spatialGradient(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)))
    return photo if across >= along else cv2.transpose(photo)


def _at_working_scale(photo: Picture, pixel_mm: float) -> Picture:
    size = np.multiply(photo.shape[1::-1], pixel_mm) / WORKING_SCALE
    return level(resize(photo, *size.round().astype(int).tolist()), wood_colour(photo))


def _desaturated(photo: Picture) -> Picture:
    """Some textures have almost no blue. Levelling would blow its noise up into blots that look like stains."""
    colour = np.array(wood_colour(photo))
    grey = np.clip((_LEAST_BLUE - colour.min() / colour.mean()) / max(1 - colour.min() / colour.mean(), 1e-3), 0, 1)
    return cv2.transform(photo, (1 - grey) * np.eye(3) + grey / 3)


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """A random size, evenly spread on a log scale."""
    return float(low * (high / low) ** rng.random())


def noise(rng: np.random.Generator, shape: Sequence[int], across_mm: float, along_mm: float, turn: float = 0) -> Array:
    """Smooth noise at the working scale with a spread of about 1, turned by `turn` degrees."""
    matrix = cv2.getRotationMatrix2D((0, 0), turn, 1) * (*WORKING_SCALE, 0) / [[across_mm], [along_mm]]
    values, flags = 1.4 * rng.standard_normal((67, 131), np.float32), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, matrix, (shape[1], shape[0]), flags=flags, borderMode=cv2.BORDER_WRAP)


def draw_grain(rng: np.random.Generator) -> Picture:
    """Levelled clear wood of no particular species: growth rings, and perhaps pores and stripes."""
    shape = (_DRAWN_ROWS, _DRAWN_COLUMNS)

    def smooth(across_mm: float, along_mm: float) -> Array:
        sigmas = np.divide((across_mm, along_mm), WORKING_SCALE) / 3
        rough = noise(rng, shape, across_mm, along_mm)
        return cv2.blur(rough, tuple(np.clip(2 * sigmas, 1, 151).astype(int).tolist()))

    # The face cuts the trunk's rings: near the pith's plane as straight lines, and further out as arches.
    across = np.arange(_DRAWN_COLUMNS, dtype=np.float32) * WORKING_SCALE.x_mm - rng.uniform(-150, 370)
    depth = between(rng, 10, 200) + between(rng, 0.5, 8) * smooth(200, 150) + rng.uniform(0, 0.7) * smooth(20, 50)
    radius = np.hypot(across + between(rng, 0.5, 5) * smooth(150, 120), depth) + rng.uniform(0, 0.12) * smooth(1.5, 9)
    spacing = between(rng, 1.2, 9)
    years = radius / spacing + rng.uniform(0, 0.6) * np.sin(radius / spacing / rng.uniform(1, 3))
    season = years % 1
    latewood = np.minimum(season ** between(rng, 1, 7), (1 - season) * between(rng, 3, 14))
    darkness = between(rng, 0.04, 0.55) * latewood * (1 + 0.35 * np.sin(np.floor(years) * 2.4))
    darkness += between(rng, 0.008, 0.06) * noise(rng, shape, between(rng, 0.35, 0.9), between(rng, 2, 25))
    darkness += between(rng, 0.01, 0.14) * noise(rng, shape, between(rng, 1.5, 20), between(rng, 60, 400))
    for _ in range(rng.choice(3, p=(0.25, 0.45, 0.3))):
        # The open pores of oak or ash show as dark dashes, mostly in each year's earlywood.
        dashes = noise(rng, shape, between(rng, 0.35, 1), between(rng, 2.5, 45), rng.normal(0, 2))
        dashes += rng.uniform(0, 1.6) * (latewood - latewood.mean()) + 0.3 * smooth(15, 60)
        darkness += between(rng, 0.1, 0.6) * np.clip((dashes - rng.uniform(0.7, 2.1)) * between(rng, 1, 3), 0, 1)
    if rng.random() < 0.2:
        # Curly grain, or a planer's marks, ripple across the board.
        darkness += rng.uniform(0.01, 0.07) * noise(rng, shape, between(rng, 12, 90), between(rng, 1, 6))
    logs = -(darkness - np.median(darkness[::8, ::8]))[..., None] * (rng.dirichlet(np.ones(3)) @ GRAIN_TINTS)
    # Treated and weathered wood also changes its hue from ring to ring.
    hue = smooth(between(rng, 4, 40), 200) + rng.uniform(0, 3) * latewood
    logs += hue[..., None] * rng.normal(0, between(rng, 0.004, 0.035), 3)
    return cv2.convertScaleAbs(np.exp(logs), alpha=NEUTRAL)
