"""Random surfaces for scenes: wood of any species and state, and things that are not wood."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from woodlens.boards.training.locator.materials import Materials, Pyramid
from woodlens.boards.training.surfaces import between
from woodlens.core import Array, Picture

# Width and height in pixels.
Size = tuple[int, int]
_LEVELS = np.arange(256, dtype=np.float32)[:, None]
# OpenCV draws to a sixteenth of a pixel when it is given this many bits of fraction.
_FRACTION_BITS = 4


def pick[T](rng: Generator, choices: Sequence[T]) -> T:
    return choices[int(rng.integers(len(choices)))]


def noise(rng: Generator, size: Size, cell_x: float, cell_y: float) -> Array:
    """Smooth noise with a spread of about 1, whose features are about a cell in size."""
    coarse = rng.standard_normal((int(size[1] / max(cell_y, 1)) + 2, int(size[0] / max(cell_x, 1)) + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def wobble(rng: Generator, count: int, waves: int) -> Array:
    """A random curve of `count` values with a spread of about 1."""
    return cv2.resize(rng.standard_normal((waves + 1, 1)), (1, count), interpolation=cv2.INTER_CUBIC)[:, 0]


def coverage(size: Size, polygon: Array) -> Array:
    """The share of each pixel that a polygon covers. It is drawn at twice the size, since OpenCV's edges spill over."""
    points = np.rint((2 * polygon - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
    fine = cv2.fillPoly(np.zeros((2 * size[1], 2 * size[0]), np.uint8), [points], (255,), cv2.LINE_8, _FRACTION_BITS)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA) * np.float32(1 / 255)


def blend(below: Picture, above: Picture, share: Array) -> Picture:
    return cv2.blendLinear(above, below, share, 1 - share)


def shade(picture: Picture, gain: Array) -> Picture:
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def plain(size: Size, colour: Array) -> Picture:
    return cv2.repeat(np.clip(colour, 0, 255).astype(np.uint8).reshape(1, 1, 3), size[1], size[0])


def wood_colour(rng: Generator) -> Array:
    """From pale maple to bog oak: yellow, red, olive and weathered grey."""
    warmth = rng.uniform(0.0, 0.2) if rng.random() < 0.15 else rng.uniform(0.15, 0.7)
    return (55 + 190 * rng.beta(2, 1.3)) * np.array([1, 1 - warmth * rng.uniform(0.1, 0.85), 1 - warmth])


def any_colour(rng: Generator) -> Array:
    if rng.random() < 0.3:
        return wood_colour(rng)
    return rng.uniform(15, 250) * (1 - pick(rng, (0.05, 0.2, 0.8)) * rng.random(3))


def recolour(picture: Picture, colour: Array, contrast: float) -> Picture:
    """Give a texture another mean colour, and multiply its contrast."""
    mean = np.array(cv2.mean(picture)[:3]) + 10
    table = (colour + 10) * ((_LEVELS + 10) / mean) ** contrast - 10
    return cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[None])


