"""Drawn wane, bark, rot, dirt and paint, from which the network learns what is not sawn wood."""

import string
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.boards.training.examples import LEAST_TO_ASSESS, Example
from woodlens.core import Array, Picture

_GREY = np.full(3, 1 / 3, np.float32)
# Red, green and blue, as shares of the wood's own: lichen, grey bark, brown bark and red inner bark.
_BARK_TINTS = np.array([(0.72, 1.02, 1.8), (0.85, 1, 1.4), (1.05, 0.92, 0.9), (1.25, 0.85, 0.65)])


class DrawnMark(NamedTuple):
    """`extent` is what a person would outline, and `opacity` how far `colour` replaces the wood. Both are 0 to 1."""

    extent: Array
    opacity: Array
    colour: Array


class _Canvas:
    def __init__(self, rng: np.random.Generator, picture: Picture, wood: Array, colour: Array) -> None:
        self.rng, self.picture, self.wood, self.wood_colour = rng, picture.astype(np.float32), wood, colour
        rows, columns = wood.shape
        self.x_mm = np.arange(columns, dtype=np.float32)[None] * WORKING_SCALE.x_mm
        self.y_mm = np.arange(rows, dtype=np.float32)[:, None] * WORKING_SCALE.y_mm

    def between(self, low: float, high: float) -> float:
        """Evenly spread on a log scale, as sizes are."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def noise(self, across_mm: float, along_mm: float, degrees: float = 0) -> Array:
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1) * (*WORKING_SCALE, 0) / [[across_mm], [along_mm]]
        values, flags = self.rng.standard_normal((97, 89), np.float32), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return 1.25 * cv2.warpAffine(values, turn, self.wood.shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)

    def from_edge(self) -> Array:
        """Millimetres inward from one of the board's edges."""
        side = slice(None, None, self.rng.choice([-1, 1]))
        edge = self.wood[:, side].argmax(axis=1, keepdims=True).astype(np.float32) * WORKING_SCALE.x_mm
        # Rows that start far in cross the board's end, not its edge.
        return (self.x_mm - np.minimum(edge, np.median(edge) + 4))[:, side]

    def texture(self) -> Array:
        """Flakes or fibres at two sizes, with a spread of about 1."""
        size, stretch = self.between(0.6, 4), self.between(0.7, 8)
        fine, coarse = self.noise(size, size * stretch), self.noise(4 * size, 4 * size * stretch)
        return 0.8 * (fine if self.rng.random() < 0.6 else 1.2 - 2 * np.exp(-3 * np.abs(fine))) + 0.7 * coarse

    def patch(self, width_mm: float, length_mm: float, *, lean: float, soft_mm: float, ragged: float) -> Array:
        """A blot somewhere on the picture. `lean` is the spread of its angle to the grain, in radians."""
        x, y = (places - float(self.rng.random() * places.max()) for places in (self.x_mm, self.y_mm))
        turn = complex(np.exp(1j * self.rng.normal(0, lean)))
        across, along = x * turn.real + y * turn.imag, y * turn.real - x * turn.imag
        across += 0.3 * width_mm * self.noise(999, length_mm / 2)
        inside = 1 - np.hypot(across / (width_mm / 2), along / (length_mm / 2))
        inside += ragged * (self.noise(width_mm / 2, length_mm / 4) + 0.5 * self.texture())
        return np.clip(inside * width_mm / 2 / soft_mm + 0.5, 0, 1)

    def bark(self, darkness: float, roughness: float) -> Array:
        tints = self.rng.dirichlet(np.full(len(_BARK_TINTS), 0.4), 2) @ _BARK_TINTS * self.wood_colour * darkness
        first, second = tints.astype(np.float32)
        blend = np.clip(0.5 + 0.5 * self.noise(self.between(2, 12), self.between(8, 50)), 0, 1)[..., None]
        return (first + blend * (second - first)) * np.exp(roughness * self.texture())[..., None]


