"""Finding where each board begins and ends, in the rows that pass under a camera."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from woodlens.core import Picture
from woodlens.io import MAX_PIXELS
from woodlens.station.line.motion import wood_mask

# Of the frame's width: the least wood that makes a row part of a board, and the least belt between two boards.
_LEAST_WOOD, _LEAST_GAP = 0.04, 0.04
# Of its own width. Anything shorter is a chip.
_SHORTEST = 0.25
_SAMPLED_COLUMNS = 200
_INTERRUPTED = "the frames broke off while it passed"
_ENDLESS = "no end was found: leave a gap between boards, and keep other wood out of view"


class Joined(NamedTuple):
    """A board, leading end first. With a `problem`, the picture is not to be trusted."""

    picture: Picture
    problem: str | None = None


class Splitter:
    def __init__(self) -> None:
        self._strips: list[Picture] = []
        # Rows of belt since the last wood; None between boards.
        self._gap: int | None = None
        self._wood_rows = self._wood_pixels = self._pixels = 0
        self._problem: str | None = None

    @property
    def in_board(self) -> bool:
        return self._gap is not None

    def spoil(self, problem: str) -> None:
        """Give up on the board that is passing."""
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
            self.spoil(_ENDLESS)
            yield from self.finish()

    def finish(self) -> Iterator[Joined]:
        """Give the board that is passing, as far as it has come. Should the rest follow, it is no board of its own."""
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
