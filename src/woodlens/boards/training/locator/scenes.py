"""Random scenes, each with the outlines of the boards in it."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from woodlens.boards.locate.straighten import translation
from woodlens.boards.training.locator import textures
from woodlens.boards.training.locator.materials import Materials
from woodlens.boards.training.locator.textures import Size, blend, coverage, noise, pick, shade, wobble
from woodlens.boards.training.surfaces import between
from woodlens.core import Array, Picture

_EDGE_POINTS = 32


class Scene(NamedTuple):
    picture: Picture
    # A polygon for each board, in pixels.
    outlines: list[Array]


class _Pose(NamedTuple):
    size: Size
    # 3 x 3, from the board's pixels to the scene's.
    to_scene: Array


def draw_scene(rng: Generator, materials: Materials, size: Size) -> Scene:
    """A scene at the size of a thumbnail, at least as high as it is wide."""
    kind = rng.random()
    if kind < 0.13:
        scene = Scene(_without_wood(rng, materials, size), [])
    elif kind < 0.16 and size[1] < 2 * size[0]:
        scene = _scanned_frame(rng, materials, size)
    elif kind < 0.35:
        scene = _tight_crop(rng, materials, size)
    else:
        scene = _boards_on_ground(rng, materials, size)
    return scene._replace(picture=_photographed(rng, scene.picture))


def draw_close_scene(rng: Generator, materials: Materials, size: Size) -> Scene:
    """A larger scene of boards whose edges are easily confused with a joint, a shadow, bark or the ground's grain."""
    poses = _poses(rng, size, pick(rng, (1,) * 9 + (2,)), both_edges=True)
    kind, coarse = rng.random(), tuple(np.divide(size, between(rng, 1, 2)).astype(int).tolist())
    if kind < 0.45:
        picture = textures.wooden_ground(rng, materials, coarse, poses[0].size[0])
    else:
        picture = textures.belt(rng, coarse) if kind < 0.53 else textures.not_wood(rng, materials, coarse)
    picture = cv2.resize(picture, size)
    if rng.random() < 0.15:
        picture = _with_machinery(rng, materials, picture)

    outlines: list[Array] = []
    for pose in poses:
        if rng.random() < 0.5:
            face = textures.board_face(rng, materials, pose.size, np.array(cv2.mean(picture)[:3]))
        else:
            face = textures.clear_wood(rng, materials, pose.size, pose.size[0])
        if not outlines and rng.random() < 0.45:
            colour = np.array(cv2.mean(face)[:3]) * rng.uniform(0.55, 1.15) * rng.normal(1, 0.04, 3)
            picture = textures.recolour(picture, colour + (colour.mean() - colour) * rng.uniform(0, 0.5), 1)
        if not outlines and rng.random() < 0.45:
            picture = _with_joint(rng, picture, pose)
        shape = _board_shape(rng, pose.size)
        if rng.random() < 0.25:
            shape[:, 0] += rng.uniform(0, 0.03) * pose.size[0] * np.sin(math.pi * shape[:, 1] / pose.size[1])
        picture, outline = _lay(rng, picture, textures.with_worn_edge(rng, materials, face), pose, shape)
        outlines.append(outline)
    if rng.random() < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 1.8))
    return Scene(_photographed(rng, picture), outlines)


def draw_patch(rng: Generator, materials: Materials, side: int, *, is_wood: bool) -> Picture:
    """A square close view of wood whose grain runs either way, or of anything else."""
    size = (side, side)
    if not is_wood:
        picture = textures.belt(rng, size) if rng.random() < 0.06 else textures.not_wood(rng, materials, size)
        picture = _with_machinery(rng, materials, picture) if rng.random() < 0.2 else picture
    elif rng.random() < 0.5:
        picture = textures.clear_wood(rng, materials, size, side * between(rng, 0.8, 3))
    else:
        picture = textures.board_face(rng, materials, size, textures.any_colour(rng))
    return _photographed(rng, cv2.transpose(picture) if rng.random() < 0.5 else picture)


