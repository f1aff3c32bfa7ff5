"""From a camera's frames to whole boards."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from woodlens.core import Array, Axis, Picture
from woodlens.station.line.motion import Glimpse, glimpse, moved_up, small_copy, wood_mask
from woodlens.station.line.splitter import Joined, Splitter

LOST = (
    "its motion was lost between two frames: slow the belt or raise the frame rate (a line-scan camera needs --frames)"
)
REVERSED = "the belt ran backwards under it"
UNMOVED = "wood was in view, but did not pass under the camera"

# Shares of the frame.
_SOME_WOOD, _A_BOARD = 0.004, 0.1
# Motion is measured from the last frame that moved this far, so that errors don't add up while the belt stands.
_STEP, _LONGEST_MEASURE = 0.08, 0.55
# In frames. Past this, the belt is taken to run the other way now.
_MOST_BACKING = 3


class LineScanJoiner:
    """For frames that follow on from each other without overlap."""

    def __init__(self, along: Axis | None) -> None:
        self._turns = -1 if along == "x" else 0
        self._splitter = Splitter()

    def add(self, frame: Picture) -> Iterator[Joined]:
        return _turned_back(self._splitter.add(np.rot90(frame, self._turns)), self._turns)

    def finish(self) -> Iterator[Joined]:
        return _turned_back(self._splitter.finish(), self._turns)


class _Key(NamedTuple):
    frame: Picture
    glimpse: Glimpse


class OverlapJoiner:
    """For an ordinary camera. It takes from each frame the rows that have newly crossed the middle."""

    def __init__(self, along: Axis | None) -> None:
        self._along = along
        self._splitter = Splitter()
        self._reset()

    def _reset(self) -> None:
        self._key: _Key | None = None
        # Quarter turns that make the belt run up or down the frame, and +1 or -1 once it is known which.
        self._turns = self._heading = 0
        # The first row not yet taken, counted in the key frame. It lies past the middle after the belt has backed up.
        self._next_row = 0.0
        self._fullest: tuple[float, Picture] | None = None
        self._boards = 0
        self._was_lost = self._is_backing = False
        # An older key frame, and how far the newest has moved from it.
        self._anchor: tuple[Glimpse, float] | None = None

    def add(self, frame: Picture) -> Iterator[Joined]:
        wood = wood_mask(small_copy(frame))
        if (share := cv2.countNonZero(wood) / wood.size) < _SOME_WOOD:
            # A board cannot leave between two frames, so the picture failed.
            if self._heading and self._key and self._key.glimpse.wood.mean() > _A_BOARD:
                self._splitter.spoil(LOST)
            elif self._is_backing:
                # It left the way it came, so it has passed already or will come again.
                self._splitter = Splitter()
                self._reset()
            yield from self.finish()
            return
        if self._fullest is None or share > self._fullest[0]:
            self._fullest = (share, frame)
        if not self._heading and (turns := -1 if (self._along or _travel_axis(wood)) == "x" else 0) != self._turns:
            self._turns, self._key = turns, None
        turned = np.ascontiguousarray(np.rot90(frame, self._turns))
        yield from self._counted(self._follow(_Key(turned, glimpse(turned))))
        if self._next_row > _MOST_BACKING * len(turned):
            self._splitter.spoil(REVERSED)
            yield from self.finish()

    def finish(self) -> Iterator[Joined]:
        """The wood has left the view, or the stream has ended."""
        if self._heading and self._key:
            yield from self._counted(self._splitter.add(self._upward(self._key)[round(self._next_row) :]))
            yield from self._counted(self._splitter.finish())
        if not self._boards and self._fullest and self._fullest[0] > _A_BOARD:
            yield Joined(self._fullest[1], LOST if self._was_lost else UNMOVED)
        self._reset()

    def _follow(self, new: _Key) -> Iterator[Joined]:
        key, rows = self._key, len(new.frame)
        shift = key and moved_up(key.glimpse, new.glimpse)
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

    def _refined(self, shift: float, key: _Key, new: _Key) -> float:
        """Each measurement is a little off, so one over several steps is better than their sum."""
        anchor, moved = self._anchor or (key.glimpse, 0.0)
        whole = moved_up(anchor, new.glimpse) if self._anchor else shift
        agrees = whole is not None and abs(whole - moved - shift) < 2 * anchor.zoom
        shift = whole - moved if whole is not None and agrees else shift
        is_near = abs(moved + shift) + abs(shift) < _LONGEST_MEASURE * len(new.frame)
        self._anchor = (anchor, moved + shift) if agrees and is_near else None
        return shift

    def _take(self, key: _Key, until: float) -> Iterator[Joined]:
        if (count := int(until - self._next_row)) > 0:
            first = max(round(self._next_row), 0)
            self._next_row += count
            yield from self._splitter.add(self._upward(key)[first : first + count])

    def _lose_track(self, old: _Key, new: _Key) -> Iterator[Joined]:
        """This harms no board while only a tip is in view, or while the gap between two is at the middle."""
        if min(old.glimpse.wood.mean(), new.glimpse.wood.mean()) > _A_BOARD:
            self._was_lost = True
        if self._heading:
            self._splitter.spoil(LOST)
            self._next_row = 0.45 * len(new.frame)
            yield from self._take(new, len(new.frame) / 2)
            self._splitter.spoil(LOST)

    def _upward(self, key: _Key) -> Picture:
        return key.frame if self._heading > 0 else key.frame[::-1, ::-1]

    def _counted(self, boards: Iterator[Joined]) -> Iterator[Joined]:
        for board in _turned_back(boards, self._turns):
            self._boards += 1
            yield board


def _turned_back(boards: Iterator[Joined], turns: int) -> Iterator[Joined]:
    """Along the camera's own axis again, so that its scale holds."""
    return (board._replace(picture=np.ascontiguousarray(np.rot90(board.picture, -turns))) for board in boards)


def _travel_axis(wood: Array) -> Axis:
    """A board comes in over one side, or reaches from one to the opposite."""
    x, y, width, height = cv2.boundingRect(cv2.erode(wood, np.ones((3, 3), np.uint8)))
    sides_x, sides_y = (x == 0) + (x + width == wood.shape[1]), (y == 0) + (y + height == len(wood))
    if sides_x == sides_y:
        return "x" if width * len(wood) > height * wood.shape[1] else "y"
    return "x" if sides_x == 1 or sides_y == 0 else "y"
