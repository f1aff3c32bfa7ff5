"""The annotated picture: the board in wrapped rows, with a ruler, its defects, the cut plan and a legend."""

import math
import textwrap
import zlib
from collections import Counter
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.core import Array, Board, Defect, Picture, resize

Rgb = tuple[int, int, int]

# Chosen to stand out on pale wood, and to carry white text.
KIND_COLOURS: dict[str, Rgb] = {
    "live_knot": (0, 135, 68), "dead_knot": (208, 24, 32), "cracked_knot": (0, 92, 220), "missing_knot": (30, 30, 30),
    "crack": (200, 0, 170), "resin": (0, 140, 160), "pith": (110, 50, 200), "quartzity": (105, 115, 130),
    "blue_stain": (20, 40, 130), "overgrown": (95, 95, 20), "wane": (120, 70, 30), "insect_hole": (230, 60, 110),
    "bark_pocket": (70, 45, 90), "rot": (125, 0, 0), "unknown": (225, 95, 0), "hole": (60, 60, 90),
    "stain": (0, 105, 190),
}  # fmt: skip
_OTHER_COLOURS: tuple[Rgb, ...] = ((0, 110, 110), (90, 120, 0), (150, 0, 70), (80, 80, 160))
_PAPER, _INK, _FAINT, _PLAIN_WOOD = (255, 255, 255), (25, 28, 32), (105, 110, 118), (226, 200, 152)
_PIECE, _WASTE = (205, 234, 212), (232, 232, 232)

_ROW_WIDTH, _LEAST_WIDTH, _MARGIN = 1600, 820, 28
_ROW_MM = 1250
_RULER_HEIGHT, _PLAN_HEIGHT, _LINE_HEIGHT, _GAP = 26, 24, 22, 16
_TALLEST = 16_000


def kind_colour(kind: str) -> Rgb:
    return KIND_COLOURS.get(kind) or _OTHER_COLOURS[zlib.crc32(kind.encode()) % len(_OTHER_COLOURS)]


def draw(board: Board) -> Picture:
    """An RGB picture of a result. The leading end is at the left, and across counts up from the bottom edge.

    >>> draw(Board("17", length_mm=1200, width_mm=145)).shape[1:]
    (1656, 3)
    """
    length, width = _extent(board)
    row_mm = min(length, _ROW_MM * math.ceil(math.sqrt(length * width * len(board.faces) / _TALLEST / 600)))
    zoom = min(_ROW_WIDTH / row_mm, 900 / width, 4.0)
    page_width = max(round(row_mm * zoom), _LEAST_WIDTH) + 2 * _MARGIN
    parts = [_heading(board, page_width)]
    faces = [_face(face, zoom, _extent(face)) for face in board.faces]
    row_px = round(row_mm * zoom)
    for left in range(0, max(faces[0].width - 2, 1), row_px):
        parts.append(_row(board, faces, range(left, min(left + row_px, faces[0].width)), zoom, page_width))
    parts.append(_legend(board, page_width))
    return np.vstack([np.asarray(part) for part in parts])


def _extent(face: Board) -> tuple[float, float]:
    """Length and width in millimetres; without a scale, those that the detector assumed."""
    rows, columns = (0, 0) if face.picture is None else face.picture.shape[:2]
    return face.length_mm or rows * WORKING_SCALE.y_mm, face.width_mm or columns * WORKING_SCALE.x_mm


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _sheet(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (width, height), _PAPER)
    return image, ImageDraw.Draw(image)


def _heading(board: Board, width: int) -> Image.Image:
    facts = [f"{board.length_mm:,.0f} x {board.width_mm:,.0f} mm"] if board.length_mm and board.width_mm else []
    facts += [f"grade {board.grade}"] if board.grade else []
    facts += [] if board.complete else ["incomplete"]
    facts += [f"cut value {board.cuts.value:,.2f}, yield {board.cuts.yield_share:.0%}"] if board.cuts else []
    details = [f"not {reason.grade}: {reason.text}" for reason in (board.grade.reasons if board.grade else ())]
    details += [f"review: {reason}" for reason in (board.grade.review if board.grade else ())]
    if board.grade and board.grade.not_assessed:
        details.append(f"not assessed: {', '.join(board.grade.not_assessed)}")
    letters = (width - 2 * _MARGIN) // 8
    lines = [line for detail in (*details, *board.notes) for line in textwrap.wrap(detail, letters)]
    image, pen = _sheet(width, _MARGIN + 62 + len(lines) * _LINE_HEIGHT + _GAP)
    name = " + ".join(face.name for face in board.faces)
    name = name if len(name) <= letters else f"...{name[3 - letters :]}"
    pen.text((_MARGIN, _MARGIN - 6), name.encode(errors="replace").decode(), _FAINT, _font(15))
    pen.text((_MARGIN, _MARGIN + 18), "  |  ".join(facts) or "no scale", _INK, _font(24 if width > 1100 else 20))
    for number, line in enumerate(lines):
        pen.text((_MARGIN, _MARGIN + 60 + number * _LINE_HEIGHT), line, _INK, _font(15))
    return image


