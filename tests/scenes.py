"""Boards laid on backgrounds, as a camera would see them, with the truth known."""

from functools import cache

import cv2
import numpy as np

from woodlens.boards.demo_board import BELT, Flaw, draw_wood, on_belt

PIXEL_MM = 0.5
LENGTH_MM, WIDTH_MM = 700, 140
KNOTS = (Flaw("dead_knot", 120, 40, 18, 20), Flaw("dead_knot", 350, 95, 22, 24), Flaw("dead_knot", 590, 60, 14, 16))
BACKGROUNDS = ("belt", "concrete", "white bench", "green mat", "tiles", "brown bench")


@cache
def wood(length_mm=LENGTH_MM, flaws=KNOTS):
    return draw_wood(length_mm, WIDTH_MM, flaws, pixel_mm=PIXEL_MM)


def belt_picture(length_mm=LENGTH_MM, flaws=KNOTS):
    return on_belt(wood(length_mm, flaws), 30)


def background(name, width, height, seed=0):
    rng = np.random.default_rng(seed)

    def noise(size, spread):
        coarse = rng.normal(0, spread, (height // size + 2, width // size + 2)).astype(np.float32)
        return cv2.resize(coarse, (width, height))[..., None]

    colours = {
        "belt": BELT, "concrete": (138, 136, 130), "white bench": (238, 238, 240), "green mat": (40, 110, 70),
        "tiles": (185, 185, 180), "brown bench": (105, 72, 45), "cardboard": (186, 146, 102),
    }  # fmt: skip
    picture = np.float32(colours[name]) * (1 + noise(2, 0.05 if name == "concrete" else 0.015) + noise(150, 0.04))
    if name == "concrete":
        for _ in range(12):
            cv2.circle(
                picture,
                (int(rng.integers(width)), int(rng.integers(height))),
                int(rng.integers(4, 14)),
                (45, 40, 35),
                -1,
            )
    if name == "tiles":
        for offset in range(3):
            picture[offset::170], picture[:, offset::170] = 70, 70
    return picture.clip(0, 255).astype(np.uint8)


def lay(board, ground, to_ground):
    """Paste a board by a 3 x 3 map from its pixels to the background's."""
    size = ground.shape[1::-1]
    cover = cv2.warpPerspective(np.ones(board.shape[:2], np.float32), to_ground, size)[..., None]
    warped = cv2.warpPerspective(board, to_ground, size, borderMode=cv2.BORDER_REPLICATE)
    return (warped * cover + ground * (1 - cover)).astype(np.uint8)


def turned(board, size, degrees, shift=(0, 0)):
    """The map that lays a board in the middle of a picture, turned."""
    matrix = cv2.getRotationMatrix2D((board.shape[1] / 2, board.shape[0] / 2), degrees, 1)
    matrix[:, 2] += np.subtract(size, board.shape[1::-1]) / 2 + shift
    return np.vstack([matrix, (0, 0, 1)])


def two_boards(ground, gap_px):
    """The knotty board, and to its right a shorter, clear one."""
    picture = background(ground, 900, 1600)
    for side, board in ((-1, wood()), (1, wood(600, ()))):
        picture = lay(board, picture, turned(board, (900, 1600), 0, (side * (board.shape[1] + gap_px) / 2, 0)))
    return picture


def with_edge(board, ground, edge_mm):
    """Lay a board whose left edge goes through these (along, across) points."""
    size = ground.shape[1::-1]
    to_ground = turned(board, size, 0)
    points = np.array([(0, -5), *edge_mm, (edge_mm[-1][0], -5)])[:, ::-1] / PIXEL_MM + to_ground[:2, 2]
    missing = cv2.fillPoly(np.zeros(ground.shape[:2], np.uint8), [points.round().astype(np.int32)], 1)
    return np.where(missing[..., None], ground, lay(board, ground, to_ground))


def bark(width, height):
    rng = np.random.default_rng(0)
    plates = sum(
        cv2.resize(rng.normal(0, 0.2, (height // (2 * size), width // size)), (width, height)) for size in (2, 5, 12)
    )
    return (np.exp(plates)[..., None] * (92, 66, 46)).clip(0, 255).astype(np.uint8)


def photographed(board, size, rotation_degrees, distance):
    """The map of a phone's camera, tilted by a rotation vector, `distance` board pixels from the board's middle."""
    focal = 26 / 43.27 * np.hypot(*size)
    rotation = cv2.Rodrigues(np.radians(np.array(rotation_degrees, float)))[0]
    lens = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    centred = [[1, 0, -board.shape[1] / 2], [0, 1, -board.shape[0] / 2], [0, 0, 1]]
    return lens @ np.column_stack([rotation[:, :2], (0, 0, distance)]) @ centred


def big_knots(board, least_mm=10):
    """The middle (along, across) and the size of each knot."""
    knots = [defect for defect in board.defects if defect.kind.endswith("knot") and defect.size_mm >= least_mm]
    return np.array([(np.mean(knot.along_mm), np.mean(knot.across_mm), knot.size_mm) for knot in knots]).reshape(-1, 3)


def as_bayer(picture, pattern="RGGB"):
    """What a colour sensor records: one channel at each pixel."""
    raw = np.empty(picture.shape[:2], picture.dtype)
    for place, colour in enumerate(pattern):
        raw[place // 2 :: 2, place % 2 :: 2] = picture[place // 2 :: 2, place % 2 :: 2, "RGB".index(colour)]
    return raw
