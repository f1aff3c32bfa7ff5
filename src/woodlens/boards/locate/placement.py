"""From an outline to the board's size in millimetres, and the map from millimetres to pixels."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from woodlens.boards.locate.outline import Outline
from woodlens.boards.locate.shape import SQUARE_END_MM, bounding_box
from woodlens.core import Array, Scale
from woodlens.io import Photo

# Less than this is not worth resampling for, unless it adds up to these shares of the board's width.
_STRAIGHT = math.radians(1.5)
_FRAME_DRIFT, _CONTOUR_DRIFT = 0.03, 0.004
_FRAME_TILT = math.radians(7)
# Opposite sides that differ by more than this may be in perspective.
_LEAST_CONVERGENCE = 0.025
# Edges that converge by more than this, between parallel ends, need a word on whether it was taken for taper.
_NOTABLE_CONVERGENCE = 0.12
# Under the pinhole model, a rectangle's corners come out this close to square even if the lens is only guessed.
_SQUARE = math.radians(10)
_LONGEST_PHOTO = 2.5
_PHONE_FOCAL_LENGTH_MM = 26.0
_FILM_DIAGONAL_MM = 43.27


@dataclass(frozen=True)
class Placement:
    """A board's bounding box, and the wood within it."""

    outline: Outline
    width_mm: float
    length_mm: float
    # 3 x 3, from (across, along) in millimetres to the source's pixels.
    to_source: Array
    # How far wood may reach past the rectangle, where edges or ends are not quite square.
    slack_mm: tuple[float, float]
    # Rows of along, the near edge and the far edge, in millimetres. The edges are measured from `sway_mm`.
    edges_mm: Array
    # How far the box is moved across at each of those rows, to follow a gentle crook or a board that wanders.
    sway_mm: Array
    in_perspective: bool
    # Whether the edges converge as either taper or a tilted camera would make them.
    is_ambiguous: bool
    # The source's, at the board's middle.
    scale: Scale


def place(outline: Outline, photo: Photo, *, scale: Scale | None, width_mm: float) -> Placement:
    """Size the board by `scale` or, without one, by taking its widest part to be `width_mm` in square pixels."""
    pixel_size = np.array(scale or (1.0, 1.0))
    corners = [complex(x, y) for x, y in (outline.corners * pixel_size).tolist()]
    is_line_scan = scale is not None and abs(math.log(scale.x_mm / scale.y_mm)) > 0.02
    in_perspective, is_ambiguous = (False, False) if is_line_scan else _perspective(outline, corners, photo, scale)
    if in_perspective:
        width, length, _ = _rectangle_seen(outline, photo, scale)
        slack = (0.0, 0.0)
    else:
        corners, slack = _parallelogram(corners, outline)
        width, length = abs(corners[1] - corners[0]), abs(corners[3] - corners[0])
    unit = 1.0 if scale else width_mm / width
    width, length = width * unit, length * unit
    in_source = np.array([(corner.real, corner.imag) for corner in corners]) / pixel_size
    to_source = _homography(width, length, in_source)

    box = bounding_box(outline, to_source, width, length, follows_sway=is_line_scan)
    zoom = 1.0 if scale else width_mm / box.wood_width
    slack_across = slack[0] * unit if box.slack is None else box.slack
    slack_along = min(slack[1] * unit, SQUARE_END_MM)
    return Placement(
        outline,
        box.width * zoom,
        box.length * zoom,
        to_source @ [[1 / zoom, 0, box.left], [0, 1 / zoom, box.top], [0, 0, 1]],
        (slack_across * zoom, (slack[1] * unit if outline.contour is None else slack_along) * zoom),
        box.edges * zoom,
        box.sway * zoom,
        in_perspective,
        is_ambiguous,
        scale or Scale(unit * zoom, unit * zoom),
    )


def _homography(width: float, length: float, corners: Array) -> Array:
    rectangle = np.array([(0, 0), (width, 0), (width, length), (0, length)], np.float32)
    return cv2.getPerspectiveTransform(rectangle, corners.astype(np.float32))