def _without_wood(rng: Generator, materials: Materials, size: Size) -> Picture:
    if rng.random() < 0.45:
        return textures.not_wood(rng, materials, size)
    picture = textures.belt(rng, size) if rng.random() < 0.6 else textures.not_wood(rng, materials, size)
    if rng.random() < 0.5:
        return _with_machinery(rng, materials, picture)
    # Something of a board's shape.
    pose = _poses(rng, size, 1, both_edges=False)[0]
    return _lay(rng, picture, textures.not_wood(rng, materials, pose.size), pose, _board_shape(rng, pose.size))[0]


def _scanned_frame(rng: Generator, materials: Materials, size: Size) -> Scene:
    frame, left, right = pick(rng, materials.frames)
    left_px, right_px = (column * size[0] / frame.shape[1] for column in (left, right))
    outline = np.array([(left_px, -9), (right_px, -9), (right_px, size[1] + 9), (left_px, size[1] + 9)])
    return Scene(cv2.resize(frame, size), [outline])


def _tight_crop(rng: Generator, materials: Materials, size: Size) -> Scene:
    """Wood that fills the picture, or leaves only slivers of ground."""
    width, height = size
    ground = textures.belt(rng, size) if rng.random() < 0.6 else textures.not_wood(rng, materials, size)
    is_across = height < 2 * width and rng.random() < 0.35
    across, along = size[::-1] if is_across else size
    is_whole = rng.random() < 0.75
    own = (int(across * (1.1 if is_whole else rng.uniform(0.88, 1.05))), int(along * rng.uniform(0.97, 1.2)))
    turn = is_across * math.pi / 2 + rng.normal(0, 0.015) * across / along
    shift = rng.normal(0, 0.02, 2) * min(size)
    if is_whole:
        own, shift = (own[0], int(along * 1.1)), np.zeros(2)
        if height < 2 * width and rng.random() < 0.15:
            own, turn = (math.ceil(math.hypot(*size)) + 8,) * 2, rng.uniform(0, math.pi)
    pose = _Pose(
        own, translation(*(np.divide(size, 2) + shift)) @ _turned(turn) @ translation(-own[0] / 2, -own[1] / 2)
    )
    face = textures.board_face(rng, materials, own, np.array(cv2.mean(ground)[:3]))
    picture, outline = _lay(rng, ground, face, pose, np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * own)
    return Scene(picture, [outline])


def _boards_on_ground(rng: Generator, materials: Materials, size: Size) -> Scene:
    kind = rng.random()
    is_wooden = kind < 0.45
    poses = _poses(rng, size, pick(rng, (1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 5)), both_edges=is_wooden)
    if is_wooden:
        picture = textures.wooden_ground(rng, materials, size, poses[0].size[0])
    else:
        picture = textures.belt(rng, size) if kind < 0.62 else textures.not_wood(rng, materials, size)
    if rng.random() < 0.15:
        # The bench ends, and the floor shows.
        picture = blend(picture, textures.not_wood(rng, materials, size), coverage(size, _beyond_a_line(rng, size)))
    if rng.random() < 0.25:
        picture = _with_machinery(rng, materials, picture)

    outlines: list[Array] = []
    ground_colour = np.array(cv2.mean(picture)[:3])
    # Boards that lie together are mostly of one species.
    shared_colour = textures.wood_colour(rng) if len(poses) > 1 and rng.random() < 0.6 else None
    for pose in poses:
        is_decoy = len(outlines) > 0 and rng.random() < 0.12
        if is_decoy:
            face = textures.not_wood(rng, materials, pose.size)
        else:
            face = textures.board_face(rng, materials, pose.size, ground_colour)
        if shared_colour is not None:
            face = textures.recolour(face, shared_colour * rng.uniform(0.9, 1.1), 1)
        elif is_wooden and rng.random() < 0.15:
            face = textures.recolour(face, ground_colour * rng.uniform(0.8, 1.3), 1)
        picture, outline = _lay(rng, picture, face, pose, _board_shape(rng, pose.size))
        outlines += [] if is_decoy else [outline]
    if rng.random() < 0.12:
        _add_clutter(rng, picture, poses[0].size[0] / 3)
    return Scene(picture, outlines)


