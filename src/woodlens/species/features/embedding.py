"""Texture statistics from the layers of a frozen pretrained network."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from woodlens.core import Array, Picture, resize
from woodlens.ml import open_session
from woodlens.species.features.base import Ball, Feature, central_square

# The share of the central square's side that is kept, whether it is mirrored, and its quarter turns.
# The first is what a photo is identified by. The others show the learner that scale and direction don't matter.
VIEWS = ((1.0, False, 0), (0.75, True, 0), (1.0, True, 1), (0.55, False, 2), (0.75, False, 3), (0.85, True, 2))
# Typicality is measured on this many columns, which reject other pictures as well as all the columns do.
_JUDGED_COLUMNS = 2048

_opening = threading.Lock()


@dataclass(frozen=True, kw_only=True, eq=False)
class Embedding(Feature):
    kind = "embedding"

    # Exported by `woodlens.species.training.backbone`.
    graph: bytes
    size: int
    view: int = 0
    ball: Ball | None = None

    @property
    def least_side(self) -> int:
        # The same for every view, so that a photo is decoded once, and alike in training and in use.
        return 2 * self.size

    def extract(self, picture: Picture) -> Array:
        share, mirrored, turns = VIEWS[self.view]
        square = central_square(picture, max(round(share * min(picture.shape[:2])), 1))
        square = np.rot90(resize(square, self.size, self.size), turns)
        pixels = np.ascontiguousarray(square[None, :, ::-1] if mirrored else square[None])
        return self._session.run(None, {self._session.get_inputs()[0].name: pixels})[0]

    @cached_property
    def _session(self) -> Any:
        # Cached here too, since a look-up in `_shared_session` compares the whole graph.
        with _opening:
            return _shared_session(self.graph)

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        return replace(self, ball=Ball.of(np.array([_judged(values) for values in extracted])))

    def typicality(self, extracted: Array) -> float:
        """If classes look alike, the familiarity threshold is low. This still rejects a picture that is not wood."""
        return self.ball.typicality(_judged(extracted)) if self.ball else 1.0


def _judged(extracted: Array) -> Array:
    return extracted.ravel()[:: extracted.size // _JUDGED_COLUMNS + 1]


@lru_cache(maxsize=4)
def _shared_session(graph: bytes) -> Any:
    # One thread, since photos run side by side.
    return open_session(graph, threads=1)