def _perspective(outline: Outline, corners: list[complex], photo: Photo, scale: Scale | None) -> tuple[bool, bool]:
    """Whether the board is taken to be in perspective, and whether that could as well be taper."""
    is_scan = max(photo.size) > _LONGEST_PHOTO * min(photo.size)
    if is_scan or not all(outline.edges_seen + outline.edges_straight + outline.ends_straight):
        return False, False
    lead, far_edge, trail, near_edge = (abs(corners[index] - corners[index - 3]) for index in range(4))
    of_edges, of_ends = abs(math.log(lead / trail)), 0.0
    if all(outline.ends_seen):
        of_ends = abs(math.log(far_edge / near_edge))
        if max(of_edges, of_ends) > _LEAST_CONVERGENCE and _rectangle_seen(outline, photo, scale)[2] > _SQUARE:
            return False, False
    # Ends that converge, or a recorded lens, speak of a camera in the hand. One scale speaks of a camera overhead.
    ends_angle = abs(cmath.phase((corners[1] - corners[0]) / (corners[2] - corners[3]))) * all(outline.ends_seen)
    if scale:
        is_by_hand = photo.focal_length_mm is not None or (ends_angle > _STRAIGHT and of_edges > _LEAST_CONVERGENCE)
        in_perspective = is_by_hand and max(of_edges, of_ends) > _LEAST_CONVERGENCE
        return in_perspective, not in_perspective and of_edges > _NOTABLE_CONVERGENCE
    is_by_hand = photo.focal_length_mm is not None or ends_angle > _STRAIGHT
    return max(of_edges, of_ends) > _LEAST_CONVERGENCE, not is_by_hand and of_edges > _NOTABLE_CONVERGENCE


def _rectangle_seen(outline: Outline, photo: Photo, scale: Scale | None) -> tuple[float, float, float]:
    """Width, length and the corners' angle off square, by the pinhole model (Zhang and He 2007).

    A scale is taken to hold at the board's middle.
    """
    focal_px = (photo.focal_length_mm or _PHONE_FOCAL_LENGTH_MM) / _FILM_DIAGONAL_MM * math.hypot(*photo.size)
    rays = _homography(1, 1, (outline.corners - np.divide(photo.size, 2)) / focal_px)
    depth = rays[2] @ (0.5, 0.5, 1)
    unit = focal_px / depth * (scale.x_mm if scale else 1.0)
    width, length = np.linalg.norm(rays[:, :2], axis=0).tolist()
    return width * unit, length * unit, math.asin(min(abs(rays[:, 0] @ rays[:, 1]) / (width * length), 1))


def _heading(corners: list[complex], outline: Outline) -> complex:
    """The way that the board runs. If its edges disagree, a straight one decides, or the one square to the ends."""
    edges = [corners[3] - corners[0], corners[2] - corners[1]]
    choices = [edges[0] + edges[1]]
    trusted = [
        edge
        for edge, seen, is_straight in zip(edges, outline.edges_seen, outline.edges_straight, strict=True)
        if seen and is_straight
    ]
    if outline.contour is not None and len(trusted) == 1:
        choices = trusted
    elif all(outline.ends_seen) and abs(cmath.phase(edges[0] / edges[1])) > _STRAIGHT / 2:
        choices += trusted
    across = corners[1] + corners[2] - corners[0] - corners[3]
    return min((choice / abs(choice) for choice in choices), key=lambda heading: abs((across / heading).real))


def _parallelogram(corners: list[complex], outline: Outline) -> tuple[list[complex], tuple[float, float]]:
    """Parallel sides through the middles of the outline's, and how far its corners lie off them, across and along."""
    run = corners[2] + corners[3] - corners[0] - corners[1]
    heading, axis = _heading(corners, outline), 1j if outline.along == "y" else 1
    tilt = abs((heading / axis).imag)
    most_drift = _FRAME_DRIFT if outline.contour is None else _CONTOUR_DRIFT
    if tilt < _STRAIGHT and tilt * abs(run) / 2 < most_drift * abs(corners[1] - corners[0]):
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
