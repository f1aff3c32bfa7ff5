"""Texture statistics from the layers of a frozen pretrained network."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from woodlens.core.arrays import Array, Picture
from woodlens.core.resample import resize
from woodlens.features.base import Feature
from woodlens.features.windows import central_square
from woodlens.io.runtime import open_session

# The share of the central square's side that is kept, whether it is mirrored, and its quarter turns.
# The first is what a photo is identified by. The others show the learner that scale and direction don't matter.
VIEWS = ((1.0, False, 0), (0.75, True, 0), (1.0, True, 1), (0.55, False, 2), (0.75, False, 3), (0.85, True, 2))

_opening = threading.Lock()


@dataclass(frozen=True, kw_only=True, eq=False)
class Embedding(Feature):
    # From `woodlens.training.backbone`.
    graph: bytes
    size: int
    view: int = 0

    @property
    def least_side(self) -> int:
        # The same for every view, so that a photo is decoded once, and alike in training and in use.
        return 2 * self.size

    def extract(self, picture: Picture) -> Array:
        share, mirrored, turns = VIEWS[self.view]
        square = central_square(picture, max(round(share * min(picture.shape[:2])), 1))
        square = np.rot90(resize(square, self.size, self.size), turns)
        pixels = np.ascontiguousarray(square[None, :, ::-1] if mirrored else square[None])
        with _opening:
            session = _session(self.graph)
        return session.run(None, {session.get_inputs()[0].name: pixels})[0]


@lru_cache(maxsize=4)
def _session(graph: bytes) -> Any:
    # One thread, since photos run side by side.
    return open_session(graph, threads=1)


FEATURE = Embedding