def _poses(rng: Generator, size: Size, count: int, *, both_edges: bool) -> list[_Pose]:
    """Boards side by side, or end to end. With `both_edges`, the first one's edges are both in the picture."""
    is_strip = size[1] > 2 * size[0]
    turn = rng.normal(0, 0.1) * size[0] / size[1] * (rng.random() < 0.7)
    if not is_strip and rng.random() < 0.45:
        turn = rng.uniform(0, math.pi) if rng.random() < 0.7 else turn + math.pi / 2
    sine, cosine = abs(math.sin(turn)) + 1e-6, abs(math.cos(turn)) + 1e-6
    room_along, room_across = min(size[0] / sine, size[1] / cosine), min(size[0] / cosine, size[1] / sine)
    share = rng.uniform(0.35, 0.85) if rng.random() < (0.8 if is_strip else 0.4) else between(rng, 0.07, 0.55)
    width = max(room_across * share / count**0.8, 7)
    length = room_along * (rng.uniform(1, 1.4) if rng.random() < 0.25 else rng.uniform(0.4, 0.97))
    length = max(length, width * rng.uniform(0.8, 1.5))

    shift_across = rng.uniform(-1, 1) * max(room_across - count * width, 0) * (0.35 if both_edges else 0.55)
    shift_along = rng.uniform(-0.5, 0.5) * (room_along - length if rng.random() < 0.8 else 0.7 * room_along)
    tilt = np.eye(3)
    if rng.random() < 0.3:
        tilt[2, :2] = rng.normal(0, 0.22, 2).clip(-0.45, 0.45) / max(size)
    to_scene = translation(size[0] / 2, size[1] / 2) @ tilt @ _turned(turn)

    poses, is_alike, is_in_line = [], rng.random() < 0.5, count > 1 and rng.random() < 0.15
    x, y = shift_across - (1 if is_in_line else count) * width / 2, shift_along
    if is_in_line:
        length /= count
        y -= (count - 1) * length / 2
    for _ in range(count):
        own = np.multiply((width, length), 1 if is_alike or count == 1 else rng.uniform(0.7, 1.1, 2))
        own_width, own_length = max(int(own[0]), 7), max(int(own[1]), 7)
        gap = max(width * between(rng, 0.015, 0.7), 0.7)
        stagger = 0 if is_in_line or count == 1 else length * rng.normal(0, pick(rng, (0.003, 0.05)))
        lean = rng.uniform(-0.5, 0.5) * gap / length * (count > 1)
        placed = translation(x, y + stagger) @ _turned(lean) @ translation(0, -own_length / 2)
        poses.append(_Pose((own_width, own_length), to_scene @ placed))
        x, y = (x, y + 1.05 * length + gap) if is_in_line else (x + own_width + gap, y)
    return poses


def _board_shape(rng: Generator, size: Size) -> Array:
    """A polygon within `size`: mostly all of it, but also tapered, crooked, broken or with live edges."""
    along = np.linspace(0, 1, _EDGE_POINTS)
    insets = np.zeros((2, _EDGE_POINTS))
    if rng.random() < 0.1:
        insets += rng.uniform(0, 0.22, (2, 1)) * rng.integers(2, size=(2, 1)) * along
    if rng.random() < 0.08:
        bow = 4 * along * (1 - along)
        insets += rng.uniform(0.03, 0.25) * np.array([bow, 1 - bow])
    if rng.random() < 0.08:
        start, steepness = rng.uniform(0.1, 0.9), between(rng, 3, 40)
        stop = start + rng.uniform(0.1, 1.5)
        insets[0] += rng.uniform(0.08, 0.4) * (steepness * np.minimum(along - start, stop - along)).clip(0, 1)
    for edge in insets:
        if rng.random() < 0.07:
            edge += rng.uniform(0.02, 0.07) * (1.5 + wobble(rng, _EDGE_POINTS, int(rng.integers(3, 12)))).clip(0)
    insets = insets.clip(0, 0.42)
    points = np.column_stack([np.append(insets[0], 1 - insets[1, ::-1]), np.append(along, along[::-1])]) * size
    if rng.random() < 0.1:
        # An end that is not cut square.
        points[:_EDGE_POINTS, 1] = points[:_EDGE_POINTS, 1].clip(min(rng.uniform(0, 0.4) * size[0], size[1] / 4))
    return points