def _face(face: Board, zoom: float, extent: tuple[float, float]) -> Image.Image:
    """The whole face in one row, turned to lie over the first face, with its defects marked."""
    size = np.maximum(np.round(np.multiply(extent, zoom)).astype(int), 1)
    flips = np.array([face.mirrored in ("along", "both"), face.mirrored not in ("across", "both")])
    if face.picture is None:
        pixels = np.full((size[1], size[0], 3), _PLAIN_WOOD, np.uint8)
    else:
        pixels = cv2.transpose(resize(face.picture, int(size[1]), int(size[0])))
        pixels = np.ascontiguousarray(np.flip(pixels, tuple(np.flatnonzero(flips[::-1]))))
    outlines = [
        np.where(flips, 1 - shares, shares) * size for shares in (outline_shares(each, face) for each in face.defects)
    ]
    for defect, outline in zip(face.defects, outlines, strict=True):
        # Drawn just outside, so that the line does not hide a thin crack.
        around = outline + 2 * np.sign(outline - (outline.min(axis=0) + outline.max(axis=0)) / 2)
        cv2.polylines(
            pixels, [np.round(around * 4).astype(np.int32)], True, kind_colour(defect.kind), 2, cv2.LINE_AA, 2
        )

    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for defect, outline in zip(face.defects, outlines, strict=True):
        if defect.size_mm is not None:
            (left, top), (right, bottom) = outline.min(axis=0), outline.max(axis=0)
            label = f"{defect.size_mm:.0f}"
            half = pen.textlength(label, _font(13)) / 2 + 3
            x, y = (
                min(max((left + right) / 2, half), size[0] - half),
                top - 11 if top > 20 else min(bottom + 11, size[1] - 9),
            )
            pen.rounded_rectangle((x - half, y - 8, x + half, y + 8), 3, kind_colour(defect.kind))
            pen.text((x, y), label, _PAPER, _font(13), "mm")
    return image


def outline_shares(defect: Defect, face: Board) -> Array:
    """A defect's outline, as shares of the face's length and width."""
    if face.picture is not None and defect.outline_in_picture is not None:
        return defect.outline_in_picture[:, ::-1] / face.picture.shape[:2]
    (start, end), (near, far) = defect.along_mm or (0, 0), defect.across_mm or (0, 0)
    return np.array([(start, near), (end, near), (end, far), (start, far)]) / _extent(face)


def _row(board: Board, faces: list[Image.Image], columns: range, zoom: float, width: int) -> Image.Image:
    height = _RULER_HEIGHT + sum(face.height + 3 for face in faces) + (_PLAN_HEIGHT if board.cuts else 0)
    image, pen = _sheet(width, height + _GAP)
    top = _RULER_HEIGHT
    for face in faces:
        image.paste(
            face.crop((columns.start, 0, min(columns.stop, max(face.width, columns.start)), face.height)),
            (_MARGIN, top),
        )
        top += face.height + 3

    def x_of(millimetres: float) -> float:
        return _MARGIN + millimetres * zoom - columns.start

    left, right = _MARGIN, _MARGIN + len(columns)
    if board.length_mm:
        step = next((step for step in (20, 50, 100, 200, 500) if step * zoom >= 70), 1000)
        tick = step // (2 if step == 20 else 5)
        for place in range(
            math.ceil(columns.start / zoom / tick - 0.05) * tick, int(columns.stop / zoom + 0.5) + 1, tick
        ):
            pen.line((x_of(place), _RULER_HEIGHT - (4 if place % step else 9), x_of(place), _RULER_HEIGHT - 1), _FAINT)
            if place % step == 0:
                pen.text((x_of(place), _RULER_HEIGHT - 11), f"{place:,}" if place else "0 mm", _FAINT, _font(13), "ms")
    if board.cuts:
        pen.rectangle((left, top, right - 1, height), _WASTE)
        for piece in board.cuts.pieces:
            start, end = max(x_of(piece.start_mm), left), min(x_of(piece.end_mm), right)
            if end - start < 1:
                continue
            pen.rectangle((start, top, end, height), _PIECE)
            for x in {start, end} & {x_of(piece.start_mm), x_of(piece.end_mm)}:
                pen.line((x, _RULER_HEIGHT, x, height), _INK)
            labels = (f"{piece.part}: {piece.end_mm - piece.start_mm:,.0f} mm", piece.part, "")
            label = next(
                label
                for label in labels
                if pen.textlength(label.replace("\n", " "), _font(13)) <= max(end - start - 4, 0)
            )
            pen.text(((start + end) / 2, (top + height) / 2), label.replace("\n", " "), _INK, _font(13), "mm")
    return image


def _legend(board: Board, width: int) -> Image.Image:
    counts = Counter(defect.kind for face in board.faces for defect in face.defects)
    entries = [(kind_colour(kind), f"{kind.replace('_', ' ')} ({count})") for kind, count in counts.most_common()]
    entries += [(_PIECE, "piece"), (_WASTE, "waste")] if board.cuts else []
    remark = "no defects found" if not counts else "numbers are sizes in mm" if board.length_mm else ""
    image, pen = _sheet(width, (len(entries) + 2) * _LINE_HEIGHT + _MARGIN)
    x, y = float(_MARGIN), _LINE_HEIGHT // 2
    for colour, text in [*entries, (None, remark)]:
        room = pen.textlength(text, _font(15)) + 44
        if x + room > width:
            x, y = _MARGIN, y + _LINE_HEIGHT
        if colour:
            pen.rounded_rectangle((x, y - 7, x + 14, y + 7), 3, colour)
        pen.text((x + (20 if colour else 0), y), text, _INK if colour else _FAINT, _font(15), "lm")
        x += room
    return image.crop((0, 0, width, y + _MARGIN))
