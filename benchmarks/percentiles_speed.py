"""Percentiles of every 64 px block of a camera frame, beside NumPy's: python benchmarks/percentiles_speed.py"""

import time

import numpy as np
from boards import BOARDS

from woodlens.io.images import read_picture
from woodlens.ml.percentiles import PERCENTILES, block_percentiles

SIDE, ROUNDS = 64, 4


def with_numpy(frame: np.ndarray) -> np.ndarray:
    rows, columns = len(frame) // SIDE, frame.shape[1] // SIDE
    blocks = frame[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE, 3)
    return np.moveaxis(np.percentile(blocks, PERCENTILES, axis=(1, 3)), 0, -1)


def main() -> None:
    frames = [read_picture(path) for path in sorted((BOARDS / "vsb-camera-jpegs").glob("*.jpg"))]
    ways = {"numpy.percentile": with_numpy, "woodlens": lambda frame: block_percentiles(frame, SIDE, SIDE)}
    equal = all(np.array_equal(*(way(frame) for way in ways.values())) for frame in frames)
    seconds = {name: [] for name in ways}
    for frame in frames * ROUNDS:
        for name, way in ways.items():
            started = time.perf_counter()
            way(frame)
            seconds[name].append(time.perf_counter() - started)
    theirs, ours = (1000 * np.median(times) for times in seconds.values())
    print("| `numpy.percentile`, ms a frame | woodlens, ms | times as fast | equal to the last bit |")
    print(
        f"| --- | --- | --- | --- |\n| {theirs:.1f} | {ours:.2f} | {theirs / ours:.0f} | {'yes' if equal else 'no'} |"
    )


if __name__ == "__main__":
    main()
