"""BIGD with VLAD beside scikit-image's LBP, on one drawn 1600 x 1200 photo. It also times the pore model."""

import time

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from woodlens.pores.measurement import measure_pores
from woodlens.pores.training.drawing import draw_end_grain
from woodlens.species.features.bigd import WINDOWS, bigd, vlad

REPEATS = 7


def main():
    picture = cv2.resize(draw_end_grain(100_002, side=800, porous=True)[0][:600], (1600, 1200))
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    centres = bigd(grey)[:128]
    jobs = {
        "scikit-image's LBP (8 points, radius 1)": lambda: local_binary_pattern(grey, 8, 1),
        f"BIGD with VLAD ({WINDOWS} windows, 128 centres)": lambda: vlad(bigd(grey), centres),
        "finding and measuring the pores": lambda: measure_pores(picture),
    }
    seconds = {name: [] for name in jobs}
    for _ in range(REPEATS):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - started)
    medians = {name: np.median(own) for name, own in seconds.items()}
    print("| 1600 x 1200 photo | ms | speed beside LBP |\n| --- | --- | --- |")
    for name, median in medians.items():
        print(f"| {name} | {median * 1000:.0f} | {next(iter(medians.values())) / median:.1f}x |")


if __name__ == "__main__":
    main()
