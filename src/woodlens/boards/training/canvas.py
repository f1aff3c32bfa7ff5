"""A levelled training picture that defects can be drawn on, with the labels of what was drawn."""

from collections.abc import Sequence

import cv2
import numpy as np

from woodlens.boards.detector.grid import NEUTRAL, WORKING_SCALE
from woodlens.boards.training import surfaces
from woodlens.core import Array, Picture, Region

# A smaller piece of a drawn patch is not labelled by itself.
_LEAST_PIXELS = 30


class Canvas:
    """Colours are multiples of the clear wood's colour. Covers and opacities run from 0 to 1 for each pixel."""

    def __init__(
        self,
        rng: np.random.Generator,
        picture: Picture,
        wood: Array,
        regions: Sequence[Region],
        photos: surfaces.SurfacePhotos,
    ) -> None:
        """`wood` is a mask of the board within `picture`, which is at the working scale."""
        self.rng, self.wood, self.regions, self.photos = rng, wood.astype(np.float32), list(regions), photos
        self.colours: Array = picture * np.float32(1 / NEUTRAL)
        rows, columns = wood.shape
        self.x_mm = (np.arange(columns, dtype=np.float32)[None] + 0.5) * WORKING_SCALE.x_mm
        self.y_mm = (np.arange(rows, dtype=np.float32)[:, None] + 0.5) * WORKING_SCALE.y_mm

    def picture(self) -> Picture:
        return cv2.convertScaleAbs(self.colours, alpha=NEUTRAL)

    def paint(self, opacity: Array, colour: Array) -> None:
        """Cover the wood with one colour or a picture. A defect that this hides loses its label."""
        opacity = (opacity * self.wood).astype(np.float32, copy=False)
        layer = np.ascontiguousarray(np.broadcast_to(colour, self.colours.shape), np.float32)
        self.colours = cv2.blendLinear(layer, self.colours, opacity, 1 - opacity)
        self.regions = [region for region in self.regions if not _is_hidden(region, opacity)]

    def tint(self, strength: Array, log_gains: Sequence[float] | Array) -> None:
        """Change the wood's colour, and leave its grain showing."""
        self.colours *= gains((strength * self.wood).astype(np.float32, copy=False), log_gains)

    def label(self, kind: str, cover: Array) -> None:
        inside = (cover * self.wood > 0.4).view(np.uint8)
        for contour in cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if cv2.contourArea(contour) >= _LEAST_PIXELS:
                self.regions.append(Region(kind, contour[:, 0] + np.float32(0.5)))

    def between(self, low: float, high: float) -> float:
        return surfaces.between(self.rng, low, high)

    def noise(self, across_mm: float, along_mm: float, turn: float = 0) -> Array:
        return surfaces.noise(self.rng, self.wood.shape, across_mm, along_mm, turn)

    def wander(self, along_mm: float) -> Array:
        """Noise that changes only along the board: one value a row."""
        return surfaces.noise(self.rng, (len(self.wood), 1), 1, along_mm)

    def texture(self) -> Array:
        """Flakes or fibres at two sizes, with a spread of about 1."""
        size, stretch = self.between(0.6, 4), self.between(0.7, 8)
        fine, coarse = self.noise(size, size * stretch), self.noise(4 * size, 4 * size * stretch)
        return 0.8 * (fine if self.rng.random() < 0.6 else 1.2 - 2 * np.exp(-3 * np.abs(fine))) + 0.7 * coarse

    def photo(self, photos: Sequence[Picture]) -> Array:
        """One of `photos` at a random scale and place, in its own colours from 0 to 255."""
        photo, zoom = photos[int(self.rng.integers(len(photos)))], np.divide(WORKING_SCALE, self.between(0.3, 1.1))
        matrix = np.column_stack([np.diag(zoom), self.rng.uniform(0, 300, 2)])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self.wood.shape[::-1]
        return cv2.warpAffine(photo, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT).astype(np.float32)

    def somewhere(self) -> tuple[Array, Array]:
        """Each pixel's millimetres across and along from a random point."""
        x, y = (places - np.float32(self.rng.random() * places.max()) for places in (self.x_mm, self.y_mm))
        return x, y

    def from_edge(self) -> Array:
        """Millimetres inward from one of the board's edges."""
        side = slice(None, None, self.rng.choice([-1, 1]))
        edge = self.wood[:, side].argmax(axis=1, keepdims=True).astype(np.float32) * WORKING_SCALE.x_mm
        # Rows that start far in cross the board's end, not its edge.
        return (self.x_mm - np.minimum(edge, np.median(edge) + 4))[:, side]

    def patch(self, width_mm: float, length_mm: float, *, lean: float, soft_mm: float, ragged: float) -> Array:
        """The cover of a blot somewhere on the picture. `lean` is the spread of its angle to the grain, in radians."""
        x, y = self.somewhere()
        turn = complex(np.exp(1j * self.rng.normal(0, lean)))
        across, along = x * turn.real + y * turn.imag, y * turn.real - x * turn.imag
        across += 0.2 * width_mm * self.wander(length_mm / 2)
        inside: Array = 1 - cv2.magnitude(across * (2 / width_mm), along * (2 / length_mm))
        fringe = self.between(0.8, 5)
        inside += ragged * self.noise(width_mm / 2, length_mm / 4)
        inside += ragged * min(0.6, 4 * fringe / width_mm) * self.noise(fringe, fringe * self.between(1, 10))
        return np.clip(inside * (width_mm / 2 / soft_mm) + 0.5, 0, 1)


def gains(strength: Array, log_gains: Sequence[float] | Array) -> Array:
    """A picture of multipliers for red, green and blue."""
    return cv2.exp(cv2.merge([strength * float(channel) for channel in log_gains]))


def _is_hidden(region: Region, opacity: Array) -> bool:
    x0, y0, x1, y1 = (max(int(side), 0) for side in region.box)
    under = opacity[y0 : y1 + 1, x0 : x1 + 1]
    return bool(under.sum() > 0.6 * under.size)
