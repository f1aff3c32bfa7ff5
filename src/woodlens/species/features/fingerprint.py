"""Enough of a photo to recognise its copies, and other shots of the same spot."""

import cv2
import numpy as np

from woodlens.core import Array, Picture, resize
from woodlens.species.features.framing import coarseness

SIDE = 256
_THUMBNAIL = 24
_KEYPOINTS = 300
FINGERPRINT = np.dtype(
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


def blank_fingerprint() -> Array:
    """For a sample without a photo. It matches nothing."""
    record = np.zeros((), FINGERPRINT)
    record["sharpness"] = record["taken_seconds"] = np.nan
    return record


def fingerprint(picture: Picture, *, sharpness: float, taken_seconds: float, side: int) -> Array:
    record = blank_fingerprint()
    record["coarseness"], record["side"] = coarseness(picture), side
    record["sharpness"], record["taken_seconds"] = sharpness, taken_seconds
    height, width = picture.shape[:2]
    scale = min(SIDE / min(height, width), 4 * SIDE / max(height, width), 1)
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
