"""Which of the straight lines near a side is the board's edge.

The others may be a joint in the floor, the rim of a shadow, the grain, or the inner border of a strip of bark. The
U-Net sees too coarsely to tell them apart, so a small network ranks them by measurements in the picture itself.
"""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.locate.colours import tones
from woodlens.boards.locate.network import SHIPPED_LOCATOR
from woodlens.boards.locate.sides import Side
from woodlens.boards.locate.strip import NETWORK_ERROR, SAMPLES_A_CELL, STEP_KERNEL, STRETCHES, TONE_WEIGHTS, Sampler
from woodlens.core import Array, median
from woodlens.io import load_model
from woodlens.ml import OnnxNetwork

# The name of the ranker's graph in the locator's file.
RANKER = "lines"
CANDIDATES = 12
# In cells: how far from a side a line may lie, and how far to each side of a line the picture is measured.
_REACH, _CONTEXT = 6, 2
# In samples: how far a line's ends may lie from its middle, and the bounds of the lanes that run beside it.
_MOST_SLANT = 12
_LANES = (-12, -6, -2, 0, 1, 3, 7, 13)
_POINTS_A_STRETCH = 8
# Each lane is also measured at the board's ends, from and to these many cells past a corner.
_PAST_CORNER = ((-1.3, -0.35), (0.35, 1.3), (2, 5))
# Lines whose ends are both within this many cells of each other give the same board.
_SAME_LINE = 0.45
# An edge is plainly broken or live if it is this unlikely to be straight, and wanders by this many cells.
_LEAST_STRAIGHTNESS, _BROKEN = 0.2, 3
_MIDDLE = (_REACH + _CONTEXT) * SAMPLES_A_CELL
_ACROSS = np.arange(_LANES[0], _LANES[-1])
_TO_LANES = np.array([np.isin(_ACROSS, range(*lane)) / (lane[1] - lane[0]) for lane in pairwise(_LANES)], np.float32)
_PLACES = (np.arange(STRETCHES) + 0.5) / STRETCHES


class Candidates(NamedTuple):
    """Lines near a side, from the outermost inwards."""

    # How many cells inside the side each line starts and ends.
    offsets: Array
    features: Array
    # The step in colour across each stretch of each line.
    steps: Array


class Line(NamedTuple):
    side: Side
    # The step in colour across each stretch.
    steps: Array
    # The probabilities that the edge is here, and that all of it is on this line.
    probability: float
    straightness: float


def straight_edge(points: Array, sides: list[Side], sampler: Sampler) -> Line:
    """The likeliest straight edge near the first of a board's four sides, which the network marked at `points`."""
    side, lines = sides[0], candidates(points, sides, sampler)
    scores, straight = _ranker()(lines.features[None])[0].T
    # An edge that is on none of the lines has a score of zero.
    logits = np.append(scores, 0)
    odds = np.exp(logits - logits.max())
    best = odds[:-1].argmax()
    is_same = np.abs(lines.offsets - lines.offsets[best]).mean(axis=1) < _SAME_LINE
    probability, straightness = float(odds[:-1][is_same].sum() / odds.sum()), 0.5 + 0.5 * math.tanh(straight[best] / 2)
    if straightness < _LEAST_STRAIGHTNESS and np.ptp((points / side.direction).imag) > _BROKEN * sampler.cell:
        # No line is right for a broken or live edge, so that is no reason for doubt, nor for leaving the side itself.
        best = best if probability > 0.5 else np.abs(lines.offsets).sum(axis=1).argmin()
        probability = 1.0
    start, end = (lines.offsets[best] * sampler.cell * 1j * side.direction).tolist()
    return Line(Side(side.start + start, side.end + end, seen=True), lines.steps[best], probability, straightness)


