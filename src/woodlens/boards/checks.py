"""Whether a straightened board can be judged, and whether its scale is plausible."""

import math
import re
from dataclasses import replace

import numpy as np

from woodlens.boards import refusals
from woodlens.boards.locate.straighten import Face
from woodlens.boards.refusals import DARKEST_WOOD, RefusedError
from woodlens.boards.surface import WHITE, Surface, shown_blocks
from woodlens.core import Board, Scale, median

_BAND_BLOCKS = 14
# Change in brightness from one pixel to the next, in percent. At 0.7 mm a pixel, sharp softwood has over 1.5 across
# the grain and over 0.6 along it; a Gaussian blur of 2 mm leaves 0.6 and 0.24.
_LEAST_ACROSS, _LEAST_ALONG = 0.7, 0.25
# Sensor noise passes that test, so it is made again at 1.4 mm a pixel, less the noise. Sharp wood has 1.3 and 0.48.
_SOFT_ACROSS, _SOFT_ALONG = 0.85, 0.5
_SMEARED_ALONG, _SMEARED_RATIO = 0.38, 5
# Centimetres given for millimetres make a board of up to 350 mm by 6.2 m no larger than this. A real piece of that size
# is told from it by its coarser pixels, unless it is too narrow to be sawn timber at all.
_TENTH_WIDTH_MM, _TENTH_LENGTH_MM, _TENTH_PIXEL_MM, _NARROWEST_MM = 35, 620, 0.2, 16
_WIDEST_MM = 900
_NUMBER = r"\d+(?:[.,]\d+)?"
_DIMENSIONS = r"\d\D{0,4}[xX*\N{MULTIPLICATION SIGN}] ?\d"
_NOMINAL_SHARE, _MOST_INCHES = 0.15, 24
# Saved results hold these words, and a doubt about an earlier size is found by them.
_NOT_NOMINAL = "but its nominal size is"


def check_judgeable(surface: Surface, face: Face, *, edges_seen: bool) -> None:
    """Raise `RefusedError` unless every 150 mm of the surface is lit, sharp wood."""
    brightest = surface.colours.max(axis=2)
    shown = shown_blocks(surface, face)
    if not shown.any() or median(brightest[shown]) < DARKEST_WOOD:
        raise RefusedError(refusals.TOO_DARK)

    parts = (surface.xx, surface.yy, surface.coarse_xx, surface.coarse_yy, surface.noise)
    measures = np.dstack([brightest, surface.colours.min(axis=2), surface.colours, *parts])
    count = max(round(len(shown) / _BAND_BLOCKS), 1)
    for band in (slice(len(shown) * index // count, len(shown) * (index + 1) // count) for index in range(count)):
        blocks = measures[band][shown[band]]
        if not len(blocks):
            continue
        if np.count_nonzero(blocks[:, 0] < DARKEST_WOOD) > 0.35 * len(blocks):
            raise RefusedError(refusals.UNEVEN_LIGHT)
        if np.count_nonzero(blocks[:, 1] > WHITE) > 0.4 * len(blocks):
            raise RefusedError(refusals.TOO_BRIGHT)
        usual_brightest, _, red, green, blue, *energies = median(blocks).tolist()
        # From Sobel's slopes, which are 8 times the true ones, to percent of the wood's brightness.
        to_percent = 100 / 8 / ((red + green + blue) / 3)
        if _is_blurred(*(energy * to_percent**2 for energy in energies)):
            if usual_brightest > WHITE:
                raise RefusedError(refusals.TOO_BRIGHT)
            raise RefusedError(refusals.BLURRED if edges_seen else f"no board found, or {refusals.BLURRED}")


def scale_doubts(face: Face, scale: Scale) -> list[str]:
    """A doubt, if the scale gives the board a size that suggests a wrong unit."""
    is_tiny = face.width_mm < _TENTH_WIDTH_MM and face.length_mm < _TENTH_LENGTH_MM and min(scale) < _TENTH_PIXEL_MM
    size = f"the scale (it makes the board {face.length_mm:,.0f} x {face.width_mm:,.0f} mm"
    if is_tiny or face.width_mm < _NARROWEST_MM:
        return [f"{size}: were centimetres given for millimetres?)"]
    return [f"{size}, which is wider than sawn timber)"] if face.width_mm > _WIDEST_MM else []


def with_nominal_size(board: Board, size: str) -> Board:
    """The board, with a doubt if its width is far from every number in a nominal size such as 47x145 or 2x6.

    Any of the numbers may be the width of the face that was seen. A size that is only a name is not checked.

    >>> [len(with_nominal_size(Board("17", 2400, 140), size).doubts) for size in ("47 x 145", "2x6", "C24", "47x95")]
    [0, 0, 0, 1]
    """
    doubts = tuple(doubt for doubt in board.doubts if _NOT_NOMINAL not in doubt)
    if board.width_mm is not None and not _fits_size(board.width_mm, size):
        doubts += (f"the scale (the board measures {board.width_mm:,.0f} mm wide, {_NOT_NOMINAL} {size})",)
    return board if doubts == board.doubts else replace(board, doubts=doubts)


def _fits_size(width_mm: float, size: str) -> bool:
    if not (re.search(_DIMENSIONS, size) or re.fullmatch(rf"{_NUMBER} ?(mm)?", size)):
        return True
    numbers = [float(number.replace(",", ".")) for number in re.findall(_NUMBER, size)]
    fits = [abs(width_mm - number) <= _NOMINAL_SHARE * number for number in numbers]
    # No board's two smallest sizes are both this small in millimetres. Planing takes up to 3/4 in off inch sizes.
    if sorted(numbers)[:2][-1] <= _MOST_INCHES:
        fits = [abs(width_mm - 10 * number) <= _NOMINAL_SHARE * 10 * number for number in numbers]
        fits += [-5 <= 25.4 * number - width_mm <= 24 for number in numbers]
    return any(fits)


def _is_blurred(xx: float, yy: float, coarse_xx: float, coarse_yy: float, noise: float) -> bool:
    if math.sqrt(max(xx, yy)) < _LEAST_ACROSS or math.sqrt(min(xx, yy)) < _LEAST_ALONG:
        return True
    # White noise adds 3 times its variance to a coarse slope's square, and more after JPEG has smoothed it.
    across, along = math.sqrt(max(coarse_xx - 3 * noise, 0)), math.sqrt(max(coarse_yy - 5 * noise, 0))
    is_smeared = along < _SMEARED_ALONG and across > _SMEARED_RATIO * along
    return is_smeared or (across < _SOFT_ACROSS and along < _SOFT_ALONG)
