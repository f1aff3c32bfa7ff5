"""From an outline to the board's size in millimetres, and the map from millimetres to pixels."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from woodlens.boards.locate.outline import Outline
from woodlens.core import Array, Scale
from woodlens.io import Photo

# Less than this is not worth resampling for, unless it adds up over the board's length.
_STRAIGHT = math.radians(1.5)
_STRAIGHT_DRIFT = 0.03
_FRAME_TILT = math.radians(7)
# Opposite sides that differ by more are taken as perspective: without a scale, and with one.
_TAPER, _TAPER_WITH_SCALE = 0.025, 0.07
_LONGEST_PHOTO = 2.5
_PHONE_FOCAL_LENGTH_MM = 26.0
_FILM_DIAGONAL_MM = 43.27


@dataclass(frozen=True)
class Placement:
    outline: Outline
    width_mm: float
    length_mm: float
    # 3 x 3, from (across, along) in millimetres to the source's pixels.
    to_source: Array
    # How far wood may reach past the rectangle, where edges or ends are not quite square.
    slack_mm: tuple[float, float]
    in_perspective: bool
    # The source's, at the board's middle.
    scale: Scale


def place(outline: Outline, photo: Photo, *, scale: Scale | None, width_mm: float) -> Placement:
    """Size the board by `scale` or, without one, by taking it to be `width_mm` wide in square pixels."""
    pixel_size = np.array(scale or (1.0, 1.0))
    corners = [complex(x, y) for x, y in (outline.corners * pixel_size).tolist()]
    in_perspective = _in_perspective(outline, corners, photo, scale)
    if in_perspective:
        width, length = _perspective_size(outline, photo, scale)
        slack = (0.0, 0.0)
    else:
        corners, slack = _parallelogram(corners, outline)
        width, length = abs(corners[1] - corners[0]), abs(corners[3] - corners[0])
    unit = 1.0 if scale else width_mm / width
    width, length = width * unit, length * unit
    in_source = np.array([(corner.real, corner.imag) for corner in corners]) / pixel_size
    to_source = _homography(width, length, in_source)
    return Placement(
        outline,
        width,
        length,
        to_source,
        (slack[0] * unit, slack[1] * unit),
        in_perspective,
        scale or Scale(unit, unit),
    )


def _homography(width: float, length: float, corners: Array) -> Array:
    rectangle = np.array([(0, 0), (width, 0), (width, length), (0, length)], np.float32)
    return cv2.getPerspectiveTransform(rectangle, corners.astype(np.float32))


def _in_perspective(outline: Outline, corners: list[complex], photo: Photo, scale: Scale | None) -> bool:
    is_scan = (scale and abs(math.log(scale.x_mm / scale.y_mm)) > 0.02) or max(photo.size) > _LONGEST_PHOTO * min(
        photo.size
    )
    if is_scan or not all(outline.edges_seen):
        return False
    lead, far_edge, trail, near_edge = (abs(corners[index] - corners[index - 3]) for index in range(4))
    taper = abs(math.log(lead / trail))
    if all(outline.ends_seen):
        taper = max(taper, abs(math.log(far_edge / near_edge)))
    return taper > (_TAPER_WITH_SCALE if scale else _TAPER)


def _perspective_size(outline: Outline, photo: Photo, scale: Scale | None) -> tuple[float, float]:
    """Width and length by the pinhole model (Zhang and He 2007); a scale is taken to hold at the board's middle."""
    focal_px = (photo.focal_length_mm or _PHONE_FOCAL_LENGTH_MM) / _FILM_DIAGONAL_MM * math.hypot(*photo.size)
    rays = _homography(1, 1, (outline.corners - np.divide(photo.size, 2)) / focal_px)
    depth = rays[2] @ (0.5, 0.5, 1)
    unit = focal_px / depth * (scale.x_mm if scale else 1.0)
    return float(np.linalg.norm(rays[:, 0]) * unit), float(np.linalg.norm(rays[:, 1]) * unit)


def _parallelogram(corners: list[complex], outline: Outline) -> tuple[list[complex], tuple[float, float]]:
    """Parallel sides through the middles of the outline's, and how far its corners lie off them, across and along."""
    run = corners[2] + corners[3] - corners[0] - corners[1]
    heading, axis = run / abs(run), 1j if outline.along == "y" else 1
    tilt = abs((heading / axis).imag)
    if tilt < _STRAIGHT and tilt * abs(run) / 2 < _STRAIGHT_DRIFT * abs(corners[1] - corners[0]):
        heading = axis
    # A frame that cuts the board short keeps its own rows, so that it meets the next frame without a gap.
    sideways = -1j * (axis if tilt < _FRAME_TILT and not all(outline.ends_seen) else heading)
    skew = (heading / sideways).imag
    across = [-(corner / heading).imag / skew for corner in corners]
    along = [(corner / sideways).imag / skew for corner in corners]
    near, far = (across[0] + across[3]) / 2, (across[1] + across[2]) / 2
    lead, trail = (along[0] + along[1]) / 2, (along[2] + along[3]) / 2
    slack = (
        max(abs(across[0] - near), abs(across[1] - far)),
        max(abs(along[0] - lead) * outline.ends_seen[0], abs(along[2] - trail) * outline.ends_seen[1]),
    )
    return [x * sideways + y * heading for x, y in ((near, lead), (far, lead), (far, trail), (near, trail))], slack