def cut_out(
    rng: Generator, pyramid: Pyramid, size: Size, span: float, *, turn: float = 0, stretch: float = 1
) -> Picture:
    """A random part of a texture, at a zoom that makes the texture's whole width `span` pixels."""
    level = min(max(int(math.log2(pyramid[0].shape[1] / span) + 0.3), 0), len(pyramid) - 1)
    source = pyramid[level]
    step = source.shape[1] / span
    cosine, sine = step * math.cos(turn), step * math.sin(turn)
    linear = np.array([[cosine, -sine], [sine / stretch, cosine / stretch]]) * rng.choice([-1, 1], 2)
    room = np.maximum(source.shape[1::-1] - np.abs(linear) @ size, 0)
    middle = np.divide(source.shape[1::-1], 2) + room * rng.uniform(-0.5, 0.5, 2)
    matrix = np.column_stack([linear, middle - linear @ size / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def clear_wood(rng: Generator, materials: Materials, size: Size, board_width: float) -> Picture:
    """Wood whose grain runs down the picture, at the scale of a board that is `board_width` pixels wide."""
    source = rng.random()
    if source < 0.48:
        pyramid = pick(rng, materials.boards if source < 0.43 else materials.drawn_boards)
        span = board_width * (1 if rng.random() < 0.6 else between(rng, 1, 2.5))
        wood = cut_out(rng, pyramid, size, span, stretch=between(rng, 0.6, 1.6))
    else:
        span, turn = board_width * between(rng, 0.8, 4), rng.normal(0, 0.05)
        wood = cut_out(rng, pick(rng, materials.woods), size, span, turn=turn, stretch=between(rng, 0.8, 2.5))
    if rng.random() < 0.6:
        wood = recolour(wood, wood_colour(rng), between(rng, 0.5, 1.8))
    if rng.random() < 0.15:
        # A rough saw leaves marks across the grain.
        wood = shade(wood, 1 + rng.uniform(0.01, 0.05) * noise(rng, size, rng.uniform(3, 60), rng.uniform(1, 3)))
    return wood


def board_face(rng: Generator, materials: Materials, size: Size, ground_colour: Array) -> Picture:
    """A board's face with all that must stay part of it: heartwood, stain, rot, bark, holes and splits."""
    width, length = size
    face = clear_wood(rng, materials, size, width)
    if rng.random() < 0.25:
        face = _with_heartwood(rng, face)
    if rng.random() < 0.25:
        face = _with_stain_or_rot(rng, materials, face)
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2))):
        face = _with_bark(rng, materials, face)[:, ::-1].copy()
    through = ground_colour * rng.uniform(0.3, 1) if rng.random() < 0.4 else rng.uniform(0.03, 0.25) * wood_colour(rng)
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 0, 1, 1, 3))):
        radius = width * between(rng, 0.02, 0.27)
        centre = (rng.uniform(0.7 * radius, width - 0.7 * radius), rng.uniform(0, length))
        colour = through if rng.random() < 0.6 else wood_colour(rng) * rng.uniform(0.2, 0.6)
        axes = (2 * radius, 2 * radius * rng.uniform(0.8, 1.6))
        cv2.ellipse(face, (centre, axes, 0), colour.tolist(), cv2.FILLED, cv2.LINE_AA)
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 1, 1, 2))):
        face = blend(face, plain(size, through), coverage(size, _split(rng, size)))
    if rng.random() < 0.08:
        # A grade stamp, or a crayon's mark.
        place = (int(rng.uniform(0, width / 2)), int(rng.uniform(0, length)))
        cv2.putText(face, str(rng.integers(9999)), place, 0, width / 200, any_colour(rng).tolist(), 1, cv2.LINE_AA)
    return face


def with_worn_edge(rng: Generator, materials: Materials, face: Picture) -> Picture:
    """Now and then, a strip of dark bark along a whole edge, or edges that are rounded or dirty."""
    width, length = size = face.shape[1], len(face)
    kind, rows = rng.random(), np.linspace(-1, length + 1, 40)
    if kind < 0.2:
        bark = cut_out(rng, pick(rng, materials.barks), size, width * between(rng, 0.3, 2), stretch=between(rng, 1, 3))
        depth = width * between(rng, 0.03, 0.22) * (1 + rng.uniform(0, 0.3) * wobble(rng, 40, 2))
        bark = cv2.convertScaleAbs(bark, alpha=rng.uniform(0.25, 1))
        return blend(face, bark, coverage(size, _strip(-width, depth, rows)))
    if kind < 0.4:
        inset = np.minimum(np.arange(width), np.arange(width)[::-1]) / (width * between(rng, 0.005, 0.03))
        return shade(face, np.tile(1 - rng.uniform(-0.2, 0.6) * np.exp(-inset), (length, 1)).astype(np.float32))
    return face


