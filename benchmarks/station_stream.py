"""Real boards filmed by a simulated ordinary camera and joined again, against the same boards as one picture.

python benchmarks/station_stream.py ../shared/data/boards/vsb-whole/images
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from woodlens.boards.inspection import Inspector
from woodlens.core.kinds import is_knot
from woodlens.station.line.sources.stitching import OverlapJoiner

PIXEL_MM, ROWS, COLUMNS = 0.4, 640, 480
BELT = (22, 24, 24)


def on_a_belt(folder):
    board = Inspector(scale=(0.06, 0.15), frames=True).scan(folder)
    wood = cv2.resize(board.picture, (round(board.width_mm / PIXEL_MM), round(board.length_mm / PIXEL_MM)))
    left = (COLUMNS - wood.shape[1]) // 2
    sides = (ROWS + 50, ROWS + 50, left, COLUMNS - left - wood.shape[1])
    return cv2.copyMakeBorder(wood, *sides, cv2.BORDER_CONSTANT, value=BELT)


def film(belt, path, rng):
    """MPEG-4, with dark corners and noise, at 20 to 120 mm a frame, and with up to two stops of 15 frames."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (COLUMNS, ROWS))
    light = (1 - 0.25 * np.linspace(-1, 1, ROWS, dtype=np.float32) ** 2)[:, None, None]
    top, count = 0.0, 0
    while top + ROWS < len(belt):
        frame = cv2.getRectSubPix(belt, (COLUMNS, ROWS), ((COLUMNS - 1) / 2, top + (ROWS - 1) / 2))[..., ::-1]
        video.write((frame * light + 2 * rng.standard_normal((ROWS, COLUMNS, 1), np.float32)).clip(0, 255).astype("B"))
        count += 1
        top += 0 if 20 <= count % 40 < 35 and count < 80 else (70 + 50 * np.sin(count / 5)) / PIXEL_MM
    video.release()
    return count


def join(path):
    capture, joiner, boards = cv2.VideoCapture(str(path)), OverlapJoiner(None), []
    while (frame := capture.read()[1]) is not None:
        boards += joiner.add(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    return [*boards, *joiner.finish()]


def knots(board, least_mm):
    return np.array(
        [np.mean(each.along_mm) for each in board.defects if is_knot(each.kind) and each.size_mm >= least_mm]
    )


def main():
    inspector = Inspector(scale=PIXEL_MM, along="y")
    print("| board | length, mm | joined, mm | knots of 10 mm and more | largest shift, mm | CPU ms a frame |")
    print("| --- " * 6 + "|")
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        belt = on_a_belt(folder)
        with tempfile.TemporaryDirectory() as scratch:
            frames = film(belt, Path(scratch, "belt.mp4"), np.random.default_rng(0))
            started = time.process_time()
            boards = join(Path(scratch, "belt.mp4"))
            seconds = time.process_time() - started
        assert [board.problem for board in boards] == [None], [board.problem for board in boards]
        whole, joined = inspector.scan(belt[ROWS:-ROWS]), inspector.scan(boards[0].picture)
        shifts = np.abs(knots(whole, 10)[:, None] - knots(joined, 0)).min(axis=1)
        found = shifts[shifts < 15]
        cells = f"{whole.length_mm:,.0f} | {joined.length_mm:,.0f} | {len(found)} of {len(shifts)} | {found.max():.1f}"
        print(f"| {folder.name} | {cells} | {1000 * seconds / frames:.1f} |")


if __name__ == "__main__":
    main()
