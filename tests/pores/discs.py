import cv2
import numpy as np


def discs(*circles, shape=(100, 200)):
    """A map of numbered pores, from their x, y and radius."""
    mask = np.zeros(shape, np.int32)
    for number, (x, y, radius) in enumerate(circles, 1):
        cv2.circle(mask, (x, y), radius, number, -1)
    return mask