def wooden_ground(rng: Generator, materials: Materials, size: Size, board_width: float) -> Picture:
    """A bench or a plank floor."""
    kind = rng.random()
    if kind < 0.2:
        turn = pick(rng, (0, math.pi / 2, rng.uniform(0, math.pi)))
        floor = cut_out(rng, pick(rng, materials.floors), size, max(size) * between(rng, 0.5, 3), turn=turn)
        return recolour(floor, wood_colour(rng), between(rng, 0.7, 2)) if rng.random() < 0.6 else floor
    side = min(math.ceil(math.hypot(*size)), 400)
    ground = clear_wood(rng, materials, (side, side), max(board_width, 40) * between(rng, 0.7, 4))
    if kind < 0.55:
        plank = max(int(board_width * between(rng, 0.25, 2)), 8)
        joint, variety, is_staggered = rng.uniform(0.2, 0.9), rng.uniform(0.02, 0.16), rng.random() < 0.6
        gain = np.ones((side, side), np.float32)
        for left in range(0, side, plank):
            columns, end = slice(left, left + plank), rng.integers(side) if is_staggered else 0
            ground[:, columns] = np.roll(ground[:, columns], end, axis=0)
            gain[:end, columns], gain[end:, columns] = rng.normal(1, variety, 2)
            gain[end, columns] = gain[:, left] = joint
        ground = shade(ground, gain)
    if rng.random() < 0.4:
        ground = cv2.convertScaleAbs(ground, alpha=rng.uniform(0.4, 0.9))
    return cut_out(rng, [ground], size, side, turn=pick(rng, (0, 0, math.pi / 2, rng.uniform(0, math.pi))))


def not_wood(rng: Generator, materials: Materials, size: Size) -> Picture:
    """A floor, a cloth, cardboard, metal or bare paint, often in the colour of wood."""
    kind = rng.random()
    if kind < 0.6:
        pyramid = pick(rng, materials.others if kind < 0.56 else materials.barks)
        turn = pick(rng, (0, math.pi / 2, rng.uniform(0, math.pi)))
        picture = cut_out(rng, pyramid, size, between(rng, 120, 1100), turn=turn)
        if rng.random() < 0.2:
            other = cut_out(rng, pick(rng, materials.others), size, between(rng, 120, 1100))
            picture = cv2.addWeighted(picture, 0.5, other, 0.5, 0)
        return recolour(picture, any_colour(rng), between(rng, 0.4, 2)) if rng.random() < 0.6 else picture

    is_cardboard = kind < 0.74
    colour = rng.uniform(120, 225) * rng.normal((1, 0.78, 0.55), (0, 0.03, 0.06)) if is_cardboard else any_colour(rng)
    gain = np.ones(size[::-1], np.float32)
    for cell in (between(rng, 1, 3), between(rng, 3, 60)):
        gain += between(rng, 0.003, 0.05 if is_cardboard else 0.12) * noise(rng, size, cell, cell)
    if rng.random() < 0.4:
        # Corrugation, ribs and joints are evenly spaced, as grain never is.
        is_joint, axis = not is_cardboard and rng.random() < 0.5, int(rng.integers(2))
        period = between(rng, 20, 120) if is_joint else between(rng, 2.5, 20)
        for own in (0, 1) if is_joint else (axis,):
            phase = np.arange(size[1 - own], dtype=np.float32) / period + rng.random()
            wave = -0.5 * (phase % 1 < 1.5 / period) if is_joint else rng.uniform(0.01, 0.08) * np.sin(math.tau * phase)
            gain += wave[:, None] if own == 0 else wave
    return shade(plain(size, colour), gain)


def belt(rng: Generator, size: Size) -> Picture:
    """Black rubber, with dust and streaks."""
    gain = 1 + rng.uniform(0, 0.2) * noise(rng, size, between(rng, 1, 30), between(rng, 1, 200))
    return shade(plain(size, between(rng, 4, 50) * rng.uniform(0.75, 1.15, 3)), gain)