def candidates(points: Array, sides: list[Side], sampler: Sampler) -> Candidates:
    """The first side itself and the clearest lines near it, with what the ranker needs to know of each."""
    side, cell = sides[0], sampler.cell
    strip = _strip(side.start, side.end, STRETCHES, side, sampler)
    steps = cv2.filter2D(strip, -1, STEP_KERNEL)
    local = (points[:: len(points) // 32 + 1] - side.start) / side.direction
    marked = local.real / side.length, local.imag / cell
    first, last = _clearest_lines(steps, marked)
    offsets = np.column_stack([first, last]) / SAMPLES_A_CELL
    on_lines = np.arange(STRETCHES), _columns(first, last, _PLACES)

    columns = (on_lines[1][..., None] + _ACROSS).clip(0, 2 * _MIDDLE)
    beside = strip.reshape(-1, 4).take(on_lines[0][:, None] * strip.shape[1] + columns, axis=0)
    lanes = _TO_LANES @ beside
    wood, ground = strip[:, -SAMPLES_A_CELL:].mean(axis=1), strip[:, :SAMPLES_A_CELL].mean(axis=1)
    profile = beside.mean(axis=1)
    parts = [
        _position(offsets, marked, sides, cell),
        _evenness(steps[on_lines], beside),
        _contrast(np.diff(profile[:, -_LANES[0] - 4 : 5 - _LANES[0]], axis=1)),
        _contrast(np.diff(lanes.mean(axis=1), axis=1)),
        _contrast(median((lanes - wood[:, None]).swapaxes(0, 1))),
        _contrast(median((lanes - ground[:, None]).swapaxes(0, 1))),
    ]
    ends = []
    for corner, outward, offset, end, near in (
        (side.start, -side.direction, first, sides[-1], lanes[:, :8]),
        (side.end, side.direction, last, sides[1], lanes[:, -8:]),
    ):
        a_cell = cell * outward
        past = [_strip(corner + a * a_cell, corner + b * a_cell, 1, side, sampler)[0] for a, b in _PAST_CORNER]
        ends.append(end.seen * _at_end(np.array(past), offset, near.mean(axis=1)))
    parts += [np.minimum(*ends), np.maximum(*ends)]
    features = np.hstack([part.reshape(CANDIDATES, -1) for part in parts])
    return Candidates(offsets, features.astype(np.float32), steps[on_lines][..., :3])


@cache
def _ranker() -> OnnxNetwork:
    return OnnxNetwork(load_model(SHIPPED_LOCATOR, task="locator").graphs[RANKER])


def _strip(start: complex, end: complex, stretches: int, side: Side, sampler: Sampler) -> Array:
    """Three tones and their roughness, for each stretch from `start` to `end` and each offset across the side."""
    count = stretches * _POINTS_A_STRETCH
    points = start + (np.arange(count) + 0.5) / count * (end - start)
    samples = tones(sampler.colours(points, 1j * side.direction, _REACH + _CONTEXT)) * TONE_WEIGHTS
    size = (samples.shape[1], stretches)
    # Grain runs along an edge, so wood changes less that way than most grounds do.
    changes = cv2.resize(np.abs(np.diff(samples[..., 0], axis=0)), size, interpolation=cv2.INTER_AREA)
    return np.dstack([cv2.resize(samples, size, interpolation=cv2.INTER_AREA), 0.1 * np.log(changes + 0.005)])


def _columns(first: Array, last: Array, places: Array) -> Array:
    return np.rint(_MIDDLE + first[:, None] + (last - first)[:, None] * places).astype(np.intp)


def _misses(offsets: Array, marked: tuple[Array, Array]) -> Array:
    """How many cells inside each line each of the network's points lies."""
    return marked[1] - (offsets[:, :1] + np.diff(offsets) * marked[0])


def _clearest_lines(steps: Array, marked: tuple[Array, Array]) -> tuple[Array, Array]:
    """The samples at which each line starts and ends. One of them is the side itself."""
    reach = _REACH * SAMPLES_A_CELL
    slants, middles = np.arange(-_MOST_SLANT, _MOST_SLANT + 1), np.arange(-reach, reach + 1)
    rows = np.arange(STRETCHES)[:, None]
    windows = np.lib.stride_tricks.sliding_window_view(steps, len(middles), axis=1)
    starts = _columns(-slants, slants, _PLACES) - reach
    # Against a wooden ground, the board may be the paler of the two in one part and the darker in another.
    parts = windows[rows.T, starts].reshape(len(slants), 6, -1, 4, len(middles)).mean(axis=2)
    clarity = np.sqrt(np.sqrt(np.square(parts).sum(axis=2))).mean(axis=1).ravel()
    ends = np.stack([middles - slants[:, None], middles + slants[:, None]], axis=-1).reshape(-1, 2)
    agreement = np.exp(
        -0.5 * (_misses(ends / SAMPLES_A_CELL, (marked[0][::3], marked[1][::3])) / NETWORK_ERROR) ** 2
    ).mean(axis=1)
    clarity *= (1 + 0.4 * agreement) * np.exp(-np.abs(ends[:, 1] - ends[:, 0]) / 80)
    chosen = [np.zeros(2)]
    for _ in range(CANDIDATES - 1):
        chosen.append(ends[clarity.argmax()])
        # Whatever their slant, or the lines that cross one strong joint would crowd out a faint edge.
        clarity[np.abs(ends.sum(axis=1) - chosen[-1].sum()) <= 4] = 0
    first, last = np.array(sorted(chosen, key=sum)).T
    return first, last


def _contrast(differences: Array) -> Array:
    """Differences in brightness, hue and roughness, compressed. Which hue it is says nothing about an edge."""
    brightness, red, purple, roughness = np.moveaxis(differences, -1, 0)
    return np.arcsinh(np.stack([brightness, np.hypot(red, purple), roughness], axis=-1) / 0.02) / 2


def _position(offsets: Array, marked: tuple[Array, Array], sides: list[Side], cell: float) -> Array:
    side, before, opposite, after = sides[0], sides[-1], sides[2], sides[1]
    misses, slant = _misses(offsets, marked), np.diff(offsets)[:, 0]
    parallel = (-opposite.direction / side.direction).imag * side.length / cell
    alike = [np.log(side.length / before.length), before.seen + after.seen, opposite.seen, side.is_straight]
    return np.column_stack([
        np.arcsinh(_ranked(misses, (0, 0.1, 0.5, 0.9, 1)) / NETWORK_ERROR),
        np.exp(-0.5 * (misses / NETWORK_ERROR) ** 2).mean(axis=1),
        np.arcsinh(np.abs([slant, slant - parallel]).T / 0.3),
        ~offsets.any(axis=1),
        np.tile(alike, (CANDIDATES, 1)),
    ])  # fmt: skip


def _evenness(steps: Array, beside: Array) -> Array:
    """How strong and how sharp a line's step is, in its weakest, its usual and its strongest stretches."""
    middle = -_LANES[0]
    sharp = beside[:, :, middle + 1] - beside[:, :, middle - 1]
    wide = beside[:, :, middle + 5] - beside[:, :, middle - 5]
    sizes = np.linalg.norm(np.stack([steps, sharp, wide], axis=1)[..., :3], axis=-1)
    usual = steps.mean(axis=1, keepdims=True)
    shares = (steps * usual).sum(axis=2) / (np.square(usual).sum(axis=2) + 1e-6)
    # A dent in the edge takes the step away from several stretches in a row.
    runs = cv2.blur(shares, (5, 1))
    measures = np.concatenate([sizes, 0.1 * np.stack([shares, runs], axis=1)], axis=1)
    return np.arcsinh(_ranked(measures, (0.03, 0.15, 0.5, 0.9)) / 0.02) / 2


def _ranked(values: Array, shares: tuple[float, ...]) -> Array:
    """Quantiles along the last axis."""
    return np.sort(values)[..., [round(share * (values.shape[-1] - 1)) for share in shares]]


def _at_end(past: Array, offsets: Array, near: Array) -> Array:
    """What becomes of each lane at a corner. The board's lanes stop there, and the ground's and a joint's run on."""
    columns = (_columns(offsets, offsets, np.zeros(1)) + _ACROSS).clip(0, 2 * _MIDDLE)
    before, after, beyond = _TO_LANES @ past[:, columns]
    end_step = (past[0] - past[1])[-2 * SAMPLES_A_CELL :].mean(axis=0)
    own_step = near[:, -3:-1].mean(axis=1) - near[:, 1:3].mean(axis=1)
    step_beyond = beyond[:, -3:-1].mean(axis=1) - beyond[:, 1:3].mean(axis=1)
    parts = [
        np.arcsinh((before - after) @ end_step / (end_step @ end_step + 1e-3) * 2),
        np.arcsinh((own_step * step_beyond).sum(axis=1) / (np.square(own_step).sum(axis=1) + 1e-4) * 2),
        _contrast(before - after),
        _contrast(near - beyond),
    ]
    return np.hstack([part.reshape(CANDIDATES, -1) for part in parts])
