"""Labelled pictures as training takes them: the board running down the picture, and its labels with it."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.camera import USUAL_WIDTH_MM, Camera
from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.boards.locate.placement import place
from woodlens.boards.locate.straighten import MARGIN_MM, Face, straighten
from woodlens.boards.refusals import RefusedError
from woodlens.boards.view import View, view_board
from woodlens.core import Array, InputError, LabelledPicture, Picture, Region, Scale, resize
from woodlens.io import read_photo

# Crops are enlarged by up to 1.3, so pictures are kept that much finer than the working scale.
TRAINING_SCALE = Scale(WORKING_SCALE.x_mm / 1.3, WORKING_SCALE.y_mm / 1.3)
# Fewer labels cannot show a network what a kind looks like on other boards.
LEAST_TO_ASSESS = 20
_CIRCLE = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 24, endpoint=False)), np.sin(turn)])
# A picture is taken as it is if its board leans less than this (a slope), and fills this much of it.
_MOST_LEAN, _LEAST_FILL = 0.07, 0.6


class Example(NamedTuple):
    picture: Picture
    scale: Scale
    regions: tuple[Region, ...]
    # The board within the picture: x0, y0, x1, y1.
    board_box: tuple[float, ...] = (0, 0, np.inf, np.inf)
    group: str = ""
    # What the starting model finds of the kinds that the labels don't mention.
    remembered: tuple[Region, ...] = ()

    def board(self) -> tuple[Picture, Array]:
        """What `inspect` would show a detector, and where its corner lies in the picture."""
        margin = np.divide(MARGIN_MM, self.scale)
        low, high = np.reshape(self.board_box, (2, 2))
        (x0, y0), (x1, y1) = np.clip([low - margin, high + margin], 0, self.picture.shape[1::-1]).round().astype(int)
        return self.picture[y0:y1, x0:x1], np.array([x0, y0])

    def board_at(self, scale: Scale) -> tuple[Picture, Array, Array]:
        """The same at a detector's scale, and the zoom (x, y) that took it there."""
        board, corner = self.board()
        size = np.maximum(np.multiply(board.shape[1::-1], self.scale) / scale, 1).round().astype(int)
        return resize(board, *size.tolist()), corner, size / board.shape[1::-1]


def load_example(labelled: LabelledPicture, camera: Camera, finest: Scale = TRAINING_SCALE) -> Example:
    """Raises `InputError` for a picture that `inspect` would refuse."""
    try:
        view = view_board(labelled.path, camera, WORKING_SCALE)
    except RefusedError as refusal:
        raise InputError(labelled.path, str(refusal)) from None
    example = (_as_it_is if _is_square_on(view) else _straightened)(labelled, view, camera, finest)
    # Labelling tools leave slivers that no detector could see.
    visible = (np.divide(WORKING_SCALE, example.scale) * 2).tolist()
    regions = tuple(region for region in example.regions if (np.ptp(region.outline, axis=0) >= visible).any())
    return example._replace(regions=regions, group=labelled.origin)


def _is_square_on(view: View) -> bool:
    corners = view.outline.corners * view.scale
    sides = np.sort(np.abs(corners[[3, 2]] - corners[[0, 1]]), axis=1)
    across = 0 if view.outline.along == "y" else 1
    is_lengthwise = np.abs(corners[3] - corners[0]).argmax() != across
    fill = cv2.contourArea(view.outline.corners.astype(np.float32)) / np.prod(view.size_px)
    return bool(is_lengthwise and (sides[:, 0] <= _MOST_LEAN * sides[:, 1]).all() and fill >= _LEAST_FILL)


def _as_it_is(labelled: LabelledPicture, view: View, _camera: Camera, finest: Scale) -> Example:
    """Not resampling keeps the picture sharp, and its real background."""
    axes = slice(None, None, 1 if view.outline.along == "y" else -1)
    size, scale = np.array(view.size_px[axes]), np.array(view.scale[axes])
    kept = np.minimum(size, np.ceil(size * scale / finest).astype(int))
    picture = read_photo(labelled.path, shrink=tuple((size / kept)[axes].tolist())).pixels
    picture = picture if view.outline.along == "y" else cv2.transpose(picture)
    regions = tuple(
        Region(region.kind, (_shape(region, np.eye(2))[:, axes] * kept / size).astype(np.float32))
        for region in labelled.regions
    )
    inner_corners = np.sort(view.outline.corners[:, axes] * kept / size, axis=0)[1:3]
    scale_kept = Scale(*(scale * size / kept).tolist())
    return Example(resize(picture, *kept.tolist()), scale_kept, regions, tuple(inner_corners.ravel().tolist()))


def _straightened(labelled: LabelledPicture, view: View, camera: Camera, finest: Scale) -> Example:
    """Cut the board out as `inspect` does, and carry the labels along."""
    face = _finer(labelled, view, camera, finest)
    size = face.picture.shape[1::-1]
    regions = []
    for region in labelled.regions:
        centre = np.reshape(region.box, (2, 2)).mean(axis=0)
        to_face = _map_near(face, centre)
        steps = _mapped(centre + np.array([[0, 0], [1, 0], [0, 1]]), to_face)
        outline = np.clip(_mapped(_shape(region, np.linalg.inv((steps[1:] - steps[0]).T)), to_face), 0, size)
        if np.ptp(outline, axis=0).all():
            regions.append(Region(region.kind, outline.astype(np.float32)))
    return Example(face.picture, face.scale, tuple(regions), face.board_box)


def _finer(labelled: LabelledPicture, view: View, camera: Camera, finest: Scale) -> Face:
    photo = read_photo(labelled.path)
    placement = place(view.outline, photo, scale=camera.scale, width_mm=camera.width_mm or USUAL_WIDTH_MM)
    return straighten(photo, placement, finest)


def _map_near(face: Face, point: Array) -> Array:
    """From the source to the face, by the section that the point falls in."""
    maps = np.linalg.inv(face.to_source)
    row = _mapped(point[None], maps[len(maps) // 2])[0, 1]
    return maps[max(int(face.first_rows.searchsorted(row)) - 1, 0)]


def _mapped(points: Array, matrix: Array) -> Array:
    return cv2.perspectiveTransform(points.astype(np.float64)[None], matrix)[0]


def _shape(region: Region, board_axes: Array) -> Array:
    """A region's outline. For a box it is the ellipse along the board's axes (columns) that would get that box.

    The corners of a box are mostly clear wood, and would swell it whenever it is turned.
    """
    if not region.is_box:
        return region.outline
    low, high = np.reshape(region.box, (2, 2))
    centre, reach = (low + high) / 2, (high - low) / 2
    directions = board_axes / np.linalg.norm(board_axes, axis=0)
    # Near 45 degrees a box says nothing about which way its defect is long.
    if abs(np.linalg.det(directions**2)) < 0.3:
        return centre + _CIRCLE * reach
    radii = np.sqrt(np.maximum(np.linalg.solve(directions**2, reach**2), (0.15 * reach.min()) ** 2))
    return centre + (_CIRCLE * radii) @ directions.T