def _wane(canvas: _Canvas) -> DrawnMark:
    """The log's round side along an edge, with its bark, without it, or in such shadow that it looks like a gap."""
    rng, inward = canvas.rng, canvas.from_edge()
    widest, length = canvas.between(4.5, 40), canvas.between(60, 1500)
    along = (canvas.y_mm - float(rng.random() * canvas.y_mm.max())) / (length / 2)
    width = widest * (1 - along**2) * (1 + 0.15 * canvas.noise(999, canvas.between(15, 90))[:, :1])
    depth = width - inward + rng.uniform(0, 0.5) * canvas.noise(2, 5)
    extent = np.clip(depth / canvas.between(0.3, 1.5) + 0.5, 0, 1) * (width > 0)
    is_peeled = rng.random() < 0.4
    darkness = rng.uniform(0.5, 0.9) if is_peeled else canvas.between(0.12, 0.85)
    colour = canvas.bark(darkness, rng.uniform(0.04, 0.2) if is_peeled else rng.uniform(0.1, 0.5))
    # It falls away from the lamp, and a line of inner bark often marks where it starts.
    shade = np.exp(-rng.uniform(0, 1) * np.clip(depth / widest, 0, 1))
    shade *= 1 - rng.uniform(0, 0.7) * np.exp(-np.square(depth / canvas.between(0.5, 2)))
    return DrawnMark(extent, extent, colour * shade[..., None])


def _bark_pocket(canvas: _Canvas) -> DrawnMark:
    width = canvas.between(5, 30)
    extent = canvas.patch(width, width * canvas.between(2, 8), lean=0.4, soft_mm=canvas.between(0.5, 3), ragged=0.2)
    return DrawnMark(extent, extent, canvas.bark(canvas.between(0.1, 0.4), canvas.rng.uniform(0.2, 0.6)))


def _rot(canvas: _Canvas) -> DrawnMark:
    """Mottled and discoloured, sometimes with the black zone lines or white pockets of fungi."""
    rng, width = canvas.rng, canvas.between(15, 110)
    extent = canvas.patch(width, width * canvas.between(1, 5), lean=0.15, soft_mm=canvas.between(1, 7), ragged=0.2)
    colour = canvas.bark(rng.uniform(0.35, 0.72), rng.uniform(0.12, 0.35))
    if rng.random() < 0.4:
        colour *= (
            1 - 0.8 * np.exp(-np.square(canvas.noise(canvas.between(5, 14), canvas.between(8, 40)) * 9))[..., None]
        )
    if rng.random() < 0.3:
        colour *= 1 + np.clip(3 * canvas.noise(1.5, canvas.between(2, 7)) - 3, 0, 1)[..., None]
    return DrawnMark(extent, extent * rng.uniform(0.6, 1), colour)


def _dirt(canvas: _Canvas) -> DrawnMark:
    """Mould, oil, or the print of a boot or a roller, which takes only on the high spots of the surface."""
    rng, width = canvas.rng, canvas.between(15, 160)
    extent = canvas.patch(width, width * canvas.between(0.7, 3), lean=2, soft_mm=canvas.between(2, 16), ragged=0.15)
    size = canvas.between(0.7, 3)
    grains = canvas.noise(size, size * canvas.between(1, 5), rng.uniform(0, 180)) + 0.5 * canvas.texture()
    taken = np.clip(grains * canvas.between(0.2, 1) + rng.uniform(0.2, 0.8) - 0.6 * (1 - extent), 0, 1)
    colour = canvas.wood_colour * rng.uniform(0.08, 0.35)
    colour += rng.random() * (colour @ _GREY - colour)
    return DrawnMark(extent, np.sqrt(extent) * taken * rng.uniform(0.55, 1), colour * np.exp(rng.normal(0, 0.1, 3)))


def _paint(canvas: _Canvas) -> DrawnMark:
    """Sprayed, brushed or stuck on: one colour or a pattern, in a blot or a rectangle."""
    rng, width = canvas.rng, canvas.between(8, 110)
    length = width * canvas.between(1, 5)
    if rng.random() < 0.6:
        extent = canvas.patch(width, length, lean=2, soft_mm=canvas.between(0.4, 8), ragged=rng.uniform(0, 0.2))
    else:
        centre = rng.random(2) * (canvas.x_mm.max(), canvas.y_mm.max())
        angle = rng.choice([0, 90, rng.uniform(0, 180)])
        corners = cv2.boxPoints((centre.tolist(), (width, length), float(angle))) / WORKING_SCALE
        extent = cv2.fillConvexPoly(np.zeros(canvas.wood.shape, np.float32), corners.astype(np.int32), (1,))
    colour = _unlike_wood(canvas) * np.exp(canvas.between(0.005, 0.3) * canvas.texture())[..., None]
    if rng.random() < 0.3:
        colour[canvas.noise(canvas.between(1, 15), canvas.between(1, 15)) > rng.uniform(0, 1)] = _unlike_wood(canvas)
    return DrawnMark(extent, extent * min(rng.uniform(0.6, 1.4), 1), colour)