def _lay(rng: Generator, ground: Picture, face: Picture, pose: _Pose, shape: Array) -> tuple[Picture, Array]:
    """The ground with a board and its shadow on it, and the board's outline."""
    size = ground.shape[1], len(ground)
    outline = cv2.perspectiveTransform(shape[None].astype(np.float64), pose.to_scene)[0]
    cover = coverage(size, outline)
    centred = translation(-0.5, -0.5) @ pose.to_scene @ translation(0.5, 0.5)
    warped = cv2.warpPerspective(face, centred, size, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.55:
        reach = min(pose.size[0], 100) * between(rng, 0.02, 0.2)
        offset = rng.normal(0, reach * 0.7, 2)
        shadow = cv2.blur(
            cv2.warpAffine(cover, translation(*offset)[:2], size), (int(reach * rng.uniform(0, 2)) + 2,) * 2
        )
        ground = shade(ground, 1 - np.float32(rng.uniform(0.15, 0.7)) * shadow)
        if rng.random() < 0.15:
            # The board's own side shows, and is not part of its face.
            side = cv2.warpAffine(cover, translation(*offset * 0.6)[:2], size)
            ground = blend(ground, cv2.convertScaleAbs(warped, alpha=rng.uniform(0.35, 0.7)), side)
    return blend(ground, warped, cover), outline


def _with_joint(rng: Generator, ground: Picture, pose: _Pose) -> Picture:
    """A joint in the floor, or the end of a plank or a mat, that runs close beside an edge or an end of the board."""
    width, length = pose.size
    gap, breadth = width * rng.uniform(-0.02, 0.22), width * between(rng, 0.008, 0.06)
    lean = rng.normal(0, 0.05) * width * (rng.random() < 0.5)
    is_beside_end, is_opposite = rng.random() < 0.2, rng.random() < 0.5
    size = ground.shape[1], len(ground)
    gain = np.ones(size[::-1], np.float32)
    joint = rng.uniform(0.1, 0.8) if rng.random() < 0.85 else rng.uniform(1.2, 1.8)
    for far, level in ((breadth, joint), (3 * width, np.exp(rng.normal(0, pick(rng, (0, 0.1, 0.3)))))):
        band = np.array([(-gap - lean, -0.5), (-gap + lean, 1.5), (-gap - far + lean, 1.5), (-gap - far - lean, -0.5)])
        band = band[:, ::-1] * (width, 1) if is_beside_end else band * (1, length)
        band = pose.size - band if is_opposite else band
        gain *= 1 + np.float32(level - 1) * coverage(size, cv2.perspectiveTransform(band[None], pose.to_scene)[0])
    return shade(ground, cv2.GaussianBlur(gain, (0, 0), between(rng, 0.3, 2)))


def _beyond_a_line(rng: Generator, size: Size) -> Array:
    """A polygon that covers one side of the picture."""
    normal = np.exp(1j * (rng.integers(4) * math.pi / 2 + rng.normal(0, 0.1)))
    distance = rng.uniform(0.25, 0.48) * (abs(normal.real) * size[0] + abs(normal.imag) * size[1])
    corners = complex(*size) / 2 + normal * (distance + max(size) * np.array([-1j, 1j, 1 + 1j, 1 - 1j]))
    return np.column_stack([corners.real, corners.imag])


def _with_machinery(rng: Generator, materials: Materials, picture: Picture) -> Picture:
    """Rails, rollers, panels, tools and lamps."""
    width, height = size = picture.shape[1], len(picture)
    tint = textures.any_colour(rng) if rng.random() < 0.5 else np.full(3, 200)
    for _ in range(rng.integers(1, 6)):
        is_upright, breadth = rng.random() < 0.6, int(min(size) * between(rng, 0.02, 0.35)) + 2
        x, y = int(rng.integers(width - 2)), int(rng.integers(height - 2))
        is_long = rng.random() < 0.6
        extent = slice(None) if is_long else slice(y if is_upright else x, None)
        part = picture[extent, x : x + breadth] if is_upright else picture[y : y + breadth, extent]
        own = part.shape[1], len(part)
        if rng.random() < 0.3:
            part[:] = textures.not_wood(rng, materials, own)
        else:
            cells = (between(rng, 1, 30), 900)[:: 1 if is_upright else -1]
            gleam = 1 + rng.uniform(0.02, 0.25) * noise(rng, own, *cells)
            # Streaked metal in the colour of wood could not be told from wood.
            colour = tint if tint[2] > 0.92 * tint[0] else tint[::-1]
            part[:] = shade(textures.plain(own, colour * rng.uniform(0.15, 1.2)), gleam)
    _add_clutter(rng, picture, min(size) / 3)
    if rng.random() < 0.35:
        lamps = (noise(rng, size, *[min(size) * rng.uniform(0.15, 0.5)] * 2) - rng.uniform(0.5, 1.3)).clip(0, 1)
        picture = blend(picture, textures.plain(size, 200 + tint / 3), lamps * lamps)
    return picture


def _add_clutter(rng: Generator, picture: Picture, largest: float) -> None:
    for _ in range(rng.integers(6)):
        box = (rng.random(2) * picture.shape[1::-1], largest * rng.uniform(0.05, 1, 2), rng.uniform(0, 180))
        colour = textures.any_colour(rng).tolist()
        if rng.random() < 0.5:
            cv2.ellipse(picture, (box[0].tolist(), box[1].tolist(), box[2]), colour, cv2.FILLED, cv2.LINE_AA)
        else:
            corners = cv2.boxPoints((box[0].tolist(), box[1].tolist(), box[2])).astype(np.int32)
            cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA)


