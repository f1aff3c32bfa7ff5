"""Makes a levelled crop look as if another camera, lamp or saw had made it."""

import cv2
import numpy as np

from woodlens.boards.detector.grid import NEUTRAL
from woodlens.core import Array, Picture
from woodlens.io import fill_outline

_TEXTURE_SIDE = 512
_TEXTURE_COUNT = 48


class CameraEffects:
    """Random colour, light, roughness, blur, noise and background."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._textures = [_surface_texture(rng) for _ in range(_TEXTURE_COUNT)]

    def apply(self, rng: np.random.Generator, picture: Picture) -> Picture:
        # Some crops change little, because faint cracks and the kinds of knot rest on fine detail.
        strength = 1.0 if rng.random() < 0.55 else 0.3
        if rng.random() < 0.75 * strength:
            picture = self._shade(rng, picture, strength)
        picture = _recolour(rng, picture, strength)
        if rng.random() < 0.35 * strength:
            picture = _refocus(rng, picture)
        if rng.random() < 0.12 * strength:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))]
            picture = np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR))
        return picture

    def paint_background(self, rng: np.random.Generator, picture: Picture, visible: Array) -> None:
        """Put a belt, a bench or a floor round the `visible` polygon. `inspect` shows only a rim of that, on black."""
        inside = polygon_mask(visible, *picture.shape[:2])
        if inside.all():
            return
        cv2.copyTo(np.zeros_like(picture), 1 - inside, picture)
        if rng.random() < 0.4:
            return
        grey, reach = rng.uniform(10, 230), rng.integers(2, 6)
        outside = cv2.dilate(inside, np.ones((2 * reach + 1, 4 * reach + 1), np.uint8)) - inside
        tint = (grey * np.exp(rng.normal(0, 0.2, (3, 1)))).astype(np.float32)
        shade = 1 + self._texture(rng, picture) * np.float32(rng.uniform(0, 0.15))
        cv2.copyTo(cv2.convertScaleAbs(cv2.merge([shade * channel for channel in tint])), outside, picture)

    def _shade(self, rng: np.random.Generator, picture: Picture, strength: float) -> Picture:
        """Uneven light, the edge of a shadow, and a rough-sawn surface."""
        rows, columns = picture.shape[:2]
        knots = np.exp(rng.normal(0, 0.13 * strength, rng.integers(2, 5, 2))).astype(np.float32)
        gain: Array = cv2.resize(knots, (columns, rows))
        if rng.random() < 0.15:
            gain[: rng.integers(rows)] *= rng.uniform(0.75, 1.2)
        if rng.random() < 0.12 * strength:
            # A hand's shadow or a window's reflection, which is not dirt or paint.
            blot = cv2.resize(rng.standard_normal(rng.integers(2, 4, 2), np.float32), (columns, rows))
            gain *= 1 + np.clip(blot * np.float32(rng.uniform(2, 12)), 0, 1) * np.float32(rng.uniform(-0.45, 0.35))
        if rng.random() < 0.65:
            gain *= 1 + self._texture(rng, picture) * np.float32(rng.uniform(0.015, 0.09) * strength)
        return cv2.multiply(picture, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)

    def _texture(self, rng: np.random.Generator, picture: Picture) -> Array:
        rows, columns = picture.shape[:2]
        top, left = rng.integers(_TEXTURE_SIDE - rows), rng.integers(_TEXTURE_SIDE - columns)
        return self._textures[rng.integers(_TEXTURE_COUNT)][top : top + rows, left : left + columns]


def polygon_mask(corners: Array, rows: int, columns: int) -> Array:
    mask = np.zeros((rows, columns), np.uint8)
    if len(corners):
        fill_outline(mask, corners, 1)
    return mask


def _surface_texture(rng: np.random.Generator) -> Array:
    """Sensor noise, torn fibres or saw marks, with a spread of 1."""

    def noise(blur_x: float, blur_y: float) -> Array:
        white = rng.standard_normal((_TEXTURE_SIDE, _TEXTURE_SIDE), np.float32)
        blurred = cv2.GaussianBlur(white, (0, 0), sigmaX=blur_x, sigmaY=blur_y)
        return blurred / blurred.std()

    fibres = noise(rng.uniform(0.4, 2.2), rng.uniform(0.4, 2.2))
    if rng.random() < 0.5:
        # Torn fibres cast small dark shadows, in patches.
        fibres -= np.maximum(fibres * (1 + 0.3 * noise(20, 10)) - 1.2, 0) * rng.uniform(2, 5)
    if rng.random() < 0.4:
        fibres += noise(rng.uniform(8, 40), rng.uniform(0.5, 2)) * rng.uniform(0.3, 1)
    return ((fibres - fibres.mean()) / fibres.std()).astype(np.float32)


def _recolour(rng: np.random.Generator, picture: Picture, strength: float) -> Picture:
    grey = np.full((3, 3), 1 / 3)
    saturation = 0.0 if rng.random() < 0.08 * strength else np.exp(rng.uniform(-0.5, 0.6) * strength)
    crosstalk = rng.normal(0, 0.2 * strength, (3, 3))
    mixing = grey + saturation * (np.eye(3) + crosstalk) @ (np.eye(3) - grey)
    gains = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.03 * strength, (3, 1)) * min(saturation, 1))
    picture = cv2.transform(picture, (gains * mixing).astype(np.float32))

    curve = NEUTRAL * (np.arange(256) / NEUTRAL) ** np.exp(rng.uniform(-0.45, 0.4) * strength)
    if rng.random() < 0.2 * strength:
        curve += (NEUTRAL - curve) * rng.uniform(0, 0.3)  # Glare.
    ceiling = rng.uniform(135, 200) if rng.random() < 0.2 * strength else 255  # Overexposure.
    return cv2.LUT(picture, np.clip(curve + 0.5, 0, ceiling).astype(np.uint8))


def _refocus(rng: np.random.Generator, picture: Picture) -> Picture:
    """Blur, as by a coarse camera or a moving belt, or sharpen, as phones do."""
    blurred = cv2.GaussianBlur(picture, (0, 0), sigmaX=rng.uniform(0.5, 2.8), sigmaY=rng.uniform(0.3, 1.6))
    if rng.random() < 0.65:
        return blurred
    amount = rng.uniform(0.3, 1.2)
    return cv2.addWeighted(picture, 1 + amount, blurred, -amount, 0)
