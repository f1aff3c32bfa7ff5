"""Finding the photos that must not be split: copies of one another, and bursts of one spot."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter

from woodlens.core import Array, ordered_map
from woodlens.ml import Link
from woodlens.species.features.fingerprint import overlap

_COPY_CORRELATION = 0.97
# In grey levels, on average over the thumbnail.
_COPY_DIFFERENCE = 3
# Walking to the next tree takes longer.
_BURST_SECONDS = 5
_NEXT_IN_ORDER, _NEAREST_IN_COLOUR = 2, 2
_ROWS_AT_ONCE = 1024


def copy_links(thumbnails: Array) -> list[Link]:
    """Pairs that are one picture, though perhaps resized or saved again."""
    detail = _detail(thumbnails)
    return [
        (first, second)
        for first, second in _correlated(detail, detail)
        if abs(thumbnails[first].astype(int) - thumbnails[second]).mean() < _COPY_DIFFERENCE
    ]


def edited_links(thumbnails: Array, labels: Array) -> Iterator[Link]:
    """Pairs of one class that are one picture mirrored, turned or brightened, as augmented data sets have them."""
    for members in _classes(labels):
        detail = _detail(thumbnails[members])
        for turned in (np.rot90(side, turns, (1, 2)) for side in (detail, detail[:, ::-1]) for turns in range(4)):
            yield from ((members[first], members[second]) for first, second in _correlated(detail, turned))


def burst_links(fingerprints: Array, labels: Array, among: Array) -> Iterator[Link]:
    """Pairs of one class, taken within seconds or showing the same spot. `among` picks the photos to look at."""
    classes = (members[among[members]] for members in _classes(labels))
    for links in ordered_map(lambda members: members[_bursts(fingerprints[members])], classes):
        yield from links


def _bursts(fingerprints: Array) -> Array:
    """Links x 2, within one class."""
    seconds, links = fingerprints["taken_seconds"], []
    # A whole class at one instant is an export's time stamp, not a camera's.
    if len(seconds) < 10 or len(np.unique(seconds)) > 1:
        in_order = pairwise(np.argsort(seconds))
        links += [(early, late) for early, late in in_order if seconds[late] - seconds[early] <= _BURST_SECONDS]
    if fingerprints["keypoint_count"].any():
        likely = _likely_pairs(fingerprints["thumbnail"])
        links += [(first, second) for first, second in likely if overlap(fingerprints[first], fingerprints[second])]
    return np.array(links, int).reshape(-1, 2)


def _likely_pairs(thumbnails: Array) -> set[Link]:
    """Matching every pair would be slow. A burst's photos are neighbours by name, or by colour."""
    colours = np.hstack([np.percentile(thumbnails, rank, axis=(1, 2)) for rank in (10, 50, 90)])
    pairs: set[Link] = set()
    for index, colour in enumerate(colours):
        nearest = np.argsort(abs(colours - colour).sum(axis=1), kind="stable")[: _NEAREST_IN_COLOUR + 1]
        others = [*nearest.tolist(), *range(index, min(index + _NEXT_IN_ORDER + 1, len(colours)))]
        pairs |= {(min(index, other), max(index, other)) for other in others if other != index}
    return pairs


def _classes(labels: Array) -> Iterator[Array]:
    return (np.flatnonzero(labels == label) for label in np.unique(labels))


def _detail(thumbnails: Array) -> Array:
    """Without the shading, which unrelated photos share, and of unit length unless the picture is blank."""
    grey = thumbnails.mean(axis=3, dtype=np.float32)
    detail = grey - uniform_filter(grey, (1, 5, 5))
    return detail / np.maximum(np.linalg.norm(detail, axis=(1, 2), keepdims=True), 0.5 * grey.shape[1])


def _correlated(first: Array, second: Array) -> Iterator[Link]:
    """Each pair once. Blank pictures, which samples without a photo have, are passed over."""
    shown = np.flatnonzero(first.any(axis=(1, 2)))
    first, second = (pictures.reshape(len(pictures), -1)[shown] for pictures in (first, second))
    for start in range(0, len(shown), _ROWS_AT_ONCE):
        alike = first[start : start + _ROWS_AT_ONCE] @ second[start:].T > _COPY_CORRELATION
        yield from ((shown[start + row], shown[start + column]) for row, column in np.argwhere(alike) if row < column)
