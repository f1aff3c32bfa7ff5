"""Consecutive frames joined into one view of the board, aligned by its edges."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median_low, mode

import numpy as np

from woodlens.boards.camera import Camera
from woodlens.boards.locate.colours import is_same_wood
from woodlens.boards.locate.shape import edge_tolerance
from woodlens.boards.locate.straighten import Face, translation
from woodlens.boards.refusals import TOO_DARK, RefusedError
from woodlens.boards.surface import measure_surface
from woodlens.boards.view import View, view_board
from woodlens.core import InputError, Scale, ordered_map
from woodlens.io import Photo, PictureSource, read_photo, source_name

# Grey levels by which a frame of empty belt may differ from the belt beside the board.
_BELT_TOLERANCE = 10
# A longer gap is not of this board, so it is given no room.
_LONGEST_GAP_MM = 12_000


def view_frames(frames: Sequence[PictureSource], camera: Camera, working_scale: Scale) -> View:
    """Raises `InputError`, naming the frame, if any frame but an empty one before or after the board is unusable."""
    gaps = frame_gaps([source_name(frame) for frame in frames])

    def view(frame: PictureSource, known: Camera) -> View | RefusedError:
        try:
            return view_board(frame, known, working_scale)
        except RefusedError as refusal:
            return refusal.with_traceback(None)

    # A frame from the middle is surest to be full of board, and sets the scale and direction for all.
    by_middleness = sorted(range(len(frames)), key=lambda index: abs(2 * index + 1 - len(frames)))
    attempts = (view(frames[index], camera) for index in by_middleness)
    model = next((attempt for attempt in attempts if isinstance(attempt, View)), None)
    if model is None:
        raise InputError(source_name(frames[by_middleness[0]]), str(view(frames[by_middleness[0]], camera)))
    results = list(ordered_map(lambda frame: view(frame, Camera(model.scale, None, model.outline.along)), frames))

    usable = [index for index, result in enumerate(results) if isinstance(result, View)] or [by_middleness[0]]
    first, last = usable[0], usable[-1]
    views, sizes = [], []
    for index, (frame, result) in enumerate(zip(frames, results, strict=True)):
        if isinstance(result, View):
            views.append(result)
            sizes.append(result.size_px)
            continue
        photo = read_photo(frame, least_side=64)
        if first <= index <= last or not _is_empty(photo, str(result), model):
            raise InputError(source_name(frame), str(result))
        sizes.append(photo.size)

    backwards = _runs_backwards(views)
    along = 1 if model.outline.along == "y" else 0
    lengths = np.array([size[along] for size in sizes])
    starts = lengths[::-1].cumsum()[::-1] - lengths if backwards else lengths.cumsum() - lengths
    views = [_placed(view, int(start), backwards) for view, start in zip(views, starts[first:], strict=False)]
    gaps = gaps[first:last]
    _refuse_inner_ends(views, frames[first:])

    face = _join([view.face for view in views], gaps, [all(view.outline.edges_seen) for view in views])
    size = [max(size[1 - along] for size in sizes)] * 2
    size[along] = int(lengths.sum())
    near, far = (all(view.outline.edges_seen[side] for view in views) for side in (0, 1))
    ends = (views[0].outline.ends_seen[0], views[-1].outline.ends_seen[1])
    notes = [*model.notes]
    if sum(gaps):
        notes.append(f"the frames' numbers skip {sum(gaps):,}, so part of the board was not seen")
    if (first > 0 and not ends[0]) or (last < len(frames) - 1 and not ends[1]):
        notes.append("outer frames show no board, yet no end of it was seen: check the lamp")
    doubts = tuple(dict.fromkeys(doubt for view in views for doubt in view.doubts))
    outline = replace(model.outline, edges_seen=(near, far), ends_seen=ends)
    return View(face, measure_surface(face), outline, (size[0], size[1]), model.scale, tuple(notes), sum(gaps), doubts)


def _is_empty(photo: Photo, cause: str, model: View) -> bool:
    """Whether a refused frame shows only the belt, and not a board under a failed lamp."""
    belt = model.outline.background
    if belt is None:
        return False
    tolerance = _BELT_TOLERANCE if cause == TOO_DARK else 2 * _BELT_TOLERANCE
    colour, wood = np.median(photo.pixels.reshape(-1, 3), axis=0), model.surface.colours.mean(axis=(0, 1))
    if is_same_wood(colour, wood) and not is_same_wood(belt, wood):
        return False
    # Without wood in it, a deep frame is taken to have 2, 4 or 6 bits fewer than it has.
    offsets = colour / np.array([[1], [4], [16], [64]] if photo.is_deep else [[1]]) - belt
    return bool(((np.abs(offsets).max(axis=1) <= tolerance) & (np.ptp(offsets, axis=1) <= tolerance / 2)).any())


def _runs_backwards(views: Sequence[View]) -> bool:
    """Whether each frame carries on from the top of the one before, as it does when the belt runs the other way."""
    first, last = views[0].outline.ends_seen, views[-1].outline.ends_seen
    if by_ends := first[1] + last[0] - first[0] - last[1]:
        return len(views) > 1 and by_ends > 0

    def mismatch(upper: Face, lower: Face) -> float:
        rows = [wood.mean(axis=(0, 2)) for wood in (upper.wood[-3:], lower.wood[:3])]
        return float(np.abs(rows[0][: min(map(len, rows))] - rows[1][: min(map(len, rows))]).mean())

    pairs = list(itertools.pairwise(view.face for view in views))
    return sum(mismatch(b, a) for a, b in pairs) < 0.75 * sum(mismatch(a, b) for a, b in pairs)


def _placed(view: View, start_px: int, backwards: bool) -> View:
    """A frame's view mapped to the joined picture, and turned round if the board's leading end is at its bottom."""
    face, outline = view.face, view.outline
    to_source = translation(*((0, start_px) if outline.along == "y" else (start_px, 0))) @ face.to_source
    if not backwards:
        return replace(view, face=replace(face, to_source=to_source))
    rows, columns = face.picture.shape[:2]
    x0, y0, x1, y1 = face.board_box
    turned = replace(
        face,
        picture=face.picture[::-1, ::-1],
        board_box=(columns - x1, rows - y1, columns - x0, rows - y0),
        first_rows=rows - np.append(face.first_rows[1:], rows)[::-1],
        edges=((rows, columns, columns) - face.edges[:, [0, 2, 1]])[::-1],
        to_source=(to_source @ [[-1, 0, columns], [0, -1, rows], [0, 0, 1]])[::-1],
    )
    outline = replace(outline, edges_seen=outline.edges_seen[::-1], ends_seen=outline.ends_seen[::-1])
    return replace(view, face=turned, outline=outline)


def _refuse_inner_ends(views: Sequence[View], frames: Sequence[PictureSource]) -> None:
    for index, (before, after) in enumerate(itertools.pairwise(views)):
        if before.outline.ends_seen[1] or after.outline.ends_seen[0]:
            frame = frames[index if before.outline.ends_seen[1] else index + 1]
            cause = "a board ends in this frame, yet it is not the first or the last: give each board its own folder"
            raise InputError(source_name(frame), cause)


def _join(faces: Sequence[Face], gaps: Sequence[int], widths_seen: Sequence[bool]) -> Face:
    """Stack the faces with their centre lines in line. Missing frames stay black, so that later positions hold."""
    blanks = gaps if sum(gaps) * max(face.length_mm for face in faces) <= _LONGEST_GAP_MM else [0] * len(gaps)
    frame_rows = max(len(face.picture) for face in faces)
    tops = np.cumsum(
        [0, *(len(face.picture) + blank * frame_rows for face, blank in zip(faces, [*blanks, 0], strict=True))]
    )
    middles = [round((face.board_box[0] + face.board_box[2]) / 2) for face in faces]
    lefts = [max(middles) - middle for middle in middles]
    picture = np.zeros(
        (tops[-1], max(left + face.picture.shape[1] for left, face in zip(lefts, faces, strict=True)), 3), np.uint8
    )
    maps, first_rows, edges = [], [], []
    for face, left, top in zip(faces, lefts, tops, strict=False):
        picture[top : top + len(face.picture), left : left + face.picture.shape[1]] = face.picture
        maps.append(face.to_source @ translation(-left, -top))
        first_rows.append(face.first_rows + top)
        edges.append(np.add(face.edges, (top, left, left)))
    sides = np.array(
        [(left + face.board_box[0], left + face.board_box[2]) for left, face in zip(lefts, faces, strict=True)]
    )
    near, far = np.median(sides, axis=0).round().tolist()
    # A frame that an edge runs out of says nothing about the board's width.
    measured = list(itertools.compress(edges, widths_seen))
    if measured:
        widest = np.quantile(sides[list(widths_seen)] * (-1, 1), 0.9, axis=0, method="nearest") * (-1, 1)
        if (np.ptp(widest) - (far - near)) * faces[0].scale.x_mm > 2 * edge_tolerance(faces[0].width_mm):
            near, far = widest.tolist()
    box = (near, faces[0].board_box[1], far, int(tops[-2]) + faces[-1].board_box[3])
    slack = (float(np.median([face.slack[0] for face in faces])), max(face.slack[1] for face in faces))
    return Face(
        picture,
        faces[0].scale,
        box,
        slack,
        np.concatenate(first_rows),
        np.concatenate(maps),
        runs_off=any(blanks) or any(face.runs_off for face in faces),
        edges=np.concatenate(measured) if measured else np.array([(0, near, far)]),
    )


# Names that step by this much or more count time or distance, not frames.
_LEAST_STRIDE = 5
_LONGEST_COUNTER = 100_000


def frame_gaps(names: Sequence[str]) -> list[int]:
    """How many frames are missing after each but the last.

    >>> frame_gaps(["b7_f08_cam1.jpg", "b7_f09_cam1.jpg", "b7_f12_cam1.jpg"])
    [0, 2]
    >>> frame_gaps(["t1000.jpg", "t1151.jpg", "t1299.jpg", "t1600.jpg"])
    [0, 0, 1]
    """
    numbers = [[int(digits) for digits in re.findall(r"\d+", Path(name).stem)] for name in names]
    usual = mode(map(len, numbers))
    numbered = [index for index, own in enumerate(numbers) if len(own) == usual]
    columns = [column for column in zip(*(numbers[index] for index in numbered), strict=True) if len(set(column)) > 1]
    for first, second in pairwise(numbered):
        if columns and numbers[first] == numbers[second]:
            raise InputError(names[second], f"it has the same frame number as {Path(names[first]).name}")

    steps = {column: [after - before for before, after in pairwise(column)] for column in columns}
    counters = [column for column in columns if min(steps[column]) > 0 or max(steps[column]) < 0]
    gaps = [0] * (len(names) - 1)
    if counters:
        # Beside a counter there may be a clock, which jumps at each minute.
        counter = min(counters, key=lambda own: (min(map(abs, steps[own])) > 1, max(own) >= _LONGEST_COUNTER))
        sizes = [abs(step) for step in steps[counter]]
        stride = median_low(sizes) if min(sizes) >= _LEAST_STRIDE else 1
        for index, size in zip(numbered, sizes, strict=False):
            gaps[index] = max(round(size / stride) - 1, 0)
    return gaps
