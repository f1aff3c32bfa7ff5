"""Telling a colour camera's raw Bayer frame from a monochrome picture."""

import numpy as np
from PIL import Image

from woodlens.core import Array

RAW_BAYER = "this is a raw Bayer frame, not a monochrome picture: set the camera to save RGB, or debayer it first"

# A grid of at most this many tiles a side is examined. Tiles start on even pixels, so all have the same pattern.
_GRID, _TILE, _PITCH = 16, 9, 10
# Red or blue must differ from green by this share of green. A monochrome sensor's odd and even lines differ by less.
_LEAST_CONTRAST = 0.08
# The two greens must agree this many times better than that.
_GREENS_AGREE = 3
# A small board on a grey belt shows its colour in only a few tiles.
_LEAST_VOTES, _TIMES_CHANCE = 12, 2.5

# The even and the odd pixels of a tile's side. Both sets are centred on its middle, so that shading cancels out.
_SIDE = np.array([[1, 0, 2, 0, 2, 0, 2, 0, 1], [0, 2, 0, 2, 0, 2, 0, 2, 0]], np.float32) / 8
# The weights that give a tile's mean at each place of the 2 x 2 pattern, in reading order.
_PLACES = np.kron(_SIDE, _SIDE).T


def is_bayer(pixels: Array) -> bool:
    """Whether a grey picture repeats a 2 x 2 pattern with equal values on one diagonal and others on the second.

    A picture of three or four channels counts as grey if its colour channels are equal.
    """
    height, width = pixels.shape[:2]
    if min(height, width) < _PITCH:
        return False
    if pixels.ndim == 3:
        if pixels.shape[2] >= 3 and not _is_grey(pixels[height // 16 :: height // 8, width // 16 :: width // 8]):
            return False
        pixels = pixels[..., 0]
    (rows, down), (columns, across) = _grid(height), _grid(width)
    grid = pixels[: rows * down, : columns * across].reshape(rows, down, columns, across)
    tiles = grid[:, :_TILE, :, :_TILE].swapaxes(1, 2).astype(np.float32, order="C").reshape(-1, _TILE**2)
    # Each row is one place of the pattern. The place opposite it is on its diagonal, and the other two would be green.
    means = (tiles @ _PLACES).T
    green, other_green = means[[1, 0, 0, 1]], means[[2, 3, 3, 2]]
    level = (green + other_green) / 2
    # On a dark belt, a step of a level or two between lines would be a large share of the tile's own brightness.
    floor = _LEAST_CONTRAST * (level + level.max()) / 2 + (pixels.dtype.kind != "f")
    least = np.maximum(floor, _GREENS_AGREE * abs(green - other_green))
    votes = np.array([(means - level > least).sum(axis=1), (level - means > least).sum(axis=1)])
    # Grain and noise win votes too, but as many for one place as for another.
    most, by_chance = votes.max(axis=1), np.sort(votes, axis=1)[:, :3].mean(axis=1)
    return bool((most >= _LEAST_VOTES + _TIMES_CHANCE * by_chance).any())


def is_bayer_image(image: Image.Image) -> bool:
    """The same for a Pillow image, of which only the rows that are examined are copied."""
    if image.height < _PITCH or not _is_grey(np.asarray(image.resize((8, 8), Image.Resampling.NEAREST).convert("RGB"))):
        return False
    rows, down = _grid(image.height)
    strips = Image.new("L", (image.width, rows * _PITCH))
    for row in range(rows):
        strips.paste(image.crop((0, row * down, image.width, row * down + _TILE)), (0, row * _PITCH))
    return is_bayer(np.asarray(strips))


def _is_grey(colours: Array) -> bool:
    return colours[..., 0].tobytes() == colours[..., 1].tobytes() == colours[..., 2].tobytes()


def _grid(side: int) -> tuple[int, int]:
    """How many tiles lie along a side, and the even number of pixels from one to the next."""
    count = min(side // _PITCH, _GRID)
    return count, side // count // 2 * 2
