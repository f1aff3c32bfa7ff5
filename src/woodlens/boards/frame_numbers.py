"""Missing frames, told from the numbers in the frames' names."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low, mode

from woodlens.core.errors import InputError

# Names that step by this much or more count time or distance, not frames.
_LEAST_STRIDE = 5
_LONGEST_COUNTER = 100_000


def frame_gaps(names: Sequence[str]) -> list[int]:
    """How many frames are missing after each but the last.

    >>> frame_gaps(["b7_f08_cam1.jpg", "b7_f09_cam1.jpg", "b7_f12_cam1.jpg"])
    [0, 2]
    >>> frame_gaps(["t1000.jpg", "t1151.jpg", "t1299.jpg", "t1600.jpg"])
    [0, 0, 1]
    """
    numbers = [[int(digits) for digits in re.findall(r"\d+", Path(name).stem)] for name in names]
    usual = mode(map(len, numbers))
    numbered = [index for index, own in enumerate(numbers) if len(own) == usual]
    columns = [column for column in zip(*(numbers[index] for index in numbered), strict=True) if len(set(column)) > 1]
    for first, second in pairwise(numbered):
        if columns and numbers[first] == numbers[second]:
            raise InputError(names[second], f"it has the same frame number as {Path(names[first]).name}")

    steps = {column: [after - before for before, after in pairwise(column)] for column in columns}
    counters = [column for column in columns if min(steps[column]) > 0 or max(steps[column]) < 0]
    gaps = [0] * (len(names) - 1)
    if counters:
        # Beside a counter there may be a clock, which jumps at each minute.
        counter = min(counters, key=lambda own: (min(map(abs, steps[own])) > 1, max(own) >= _LONGEST_COUNTER))
        sizes = [abs(step) for step in steps[counter]]
        stride = median_low(sizes) if min(sizes) >= _LEAST_STRIDE else 1
        for index, size in zip(numbered, sizes, strict=False):
            gaps[index] = max(round(size / stride) - 1, 0)
    return gaps
