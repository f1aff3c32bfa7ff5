"""Fitting the ranker that says which of the straight lines near a side is the board's edge."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from woodlens.boards.locate.edges import trace
from woodlens.boards.locate.lines import CANDIDATES, candidates
from woodlens.boards.locate.network import Contour, as_pairs, find_contours
from woodlens.boards.locate.sides import Side
from woodlens.boards.locate.strip import Sampler
from woodlens.boards.training.locator.materials import Materials
from woodlens.boards.training.locator.scenes import Scene, draw_close_scene
from woodlens.boards.training.locator.textures import pick
from woodlens.core import Array
from woodlens.ml import OnnxNetwork
from woodlens.ml.training import export_graph

_SIZES = ((480, 640), (400, 900), (320, 1100))
# In the scenes' pixels. Smaller cells are of boards that are too narrow to be inspected.
_SMALLEST_CELL = 2.0
# A line is right if it misses the true edge by this many cells more than the best line there could be.
_TOLERANCE = 0.3
# An edge is straight if it is nowhere further than this from the line.
_MOST_MISS = 0.55
_RANKERS, _WIDTH, _EPOCHS, _BATCH_SIZE = 3, 64, 12, 128


class Example(NamedTuple):
    features: Array
    # For each line, and lastly for none of them.
    is_right: Array
    # For each line, whether the whole edge is on it.
    is_straight: Array


class _Ranker(nn.Module):
    """Scores each line by its own features, and by those of the lines outside it and inside it."""

    mean: Tensor
    spread: Tensor
    outside: Tensor

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", features.mean(dim=(0, 1)))
        self.register_buffer("spread", features.std(dim=(0, 1)) + 1e-3)
        self.register_buffer("outside", torch.ones(CANDIDATES, CANDIDATES).tril(-1) / 4)
        self.own = nn.Sequential(nn.Linear(features.shape[2], _WIDTH), nn.GELU())
        self.score = nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * _WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 2))

    def forward(self, features: Tensor) -> Tensor:
        own = self.own((features - self.mean) / self.spread)
        return self.score(torch.cat([own, self.outside @ own, self.outside.T @ own], dim=2))


class _Ensemble(nn.ModuleList):
    """Several rankers' mean, which is less often sure of a wrong line than any one of them."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([ranker(features) for ranker in self]).mean(dim=0)


def fit_line_ranker(examples: Iterable[Example], seed: int) -> bytes:
    """The graph, which gives each line its score and the logit that the whole edge is on it."""
    torch.manual_seed(seed)
    features, is_right, is_straight = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
    rankers = _Ensemble(_fitted(features, is_right, is_straight) for _ in range(_RANKERS))
    return export_graph(rankers, features[:1], free_axes=(0,))


def _fitted(features: Tensor, is_right: Tensor, is_straight: Tensor) -> _Ranker:
    ranker = _Ranker(features)
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(features)).split(_BATCH_SIZE)]
    optimiser = torch.optim.AdamW(ranker.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=len(batches))
    for batch in batches:
        scores, straight = ranker(features[batch]).unbind(2)
        logits = nn.functional.pad(scores, (0, 1))
        loss = logits.logsumexp(1) - logits.masked_fill(~is_right[batch], -1e4).logsumexp(1)
        # Only the line that is chosen needs to know whether it is straight.
        errors = nn.functional.binary_cross_entropy_with_logits(straight, is_straight[batch].float(), reduction="none")
        loss += (errors * scores.detach().softmax(1)).sum(1)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
        schedule.step()
    return ranker


def draw_examples(materials: Materials, network: OnnxNetwork, scenes: int, seed: int) -> Iterator[Example]:
    """An example for each side of each board that the U-Net roughly finds in so many scenes."""
    for number in range(scenes):
        rng = np.random.default_rng([seed, number])
        yield from _examples_in(draw_close_scene(rng, materials, pick(rng, _SIZES)), network)


def _examples_in(scene: Scene, network: OnnxNetwork) -> Iterator[Example]:
    size = scene.picture.shape[1], len(scene.picture)
    for contour in find_contours(scene.picture, size, network):
        outline = _outline_under(contour, scene)
        if outline is None or contour.cell < _SMALLEST_CELL:
            continue
        sampler = Sampler(scene.picture, size, contour.cell)
        traced = trace(contour, sampler)
        for own, sides in traced.seen_sides(size):
            lines = candidates(traced.contour.points[own], sides, sampler)
            places, depths = _true_edge(outline, sides[0])
            if len(places) < 12:
                continue
            depths /= contour.cell
            straightest = np.quantile(np.abs(depths - np.polyval(np.polyfit(places, depths, 1), places)), 0.8)
            misses = np.abs(depths - lines.offsets[:, :1] - np.diff(lines.offsets) * places)
            is_right = np.quantile(misses, 0.8, axis=1) < _TOLERANCE + 1.5 * straightest
            yield Example(lines.features, np.append(is_right, not is_right.any()), misses.max(axis=1) < _MOST_MISS)


def _outline_under(contour: Contour, scene: Scene) -> Array | None:
    hull = cv2.convexHull(as_pairs(contour.points))
    width, height = scene.picture.shape[1::-1]
    picture = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    for outline in scene.outlines:
        board = cv2.convexHull(outline.astype(np.float32))
        shown, shared = (cv2.intersectConvexConvex(board, other)[0] for other in (picture, hull))
        if shared > 0.65 * max(shown, cv2.contourArea(hull)):
            return outline @ (1, 1j)
    return None


def _true_edge(outline: Array, side: Side) -> tuple[Array, Array]:
    """Places along a side, from 0 to 1, and how far inside it the outline's outermost part lies at each."""
    starts = (outline - side.start) / side.direction
    ends, places = np.roll(starts, -1), np.linspace(0.08, 0.92, 30)
    shares = (places[:, None] * side.length - starts.real) / ((ends - starts).real + 1e-9)
    crossings = np.where((shares >= 0) & (shares <= 1), (starts + shares * (ends - starts)).imag, np.inf)
    depths = crossings.min(axis=1)
    return places[np.isfinite(depths)], depths[np.isfinite(depths)]
