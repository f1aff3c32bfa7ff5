"""Drawn bark, for tests that need classes that can be learnt."""

import cv2
import numpy as np

from woodlens.io.images import write_picture

# How far the noise is smeared across and down, and the colour.
KINDS = {
    "furrowed": ((1.5, 6.0), (150, 110, 80)),
    "banded": ((6.0, 0.5), (170, 160, 150)),
    "grainy": ((0.6, 0.6), (110, 120, 90)),
}


def bark(kind, seed, side=72):
    (across, down), colour = KINDS[kind]
    generator = np.random.default_rng([seed, list(KINDS).index(kind)])
    relief = cv2.GaussianBlur(generator.normal(size=(side, side)), (0, 0), sigmaX=across, sigmaY=down)
    light = 1 + 0.2 * relief / relief.std() + generator.normal(0, 0.03)
    return np.clip(light[..., None] * colour, 0, 255).astype(np.uint8)


def write_forest(folder, *, trees=3, photos=3, names=None, first_seed=0):
    """Writes class/tree/photo.png, or class/photo.png with `trees=None`. `names` maps kinds to folder names."""
    for kind, name in (names or dict(zip(KINDS, KINDS, strict=True))).items():
        for number in range((trees or 1) * photos):
            tree = f"{kind} {number // photos}" if trees else ""
            write_picture(folder / name / tree / f"{number}.png", bark(kind, first_seed + number))
    return folder
