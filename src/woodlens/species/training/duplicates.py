"""Finds the photos that must stay on one side of a split: copies of one another, and bursts of one spot."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import uniform_filter

from woodlens.core import Array, ordered_map, resize, sharpness
from woodlens.io import PictureSource, capture_seconds, read_photo
from woodlens.ml import Link
from woodlens.species.photo_checks import coarseness, judged_part

_COPY_CORRELATION = 0.97
# In grey levels, on average over the thumbnail.
_COPY_DIFFERENCE = 3
# Photos this close in time are of one tree, since walking to the next tree takes longer.
_BURST_SECONDS = 5
_NEXT_IN_ORDER, _NEAREST_IN_COLOUR = 2, 2
_ROWS_AT_ONCE = 1024

_SIDE = 256
_THUMBNAIL = 24
_KEYPOINTS = 300
_FINGERPRINT = np.dtype(
    [
        ("thumbnail", np.uint8, (_THUMBNAIL, _THUMBNAIL, 3)),
        ("keypoint_count", np.int32),
        ("positions", np.float32, (_KEYPOINTS, 2)),
        ("descriptors", np.uint8, (_KEYPOINTS, 32)),
        ("sharpness", np.float32),
        ("taken_seconds", np.float64),
        ("coarseness", np.float32),
        # The photo's shorter side, in pixels.
        ("side", np.int32),
    ]
)
# Unrelated bark gives up to about 8 matches that agree on one motion.
_LEAST_AGREEING_MATCHES = 12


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


def blank_fingerprint() -> Array:
    """For a sample without a photo. It matches nothing."""
    record = np.zeros((), _FINGERPRINT)
    record["sharpness"] = record["taken_seconds"] = np.nan
    return record


def fingerprint(photo: PictureSource) -> Array:
    """A record with enough of a photo to recognise its copies, and other shots of the same spot."""
    picture, size, *_ = read_photo(photo, least_side=_SIDE)
    record = blank_fingerprint()
    record["coarseness"], record["side"] = coarseness(picture), min(size)
    record["sharpness"] = sharpness(judged_part(picture))
    record["taken_seconds"] = capture_seconds(photo) if isinstance(photo, Path) else np.nan
    height, width = picture.shape[:2]
    scale = min(_SIDE / min(height, width), 4 * _SIDE / max(height, width), 1)
    small = resize(picture, max(round(width * scale), 1), max(round(height * scale), 1))
    record["thumbnail"] = cv2.resize(small, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    if min(small.shape[:2]) > 2 * _THUMBNAIL:
        detector = cv2.ORB.create(_KEYPOINTS, nlevels=3, edgeThreshold=19, fastThreshold=7)
        keypoints, descriptors = detector.detectAndCompute(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), None)
        if count := min(len(keypoints), _KEYPOINTS):
            record["keypoint_count"] = count
            record["positions"][:count] = [keypoint.pt for keypoint in keypoints[:count]]
            record["descriptors"][:count] = descriptors[:count]
    return record


def overlap(first: Array, second: Array) -> bool:
    """Whether two fingerprints show the same spot: many keypoints match, and agree on a shift, turn and zoom."""
    descriptors = [each["descriptors"][: each["keypoint_count"]] for each in (first, second)]
    if min(map(len, descriptors)) < _LEAST_AGREEING_MATCHES:
        return False
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(descriptors[0], descriptors[1], k=2)
    # Keyed by the target, so that many keypoints can't all match one.
    pairs = {
        best.trainIdx: best.queryIdx for best, second_best in nearest if best.distance < 0.8 * second_best.distance
    }
    if len(pairs) < _LEAST_AGREEING_MATCHES:
        return False
    sources, targets = first["positions"][list(pairs.values())], second["positions"][list(pairs)]
    _, agreeing = cv2.estimateAffinePartial2D(sources, targets, ransacReprojThreshold=5, maxIters=300)
    return agreeing is not None and int(agreeing.sum()) >= _LEAST_AGREEING_MATCHES


def _bursts(fingerprints: Array) -> Array:
    """Links x 2, within one class."""
    seconds, links = fingerprints["taken_seconds"], []
    # If a whole class has one time stamp, it comes from an export and not from the camera, so it is ignored.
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