def _photographed(rng: Generator, picture: Picture) -> Picture:
    """Uneven light, shadows, a colour cast or no colour, blur, noise and compression."""
    size = picture.shape[1], len(picture)
    if rng.random() < 0.75:
        light = np.exp(rng.uniform(0.03, 0.3) * noise(rng, size, *[max(size) * rng.uniform(0.4, 1.5)] * 2))
        if rng.random() < 0.3:
            # The shadow of a hand, or of the phone.
            blob = noise(rng, size, *(min(size) * rng.uniform(0.3, 1.5, 2)))
            light *= 1 - np.float32(rng.uniform(0.2, 0.65)) * ((blob - 0.5) * between(rng, 1.5, 20)).clip(0, 1)
        picture = shade(picture, light)
    saturation = 0 if rng.random() < 0.08 else rng.uniform(0.65, 1.25)
    cast = np.exp(rng.normal(0, pick(rng, (0.02, 0.05, 0.14)), 3)) if saturation else np.ones(3)
    exposure = between(rng, 0.3, 1.5) if rng.random() < 0.25 else rng.uniform(0.85, 1.15)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    picture = cv2.transform(picture, exposure * cast[:, None] * mixing)
    focus = rng.random()
    if focus < 0.45:
        soft = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.4, 1.1))
        picture = soft if focus < 0.25 else cv2.addWeighted(picture, 1.8, soft, -0.8, 0)
    if rng.random() < 0.4:
        grain = rng.standard_normal(size[::-1], np.float32) * np.float32(between(rng, 0.7, 5))
        picture = cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return picture


def _turned(angle: float) -> Array:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
