"""From a camera's frames to whole boards: measure the belt's motion, join the new rows, and cut at the gaps."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from woodlens.boards import DARKEST_WOOD, is_grey
from woodlens.core import Array, Axis, Picture, resize
from woodlens.io import MAX_PIXELS

LOST = (
    "its motion was lost between two frames: slow the belt or raise the frame rate (a line-scan camera needs --frames)"
)
REVERSED = "the belt ran backwards under it"
UNMOVED = "wood was in view, but did not pass under the camera"
_INTERRUPTED = "the frames broke off while it passed"
_ENDLESS = "no end was found: leave a gap between boards, and keep other wood out of view"

# The share of a frame that is wood when some is in view, and when a board is.
_SOME_WOOD, _A_BOARD = 0.004, 0.1
# Motion is measured from the last frame that moved this far, so that errors don't add up while the belt stands.
_STEP, _LONGEST_MEASURE = 0.08, 0.55
# A belt that backs up by more than this many frames is taken to have reversed.
_MOST_BACKING = 3

# As shares of the frame's width: the least wood in a row of a board, and the least gap between two boards.
_LEAST_WOOD, _LEAST_GAP = 0.04, 0.04
# Wood that is shorter than this share of its own width is a chip.
_SHORTEST = 0.25
_SAMPLED_COLUMNS = 200

_ROWS, _COLUMNS = 360, 160
# Red must exceed blue by this share, as in wood under any ordinary lamp and unlike a belt or steel.
_WARMTH = 1.1
_LEAST_OVERLAP = 0.25
_SIDEWAYS = 0.06
# A match is close, or stands out from the other shifts by this many deviations, as it does under heavy compression.
# Unrelated stretches of real boards reach 0.41 and 5.7.
_CLOSE, _OUTSTANDING = 0.55, 6.5
_SQUARE = np.ones((3, 3), np.uint8)


class Joined(NamedTuple):
    """A board, leading end first. With a `problem`, the picture is not to be trusted."""

    picture: Picture
    problem: str | None = None


class Thumbnail(NamedTuple):
    """A small copy of a frame whose belt runs along its columns."""

    wood: Array
    spectrum: Array
    # The texture's energy, summed down to each row.
    energy: Array
    # Frame rows for each of its own.
    zoom: float


class _KeyFrame(NamedTuple):
    frame: Picture
    thumbnail: Thumbnail


class LineScanJoiner:
    """For frames that follow on from each other without overlap."""

    def __init__(self, along: Axis | None) -> None:
        self._turns = -1 if along == "x" else 0
        self._splitter = Splitter()

    def add(self, frame: Picture) -> Iterator[Joined]:
        return _turned_back(self._splitter.add(np.rot90(frame, self._turns)), self._turns)

    def finish(self) -> Iterator[Joined]:
        return _turned_back(self._splitter.finish(), self._turns)


class OverlapJoiner:
    """For an ordinary camera. It takes from each frame the rows that have newly crossed the middle."""

    def __init__(self, along: Axis | None) -> None:
        self._along = along
        self._splitter = Splitter()
        self._reset()

    def _reset(self) -> None:
        self._key: _KeyFrame | None = None
        # Quarter turns that make the belt run up or down the frame, and +1 or -1 once it is known which.
        self._turns = self._heading = 0
        # The first row not yet taken, counted in the key frame. It lies past the middle after the belt has backed up.
        self._next_row = 0.0
        self._fullest: tuple[float, Picture] | None = None
        self._boards = 0
        self._was_lost = self._is_backing = False
        # An older key frame, and how far the newest has moved from it.
        self._anchor: tuple[Thumbnail, float] | None = None

    def add(self, frame: Picture) -> Iterator[Joined]:
        wood = wood_mask(small_copy(frame))
        if (share := cv2.countNonZero(wood) / wood.size) < _SOME_WOOD:
            # A whole board cannot leave the view between two frames, so this frame must be faulty.
            if self._heading and self._key and self._key.thumbnail.wood.mean() > _A_BOARD:
                self._splitter.fail(LOST)
            elif self._is_backing:
                # The wood left backwards, so it has either passed already or will come again.
                self._splitter = Splitter()
                self._reset()
            yield from self.finish()
            return
        if self._fullest is None or share > self._fullest[0]:
            self._fullest = (share, frame)
        if not self._heading and (turns := -1 if (self._along or _travel_axis(wood)) == "x" else 0) != self._turns:
            self._turns, self._key = turns, None
        turned = np.ascontiguousarray(np.rot90(frame, self._turns))
        yield from self._counted(self._follow(_KeyFrame(turned, thumbnail(turned))))
        if self._next_row > _MOST_BACKING * len(turned):
            self._splitter.fail(REVERSED)
            yield from self.finish()

    def finish(self) -> Iterator[Joined]:
        """The wood has left the view, or the stream has ended."""
        if self._heading and self._key:
            yield from self._counted(self._splitter.add(self._upward(self._key)[round(self._next_row) :]))
            yield from self._counted(self._splitter.finish())
        if not self._boards and self._fullest and self._fullest[0] > _A_BOARD:
            yield Joined(self._fullest[1], LOST if self._was_lost else UNMOVED)
        self._reset()

    def _follow(self, new: _KeyFrame) -> Iterator[Joined]:
        key, rows = self._key, len(new.frame)
        shift = key and moved_up(key.thumbnail, new.thumbnail)
        if key is None or shift is None:
            self._key, self._anchor = new, None
            if key is not None:
                yield from self._lose_track(key, new)
        elif abs(shift) >= _STEP * rows:
            self._key = new
            self._heading = self._heading or (1 if shift > 0 else -1)
            shift = self._refined(shift, key, new) * self._heading
            self._is_backing = shift < 0
            # What has already left the new frame comes from the old one.
            yield from self._take(key, min(shift, rows))
            self._next_row -= shift
            yield from self._take(new, rows / 2)

    def _refined(self, shift: float, key: _KeyFrame, new: _KeyFrame) -> float:
        """Each measurement is a little off, so one over several steps is better than their sum."""
        anchor, moved = self._anchor or (key.thumbnail, 0.0)
        whole = moved_up(anchor, new.thumbnail) if self._anchor else shift
        agrees = whole is not None and abs(whole - moved - shift) < 2 * anchor.zoom
        shift = whole - moved if whole is not None and agrees else shift
        is_near = abs(moved + shift) + abs(shift) < _LONGEST_MEASURE * len(new.frame)
        self._anchor = (anchor, moved + shift) if agrees and is_near else None
        return shift

    def _take(self, key: _KeyFrame, until: float) -> Iterator[Joined]:
        if (count := int(until - self._next_row)) > 0:
            first = max(round(self._next_row), 0)
            self._next_row += count
            yield from self._splitter.add(self._upward(key)[first : first + count])

    def _lose_track(self, old: _KeyFrame, new: _KeyFrame) -> Iterator[Joined]:
        """Fail the board that is passing. None is lost if only a tip is in view, or a gap is at the middle."""
        if min(old.thumbnail.wood.mean(), new.thumbnail.wood.mean()) > _A_BOARD:
            self._was_lost = True
        if self._heading:
            self._splitter.fail(LOST)
            self._next_row = 0.45 * len(new.frame)
            yield from self._take(new, len(new.frame) / 2)
            self._splitter.fail(LOST)

    def _upward(self, key: _KeyFrame) -> Picture:
        return key.frame if self._heading > 0 else key.frame[::-1, ::-1]

    def _counted(self, boards: Iterator[Joined]) -> Iterator[Joined]:
        for board in _turned_back(boards, self._turns):
            self._boards += 1
            yield board


class Splitter:
    """Finds where each board begins and ends, in the rows that pass under the camera."""

    def __init__(self) -> None:
        self._strips: list[Picture] = []
        # Rows of belt since the last wood; None between boards.
        self._gap: int | None = None
        self._wood_rows = self._wood_pixels = self._pixels = 0
        self._problem: str | None = None

    @property
    def in_board(self) -> bool:
        return self._gap is not None

    def fail(self, problem: str) -> None:
        """Mark the board that is passing as not to be trusted."""
        if self.in_board:
            self._problem = self._problem or problem

    def add(self, strip: Picture) -> Iterator[Joined]:
        """Take the next rows, and give the boards that end in them."""
        if not len(strip):
            return
        margin, step = max(round(_LEAST_GAP * strip.shape[1]), 8), max(strip.shape[1] // _SAMPLED_COLUMNS, 1)
        widths = wood_mask(np.ascontiguousarray(strip[:, ::step])).sum(axis=1, dtype=int) * step
        is_wood = widths > _LEAST_WOOD * strip.shape[1]
        bounds = [0, *(np.flatnonzero(np.diff(is_wood)) + 1).tolist(), len(strip)]
        for first, last in pairwise(bounds):
            if is_wood[first]:
                self._gap = 0
                self._wood_rows += last - first
                self._wood_pixels += int(widths[first:last].sum())
                self._keep(strip[first:last])
                continue
            if self._gap is not None:
                self._keep(strip[first : min(first + margin - self._gap, last)])
                self._gap += last - first
                if self._gap < margin:
                    continue
                yield from self._close()
            # Belt before the next board, which shows that its leading end was seen.
            self._strips = [np.concatenate([*self._strips, strip[max(first, last - margin) : last]])[-margin:]]
        if self._pixels > MAX_PIXELS / 2:
            self.fail(_ENDLESS)
            yield from self.finish()

    def finish(self) -> Iterator[Joined]:
        """Yield the passing board as far as it has come. If its rest follows later, that part gets a problem."""
        is_cut, problem = self._gap == 0, self._problem
        yield from self._close()
        if is_cut:
            self._gap, self._problem = 0, problem or _INTERRUPTED

    def _close(self) -> Iterator[Joined]:
        if self._wood_rows and (self._problem or self._wood_rows**2 >= _SHORTEST * self._wood_pixels):
            yield Joined(np.concatenate(self._strips), self._problem)
        self._strips, self._gap, self._problem = [], None, None
        self._wood_rows = self._wood_pixels = self._pixels = 0

    def _keep(self, rows: Picture) -> None:
        self._strips.append(rows.copy())
        self._pixels += rows.shape[0] * rows.shape[1]


def wood_mask(picture: Picture) -> Array:
    """1 where a pixel could be wood. Without colour, only brightness separates it from the belt."""
    red, _, blue = cv2.split(picture)
    if is_grey(picture):
        return (red > 2 * DARKEST_WOOD).view(np.uint8)
    return ((red > 1.5 * DARKEST_WOOD) & (red > blue * np.float32(_WARMTH))).view(np.uint8)


def small_copy(frame: Picture) -> Picture:
    return resize(frame, min(frame.shape[1], _COLUMNS), min(len(frame), _ROWS))


def thumbnail(frame: Picture) -> Thumbnail:
    small = small_copy(frame)
    wood = cv2.morphologyEx(wood_mask(small), cv2.MORPH_OPEN, _SQUARE)
    # Grain, the board's edges and the lamp's fall-off look the same after moving, so only change along the belt counts.
    grey = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1.2)
    slope: Array = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    slope -= cv2.blur(slope, (1, 15))
    # A planer's marks repeat, and would match at any of their own steps. They run right across.
    slope -= cv2.blur(slope, (15, 1))
    # The slope is capped, or else any end or knot would match any other.
    cap = 3 * cv2.mean(np.abs(slope), wood)[0]
    texture = slope.clip(-cap, cap) * cv2.dilate(wood, _SQUARE, iterations=2)
    energy = np.concatenate([[0], np.square(texture).sum(axis=1).cumsum()])
    return Thumbnail(wood, fft.rfft2(texture, _padded(wood)), energy, len(frame) / len(small))


def moved_up(before: Thumbnail, after: Thumbnail) -> float | None:
    """By how many of the frame's rows the wood has moved towards its top. None if the two do not match."""
    rows, columns = before.wood.shape
    reach, sideways = int(rows * (1 - _LEAST_OVERLAP)), max(int(columns * _SIDEWAYS), 1)
    shifts = np.arange(-reach, reach + 1)
    products = fft.irfft2(before.spectrum * after.spectrum.conj(), _padded(before.wood))
    products = products[np.ix_(shifts, np.arange(-sideways, sideways + 1))]

    # Normalised by what the two frames share at each shift (Padfield 2012).
    up, down = np.maximum(shifts, 0), np.maximum(-shifts, 0)
    shared = np.sqrt((before.energy[rows - down] - before.energy[up]) * (after.energy[rows - up] - after.energy[down]))
    least = 0.6 * _LEAST_OVERLAP * min(before.energy[-1], after.energy[-1])
    weights = np.maximum(shared, least)[:, None] + 1e-6
    correlations, evidence = products / weights, products / np.sqrt(weights)
    row, column = np.unravel_index(correlations.argmax(), correlations.shape)
    is_match = correlations[row, column] >= _CLOSE or evidence[row, column] > _OUTSTANDING * evidence.std()
    if not is_match or not 0 < row < len(shifts) - 1:
        return None
    low, peak, high = correlations[row - 1 : row + 2, column]
    return float((shifts[row] + (high - low) / (2 * (2 * peak - low - high) + 1e-9)) * before.zoom)


def _turned_back(boards: Iterator[Joined], turns: int) -> Iterator[Joined]:
    """Turn each board back to the camera's own axis, so that the camera's scale holds."""
    return (board._replace(picture=np.ascontiguousarray(np.rot90(board.picture, -turns))) for board in boards)


def _travel_axis(wood: Array) -> Axis:
    """A board comes in over one side, or reaches from one to the opposite."""
    x, y, width, height = cv2.boundingRect(cv2.erode(wood, np.ones((3, 3), np.uint8)))
    sides_x, sides_y = (x == 0) + (x + width == wood.shape[1]), (y == 0) + (y + height == len(wood))
    if sides_x == sides_y:
        return "x" if width * len(wood) > height * wood.shape[1] else "y"
    return "x" if sides_x == 1 or sides_y == 0 else "y"


def _padded(wood: Array) -> tuple[int, int]:
    rows, columns = wood.shape
    height, width = int(rows * (2 - _LEAST_OVERLAP)) + 1, int(columns * (1 + _SIDEWAYS)) + 1
    return fft.next_fast_len(height), fft.next_fast_len(width)
