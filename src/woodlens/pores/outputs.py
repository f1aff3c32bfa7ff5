"""What is written for a photo: the photo with its pores outlined, and a table of them."""

from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import find_objects

from woodlens.core import PORE_COLUMNS, Array, Picture, PoreMeasurement
from woodlens.io import csv_writer, write_annotated

OVERLAY_ENDING = ".pores.jpg"
# Blue and yellow stand out on wood, and differ for colour-blind readers too.
SOLITARY, IN_MULTIPLE = (0, 220, 255), (255, 240, 0)
# OpenCV takes a point between pixels as an integer with this many bits after the point.
_FRACTION_BITS = 4
# Outlines are traced this many times finer than the mask, so that they don't show its pixels.
_FINER = 4


def draw_pores(picture: Picture, measurement: PoreMeasurement) -> Picture:
    """A copy of a photo with its solitary pores outlined in blue, and the pores in multiples in yellow."""
    drawn = picture.copy()
    step = np.array(picture.shape[1::-1]) / measurement.mask.shape[::-1]
    thickness = max(round(step[0] * 0.5), 1)
    for number, (pore, box) in enumerate(zip(measurement.pores, find_objects(measurement.mask), strict=True), 1):
        points = (_outline(measurement.mask[box] == number) + np.array([box[1].start, box[0].start])) * step - 0.5
        colour = SOLITARY if pore.group_size == 1 else IN_MULTIPLE
        fixed_point = np.rint(points * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(drawn, [fixed_point], True, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)
    return drawn


def write_outputs(overlay: Path, picture: Picture, measurement: PoreMeasurement) -> Path:
    """Write the overlay, and beside it a table of the pores with the same name. Returns the overlay's path."""
    overlay = write_annotated(overlay, OVERLAY_ENDING, draw_pores(picture, measurement), measurement.source)
    with csv_writer(overlay.with_suffix(".csv"), PORE_COLUMNS) as write_row:
        for record in measurement.pore_records():
            write_row(record.values())
    return overlay


def _outline(own: Array) -> Array:
    smooth = cv2.resize(cv2.GaussianBlur(np.pad(own, 2).astype(np.float32), (0, 0), 0.7), None, fx=_FINER, fy=_FINER)
    contours, _ = cv2.findContours((smooth > smooth.max() / 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return (max(contours, key=len)[::_FINER] + 0.5) / _FINER - 2
