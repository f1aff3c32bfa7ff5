"""Resizing without aliasing, and quickly."""

import cv2

from woodlens.core.arrays import Picture


def resize(picture: Picture, width: int, height: int) -> Picture:
    """Resize to any size. OpenCV's area filter is ten times quicker for halving than for other ratios."""
    across, down = picture.shape[1] / width, len(picture) / height
    if min(across, down) >= 3:
        # Every other row is enough when four or more make one of the result's.
        half = _halved(picture[::2] if down >= 4 else picture)
        is_near = half.shape[1] <= 3 * width and len(half) <= 2 * height
        return cv2.resize(half, (width, height)) if is_near else resize(half, width, height)
    if max(across, down) <= 1.5:
        return cv2.resize(picture, (width, height))
    if max(across, down) > 5:
        return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return _halved(cv2.resize(picture, (2 * width, 2 * height)))


def _halved(picture: Picture) -> Picture:
    rows, columns = len(picture) // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