def _writing(canvas: _Canvas) -> DrawnMark:
    """A stamp, or a grader's crayon."""
    rng, (rows, columns) = canvas.rng, canvas.wood.shape
    ink = np.zeros((columns, 2 * rows) if rng.random() < 0.6 else (2 * rows, columns), np.uint8)
    text = "".join(rng.choice(list(string.ascii_uppercase + string.digits + "/+~"), rng.integers(1, 7)))
    corner = (rng.uniform((-0.1, 0.2), (0.6, 1)) * ink.shape[::-1]).astype(int).tolist()
    cv2.putText(ink, text, corner, int(rng.integers(8)), canvas.between(1.2, 7), (255,), int(rng.integers(3, 12)))
    strokes = cv2.resize(ink if len(ink) == 2 * rows else ink.T, (columns, rows)) / np.float32(255)
    worn = np.clip(rng.uniform(0.6, 1.3) + 0.25 * canvas.noise(1, 1), 0, 1)
    return DrawnMark(cv2.dilate(strokes, np.ones((3, 7))), strokes * worn, _unlike_wood(canvas))


def _frayed_edge(canvas: _Canvas) -> DrawnMark:
    """What a saw leaves along any edge. Like the next, it is there to be passed over."""
    rng = canvas.rng
    depth = rng.uniform(0.8, 2.4) + rng.uniform(0.1, 0.7) * canvas.noise(3, canvas.between(2, 30)) - canvas.from_edge()
    shade = rng.uniform(0.1, 1.1) * np.exp(
        rng.uniform(0, 0.5) * canvas.noise(0.8, canvas.between(2, 12), rng.normal(0, 15))
    )
    return DrawnMark(
        np.zeros_like(depth), np.clip(depth / canvas.between(0.3, 1.5), 0, 1), canvas.picture * shade[..., None]
    )


def _tan(canvas: _Canvas) -> DrawnMark:
    """Heartwood, or where the sun reached a stack: another tone, with the grain unchanged."""
    rng, width = canvas.rng, canvas.between(20, 200)
    lean = float(rng.choice([0.03, 2.0]))
    cover = canvas.patch(width, width * canvas.between(2, 12), lean=lean, soft_mm=canvas.between(2, 20), ragged=0.03)
    gains = np.exp(rng.uniform(-1, 1) * np.array([0.1, rng.uniform(0.15, 0.27), rng.uniform(0.3, 0.65)]))
    return DrawnMark(np.zeros_like(cover), cover, canvas.picture * gains.astype(np.float32))


def _unlike_wood(canvas: _Canvas) -> Array:
    while True:
        rng = canvas.rng
        colour = rng.uniform(10, 255, 3) if rng.random() < 0.7 else np.full(3, rng.uniform(10, 255))
        if np.linalg.norm(np.log((colour + 20) / (canvas.wood_colour + 20))) > 0.55:
            return colour.astype(np.float32)


# Each with how often it is drawn, by the kind that a user would label it as.
_MARKS = {
    "wane": (_wane, 7),
    "bark_pocket": (_bark_pocket, 2),
    "rot": (_rot, 3),
    "dirt": (_dirt, 5),
    "paint": (_paint, 3),
    "stamp": (_writing, 1),
    "frayed_edge": (_frayed_edge, 5),
    "tan": (_tan, 3),
}


def well_taught(examples: Sequence[Example]) -> set[str]:
    """The kinds with labels enough to be found under their own names, which are therefore not foreign."""
    counts = Counter(region.kind for example in examples for region in example.regions + example.remembered)
    return {kind for kind, count in counts.items() if count >= LEAST_TO_ASSESS}


def draw_foreign(
    rng: np.random.Generator, picture: Picture, wood: Array, colour: Array, taught: Collection[str]
) -> DrawnMark:
    """Draw one mark on the `wood` of a picture at the working scale. It is never of a kind that is `taught`."""
    drawers, weights = zip(*(own for kind, own in _MARKS.items() if kind not in taught), strict=True)
    canvas = _Canvas(rng, picture, wood, colour.astype(np.float32))
    extent, opacity, paint = drawers[rng.choice(len(drawers), p=np.divide(weights, sum(weights)))](canvas)
    mark = DrawnMark((extent * wood).astype(np.float32), (opacity * wood).astype(np.float32), paint)
    picture[:] = np.clip(canvas.picture + mark.opacity[..., None] * (paint - canvas.picture), 0, 255)
    return mark
