"""The board resampled to run straight down a picture at the detector's scale, and the way back to the source."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from woodlens.boards.locate.placement import Placement
from woodlens.boards.locate.shape import edge_tolerance
from woodlens.core import Array, Picture, Scale, resize
from woodlens.io import Photo

# Background kept beside a seen edge or end, since defects there are known by it.
MARGIN_MM = 2.0
_SECTION_ROWS = 224
# For a board that runs down the picture and one that runs across it, which corner of the source each corner comes from.
_TURNED_CORNERS = ((None, (0, 1, 2, 3)), (cv2.ROTATE_90_CLOCKWISE, (2, 0, 3, 1)))


@dataclass(frozen=True)
class Face:
    """A straightened board: across is x, along is y."""

    picture: Picture
    scale: Scale
    # The board within the picture (x0, y0, x1, y1), and how far past that wood may reach (x, y).
    board_box: tuple[float, float, float, float]
    slack: tuple[float, float]
    # The picture is made of sections, each with its first row and its 3 x 3 map to the source's pixels.
    first_rows: Array
    to_source: Array
    # Whether a part lay outside the source, and is black for that reason.
    runs_off: bool
    # The wood's true edges, as rows of y, the near edge's x and the far edge's x.
    edges: Array
    # The depth of the crook that was straightened away.
    sway_mm: float = 0.0

    @property
    def width_mm(self) -> float:
        return (self.board_box[2] - self.board_box[0]) * self.scale.x_mm

    @property
    def length_mm(self) -> float:
        return (self.board_box[3] - self.board_box[1]) * self.scale.y_mm

    @property
    def wood(self) -> Picture:
        """The picture without its margins."""
        x0, y0, x1, y1 = map(round, self.board_box)
        return self.picture[y0:y1, x0:x1]

    @cached_property
    def has_voids(self) -> bool:
        """Whether part of the board's box holds no wood."""
        _, near, far = self.edges.T.tolist()
        deepest = max(max(near) - self.board_box[0], self.board_box[2] - min(far))
        return bool(deepest * self.scale.x_mm > edge_tolerance(self.width_mm))

    def edges_at(self, rows: Array) -> tuple[Array, Array]:
        """The x of the near edge and of the far edge."""
        return np.interp(rows, self.edges[:, 0], self.edges[:, 1]), np.interp(rows, self.edges[:, 0], self.edges[:, 2])

    def in_source(self, points: Array) -> Array:
        """Map n x 2 points of the picture to the source's pixels."""
        if len(self.to_source) == 1:
            return cv2.perspectiveTransform(points[None], self.to_source[0])[0]
        maps = self.to_source[np.maximum(self.first_rows.searchsorted(points[:, 1]) - 1, 0)]
        mapped = (maps[..., :2] @ points[..., None])[..., 0] + maps[..., 2]
        return mapped[:, :2] / mapped[:, 2:]


def straighten(photo: Photo, placement: Placement, scale: Scale) -> Face:
    """Resample section by section, so that a long scan needs no second copy at full size."""
    outline = placement.outline
    slack = (placement.slack_mm[0] / scale.x_mm, placement.slack_mm[1] / scale.y_mm)
    left, right = (round(MARGIN_MM / scale.x_mm + slack[0]) * seen for seen in outline.edges_seen)
    top, bottom = (round(MARGIN_MM / scale.y_mm + slack[1]) * seen for seen in outline.ends_seen)
    width, length = max(round(placement.width_mm / scale.x_mm), 1), max(round(placement.length_mm / scale.y_mm), 1)
    columns, rows = left + width + right, top + length + bottom
    step_x, step_y = placement.width_mm / width, placement.length_mm / length
    to_mm = np.array([[step_x, 0, -left * step_x], [0, step_y, -top * step_y], [0, 0, 1]])
    to_pixels = np.diag([photo.pixels.shape[1] / photo.size[0], photo.pixels.shape[0] / photo.size[1], 1])

    count = max(round(rows / _SECTION_ROWS), 1)
    bounds = [rows * index // count for index in range(count + 1)]
    edges = placement.edges_mm / (step_y, step_x, step_x) + (top, left, left)
    sway = np.interp(bounds, edges[:, 0], placement.sway_mm / step_x).tolist()
    picture, maps = np.zeros((rows, columns, 3), np.uint8), []
    for first, last, first_sway, last_sway in zip(bounds, bounds[1:], sway, sway[1:], strict=False):
        lean = (last_sway - first_sway) / (last - first)
        maps.append(placement.to_source @ to_mm @ [[1, lean, first_sway - lean * first], [0, 1, 0], [0, 0, 1]])
        _resample(photo.pixels, to_pixels @ maps[-1] @ translation(0, first), picture[first:last])
    runs_off = any(abs(share - 0.5) > 0.53 for share in (outline.corners / photo.size).ravel().tolist())
    box, sway_mm = (left, top, left + width, top + length), float(placement.sway_mm.max() - placement.sway_mm.min())
    face = Face(picture, scale, box, slack, np.array(bounds[:-1]), np.array(maps), runs_off, edges, sway_mm)
    if face.has_voids:
        # The detector would take the ground within the box for wane.
        near, far = face.edges_at(np.arange(rows)[:, None] + 0.5)
        across, margin = np.arange(columns) + 0.5, MARGIN_MM / scale.x_mm
        picture[(across < near - margin) | (across > far + margin)] = 0
    return face


def translation(x: float, y: float) -> Array:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def _resample(pixels: Picture, to_pixels: Array, section: Picture) -> None:
    """Fill `section`, leaving black what lies outside the picture."""
    rows, columns = section.shape[:2]
    corners = cv2.perspectiveTransform(np.array([[(0.0, 0.0), (columns, 0), (0, rows), (columns, rows)]]), to_pixels)[0]
    xs, ys = corners.T.tolist()
    left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    x0, y0 = max(round(left), 0), max(round(top), 0)
    x1, y1 = min(round(right), pixels.shape[1]), min(round(bottom), pixels.shape[0])
    if x1 <= x0 or y1 <= y0:
        return
    part = pixels[y0:y1, x0:x1]
    whole_part = max(abs(left - x0), abs(top - y0), abs(right - x1), abs(bottom - y1)) <= 0.5
    # A board that lies square to the picture keeps its pixels, and so its sharpness, whichever way it runs.
    for turns, order in _TURNED_CORNERS if whole_part else ():
        square = [(left, top), (right, top), (left, bottom), (right, bottom)]
        if all(math.dist(corner, square[index]) < 0.1 for corner, index in zip(corners.tolist(), order, strict=True)):
            section[:] = resize(part if turns is None else cv2.rotate(part, turns), columns, rows)
            return

    # Warping does not average, so the part is first brought down to about the section's resolution.
    across, along = (corners[1] - corners[0]) / columns, (corners[2] - corners[0]) / rows
    zoom = np.minimum(np.hypot(*np.linalg.inv(np.column_stack([across, along]))), 1)
    width, height = math.ceil((x1 - x0) * zoom[0]), math.ceil((y1 - y0) * zoom[1])
    to_part = np.diag([width / (x1 - x0), height / (y1 - y0), 1]) @ translation(-x0, -y0) @ to_pixels
    # OpenCV counts from pixel centres. The rim keeps a dark line from showing where two sections meet.
    rimmed = cv2.copyMakeBorder(resize(part, width, height), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    centred = translation(0.5, 0.5) @ to_part @ translation(0.5, 0.5)
    section[:] = cv2.warpPerspective(rimmed, centred, (columns, rows), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