def _strip(left: Array | float, right: Array, rows: Array) -> Array:
    """The polygon between two curves that run down a picture."""
    return np.column_stack([np.append(left + 0 * rows, right[::-1]), np.append(rows, rows[::-1])])


def _with_heartwood(rng: Generator, face: Picture) -> Picture:
    width, length = size = face.shape[1], len(face)
    rows = np.linspace(-1, length + 1, 24)
    left = width * (rng.uniform(-0.5, 0.7) + 0.04 * wobble(rng, 24, 4))
    right = left + width * (rng.uniform(0.2, 0.9) + 0.04 * wobble(rng, 24, 4))
    softness = int(width * between(rng, 0.01, 0.15)) + 2
    share = cv2.blur(coverage(size, _strip(left, right, rows)), (softness, softness))
    tint = rng.uniform(0.5, 0.95) * np.array([1, 0.9, 0.82]) ** rng.uniform(-0.5, 2)
    return blend(face, cv2.transform(face, np.diag(tint)), share)


def _with_stain_or_rot(rng: Generator, materials: Materials, face: Picture) -> Picture:
    width, _ = size = face.shape[1], len(face)
    kind, cell = rng.random(), width * between(rng, 0.15, 0.8)
    share = ((noise(rng, size, cell, cell * rng.uniform(1, 5)) - rng.uniform(-0.5, 1)) * rng.uniform(1, 6)).clip(0, 1)
    if kind < 0.5:
        tint = rng.uniform(0.35, 0.9) * np.array([0.8, 1, 1.3]) ** rng.uniform(-0.7, 1.3)
        return blend(face, cv2.transform(face, np.diag(tint)), share)
    if kind < 0.8:
        speck = max(width * between(rng, 0.008, 0.04), 1)
        pockets = (3 * (noise(rng, size, speck, speck * rng.uniform(1, 4)) - rng.uniform(0.3, 1.2))).clip(0, 1)
        colour = wood_colour(rng) * pick(rng, (0.25, 0.4, 1.3))
        return blend(face, plain(size, colour), pockets * np.maximum(share, np.float32(rng.random() < 0.4)))
    decay = cut_out(rng, pick(rng, materials.barks), size, width * between(rng, 0.5, 2))
    return blend(face, recolour(decay, wood_colour(rng) * 0.6, 1), share * np.float32(rng.uniform(0.5, 0.9)))


def _with_bark(rng: Generator, materials: Materials, face: Picture) -> Picture:
    width, length = size = face.shape[1], len(face)
    bark = cut_out(rng, pick(rng, materials.barks), size, width * between(rng, 0.4, 2.5))
    if rng.random() < 0.6:
        bark = recolour(bark, wood_colour(rng) * rng.uniform(0.3, 0.75), between(rng, 0.6, 1.6))
    variation = pick(rng, (0, 0.1, 0.3, 0.8)) * wobble(rng, 40, 3) + rng.uniform(0, 0.06) * wobble(rng, 40, 30)
    depth = np.minimum(between(rng, 0.05, 0.45) * (1 + variation), 0.5) * width
    return blend(face, bark, coverage(size, _strip(-width, depth, np.linspace(-1, length + 1, 40))))


def _split(rng: Generator, size: Size) -> Array:
    """A crack's polygon. Half of them run from end to end."""
    width, length = size
    along = np.linspace(0, 1, 40)
    is_whole = rng.random() < 0.5
    middle = rng.uniform(0.2, 0.8) + rng.normal(0, 0.12) * (along - 0.5)
    middle += rng.uniform(0, 0.02) * wobble(rng, 40, 5) + rng.uniform(0, 0.004) * wobble(rng, 40, 30)
    opening = between(rng, 0.004, 0.04) * (1 + rng.uniform(0, 0.4) * wobble(rng, 40, 6)).clip(0.2)
    half = opening / 2 if is_whole else opening * (1 - along)
    rows = along * length * (1 if is_whole else rng.uniform(0.2, 0.9))
    return _strip(width * (middle - half), width * (middle + half), rows)
