"""Drawn defects, for the kinds that no public data set labels, and harmless marks that look like them.

To add a kind, write a function that draws it and labels it, and add it to `DRAWINGS`.
"""

import string
from collections.abc import Callable, Collection, Mapping, Sequence

import cv2
import numpy as np

from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.boards.training.canvas import Canvas, gains
from woodlens.boards.training.examples import LEAST_TO_ASSESS
from woodlens.boards.training.surfaces import GRAIN_TINTS
from woodlens.core import AREA_KINDS, UNKNOWN, Array, Region, is_knot
from woodlens.io import fill_outline

# The kinds that are drawn, besides `AREA_KINDS`.
DRAWN_OBJECTS = ("crack", "hole", "insect_hole")
_WIDEST_INSECT_HOLE_MM = 3.5
# Red, green and blue, as multiples of the wood's own: lichen, grey bark, brown bark and red inner bark.
_BARK_TINTS = np.array([(0.72, 1.02, 1.8), (0.85, 1, 1.4), (1.05, 0.92, 0.9), (1.25, 0.85, 0.65)])
# Woods that a photo's own colours are divided by: spruce, oak and walnut.
_WOOD_COLOURS = np.array([(225, 190, 140), (180, 140, 95), (130, 95, 70)])
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def not_drawn(label_counts: Mapping[str, int], object_kinds: Collection[str]) -> set[str]:
    """The drawings that would contradict a model that finds such things as objects, from the user's own labels."""
    taught = {kind for kind in object_kinds if label_counts.get(kind, 0) >= LEAST_TO_ASSESS or kind in AREA_KINDS}
    return taught - set(DRAWN_OBJECTS)


def draw_defect(canvas: Canvas, *, without: Collection[str] = ()) -> None:
    """Draw and label one random defect. `without` names drawings to leave out."""
    _choose(canvas, [drawing for name, drawings in DRAWINGS.items() if name not in without for drawing in drawings])


def draw_harmless(canvas: Canvas) -> None:
    """Draw something that sound wood often shows, which the detector must learn to pass over."""
    _choose(canvas, _HARMLESS)


def _choose(canvas: Canvas, drawings: Sequence[tuple[Callable[[Canvas], None], float]]) -> None:
    weights = np.array([weight for _, weight in drawings])
    drawings[canvas.rng.choice(len(drawings), p=weights / weights.sum())][0](canvas)


def _bark(canvas: Canvas, darkness: float, roughness: float, *, from_photo: float) -> Array:
    rng = canvas.rng
    first, second = rng.dirichlet(np.full(len(_BARK_TINTS), 0.4), 2) @ _BARK_TINTS * darkness
    if canvas.photos.bark and rng.random() < from_photo:
        photo = canvas.photo(canvas.photos.bark)
        own = rng.dirichlet((3, 2, 0.5)) @ _WOOD_COLOURS / np.sqrt(darkness)
        return cv2.transform(photo, np.diag(1 / own if rng.random() < 0.4 else first / cv2.mean(photo)[:3]))
    blend = np.clip(0.5 + 0.5 * canvas.noise(canvas.between(2, 12), canvas.between(8, 50)), 0, 1)
    return gains(blend, np.log(second / first)) * gains(canvas.texture(), [roughness] * 3) * first.astype(np.float32)


def _grain_tint(canvas: Canvas) -> Array:
    return canvas.rng.dirichlet(np.full(len(GRAIN_TINTS), 0.7)) @ GRAIN_TINTS


def _wane(canvas: Canvas) -> None:
    """The log's round side along an edge: with its bark, without it, or in deep shadow."""
    rng, inward = canvas.rng, canvas.from_edge()
    widest, length = canvas.between(4, 70), canvas.between(60, 3000)
    along = canvas.somewhere()[1] / (length / 2)
    width = widest * (1 - along**2) * (1 + rng.uniform(0, 0.15) * canvas.wander(canvas.between(15, 90)))
    depth = width - inward + rng.uniform(0, 0.6) * canvas.noise(2, 5)
    cover = np.clip(depth / canvas.between(0.3, 1.5) + 0.5, 0, 1) * (width > 0)
    if rng.random() < 0.25:
        colour = _bark(canvas, rng.uniform(0.45, 0.85), rng.uniform(0.05, 0.2), from_photo=0.1)
    else:
        colour = _bark(canvas, canvas.between(0.15, 0.85), rng.uniform(0.1, 0.5), from_photo=0.75)
    canvas.paint(cover, colour)
    # It falls away from the lamp, and a line of inner bark often marks where it starts.
    shade = rng.uniform(0, 0.9) * np.clip(depth / widest, 0, 1)
    shade += rng.uniform(0, 1) * np.exp(-np.square(depth / canvas.between(0.5, 2)))
    canvas.tint(shade * cover, -_grain_tint(canvas))
    canvas.label("wane", cover)


def _bark_pocket(canvas: Canvas) -> None:
    width = canvas.between(5, 35)
    cover = canvas.patch(width, width * canvas.between(2, 8), lean=0.25, soft_mm=canvas.between(0.4, 2), ragged=0.2)
    canvas.paint(cover, _bark(canvas, canvas.between(0.12, 0.45), canvas.rng.uniform(0.25, 0.6), from_photo=0.6))
    canvas.label("bark_pocket", cover)


def _decayed_part(canvas: Canvas, soft_mm: float) -> Array:
    width = canvas.between(20, 400)
    return canvas.patch(width, width * canvas.between(1.5, 6), lean=0.15, soft_mm=soft_mm, ragged=0.2)


def _rot(canvas: Canvas) -> None:
    """Mottled wood: dark and checked into cubes by brown rot, or bleached between black zone lines by white rot."""
    rng, cover = canvas.rng, _decayed_part(canvas, canvas.between(1, 7))
    is_white = rng.random() < 0.3
    colour = _bark(canvas, rng.uniform(0.9, 1.3) if is_white else rng.uniform(0.3, 0.7), 0.22, from_photo=0)
    if is_white or rng.random() < 0.25:
        zones = canvas.noise(canvas.between(5, 16), canvas.between(10, 50)) + 0.12 * canvas.noise(1.5, 3)
        colour *= gains(np.exp(-np.square(zones * canvas.between(5, 14))), [-rng.uniform(0.8, 2)] * 3)
    elif rng.random() < 0.5:
        size = canvas.between(4, 14)
        checks = np.minimum(np.abs(canvas.noise(size, 8 * size)), np.abs(canvas.noise(4 * size, size)))
        colour *= gains(np.exp(-np.square(checks * 9)), [-rng.uniform(0.6, 1.8)] * 3)
    canvas.paint(cover * rng.uniform(0.6, 1), colour)
    canvas.label("rot", cover)


def _pocket_rot(canvas: Canvas) -> None:
    """Many small lenses along the grain, lined with white fibres or eaten hollow."""
    rng, cover = canvas.rng, _decayed_part(canvas, 8)
    rows, columns = cover.shape
    pale, hollow = np.zeros((2, rows, columns), np.uint8)
    size, slenderness, share_hollow = canvas.between(0.9, 3), canvas.between(2.5, 7), rng.uniform(0.15, 0.7)
    count = int(canvas.between(0.6, 2.4) / np.sqrt(size) * cover.size * np.prod(WORKING_SCALE) / 100)
    lean = rng.normal(0, 3)
    for x, y, across, along, chance in rng.random((count, 5)).tolist():
        if cover[int(y * rows), int(x * columns)] > 0.5:
            width = size * 0.5 * 3**across
            axes = np.divide((width, size * slenderness * 0.5 * 3**along), WORKING_SCALE)
            cv2.ellipse(pale, ((x * columns, y * rows), axes.tolist(), lean), (120 + 135 * along,), -1, cv2.LINE_AA)
            if chance < share_hollow:
                inner = ((x * columns, y * rows), (axes * (0.35 + 0.5 * across)).tolist(), lean)
                cv2.ellipse(hollow, inner, (130 + 125 * across,), -1, cv2.LINE_AA)
    fibres = np.clip(1 + 0.3 * canvas.noise(0.6, 4), 0, 1.5) / 255
    canvas.tint(pale * fibres, canvas.between(0.22, 0.6) * _grain_tint(canvas))
    canvas.tint(hollow * fibres, -canvas.between(0.7, 2) * _grain_tint(canvas))
    canvas.tint(cover, -rng.uniform(0, 0.2) * _grain_tint(canvas))
    canvas.label("rot", cover)


def _stain(canvas: Canvas) -> None:
    """A blot of water, oil, glue or dye, through which the grain still shows."""
    rng = canvas.rng
    is_wet = rng.random() < 0.5
    for _ in range(rng.integers(1, 3)):
        width = canvas.between(5, 35)
        soft_mm = canvas.between(0.4, 1.8) if is_wet else width * canvas.between(0.05, 0.35)
        length = width * canvas.between(1, 8 if rng.random() < 0.2 else 2.5)
        cover = canvas.patch(width, length, lean=2, soft_mm=soft_mm, ragged=rng.uniform(0, 0.2))
        if is_wet:
            # A film of liquid also hides some of the grain, and leaves a tide line.
            canvas.paint(cover * rng.uniform(0, 0.55), cv2.blur(canvas.colours, (15, 7)))
            rim = rng.uniform(0, 2.5) * cover * (1 - cover)
            canvas.tint(cover + rim, -canvas.between(0.12, 0.5) * (_grain_tint(canvas) + rng.normal(0, 0.2, 3)))
        else:
            hue = rng.normal(0, 1, 3)
            hue = (hue - hue.max() * rng.uniform(0.6, 1.2)) / np.ptp(hue) * canvas.between(0.22, 0.9)
            canvas.tint(cover * (1 + rng.uniform(0, 0.25) * canvas.texture()), hue)
        canvas.label("stain", cover)


def _mineral_streak(canvas: Canvas) -> None:
    """A dark streak with soft sides, from iron or from the tree's own minerals."""
    width = canvas.between(3, 14)
    cover = canvas.patch(width, canvas.between(50, 300), lean=0.08, soft_mm=width * 0.5, ragged=0.15)
    fibres = 1 + 0.3 * canvas.noise(0.7, 20)
    canvas.tint(cover * fibres, -canvas.between(0.45, 1.2) * np.array([1, 0.95, canvas.rng.uniform(0.5, 0.9)]))
    canvas.label("stain", cover)


def _blue_stain(canvas: Canvas) -> None:
    """Blue-grey streaks that follow the sapwood."""
    rng, width = canvas.rng, canvas.between(8, 70)
    cover = canvas.patch(width, width * canvas.between(4, 25), lean=0.02, soft_mm=canvas.between(1.5, 8), ragged=0.2)
    streaks = np.clip(1 + rng.uniform(0.15, 0.45) * canvas.noise(canvas.between(1, 5), canvas.between(20, 150)), 0, 2)
    canvas.tint(cover * streaks, -canvas.between(0.3, 0.8) * np.array([1, 0.72, 0.15]) - rng.uniform(0, 0.12))
    canvas.label("blue_stain", cover)


def _split(canvas: Canvas) -> None:
    """An open crack. It may slant, run the whole length, or open like a wedge towards an end."""
    rng, (x, y) = canvas.rng, canvas.somewhere()
    widest, along = canvas.between(0.45, 5), y / (canvas.between(30, 900) / 2)
    path = rng.normal(0, 0.3 if rng.random() < 0.2 else 0.07) * y + rng.uniform(0, 0.25) * canvas.wander(4)
    path += canvas.between(0.2, 3) * cv2.blur(canvas.wander(canvas.between(30, 120)), (1, 25))
    taper = np.sqrt(np.maximum(1 - along**2, 0)) * np.clip(1 + rng.uniform(-1, 1) * along, 0.3, 2)
    half = np.maximum(widest / 2 * taper * (1 + rng.uniform(0, 0.25) * canvas.wander(canvas.between(5, 40))), 0)
    sideways, pixel_mm = x - path, WORKING_SCALE.x_mm
    cover = np.clip((half - np.abs(sideways)) / pixel_mm + 0.5, 0, 1) * np.minimum(2 * half / pixel_mm, 1)
    rows = np.flatnonzero((cover * canvas.wood).max(axis=1) > 0.3)
    if len(rows) < 15:
        return
    if rng.random() < 0.5:
        # Its lips catch the light, or hold dirt.
        lips = np.exp(-np.square((sideways - rng.uniform(-1, 1) * half) / (half + canvas.between(0.3, 2.5))))
        canvas.tint(lips * np.minimum(2 * taper, 1), rng.uniform(-0.45, 0.25) * _grain_tint(canvas))
    shows_ground = widest > 2 and rng.random() < 0.15
    canvas.paint(cover, _unlike_wood(canvas) if shows_ground else np.exp(-rng.uniform(1.2, 3) * _grain_tint(canvas)))
    rows = np.append(rows[:-1:4], rows[-1])
    middle, reach = (-sideways[rows, 0] + pixel_mm / 2) / pixel_mm, (half[rows, 0] + 0.6) / pixel_mm
    outline = np.column_stack([np.r_[middle - reach, (middle + reach)[::-1]], np.r_[rows, rows[::-1]] + 0.5])
    canvas.regions.append(Region("crack", np.clip(outline, 0, cover.shape[::-1]).astype(np.float32)))


def _holes(canvas: Canvas) -> None:
    """A few holes of a beetle or a nail, or one large one."""
    rng, is_small = canvas.rng, canvas.rng.random() < 0.7
    size = canvas.between(1.2, 5) if is_small else canvas.between(5, 90)
    bore, rim = np.zeros((2, *canvas.wood.shape), np.uint8)
    holes = []
    for _ in range(rng.integers(1, 7) if is_small else 1):
        wobble = rng.choice([0.02, 0.08]) * rng.normal(0, 1, len(_CIRCLE))
        ring = _CIRCLE * size / 2 * rng.uniform(0.8, 1.25) * (1 + wobble + np.roll(wobble, 1))
        shape = np.column_stack([ring.real, ring.imag * canvas.between(0.85, 1.4)]) / WORKING_SCALE
        centre = rng.uniform(0.02, 0.98, 2) * bore.shape[::-1]
        if canvas.wood[int(centre[1]), int(centre[0])]:
            torn = shape * (1 + rng.uniform(0.3, 2.2, (len(shape), 1)) / size * 2)
            for mask, points in ((bore, shape - np.sign(shape) / 2), (rim, torn)):
                corners = np.round((centre + points - 0.5) * 16).astype(np.int32)
                cv2.fillPoly(mask, [corners], (255,), cv2.LINE_AA, 4)
            kind = "insect_hole" if np.ptp(ring.real) < _WIDEST_INSECT_HOLE_MM else "hole"
            holes.append(Region(kind, np.clip(centre + shape, 0, bore.shape[::-1]).astype(np.float32)))
    if rng.random() < 0.5:
        # Torn fibres round a hole are pale, and rust or fungus is dark.
        fibres = np.clip(0.8 + 0.5 * canvas.noise(0.7, 1.5), 0, 1.5) / 255
        canvas.tint(rim * fibres, rng.uniform(-0.25, 0.45) * _grain_tint(canvas))
    colour = np.exp(-rng.uniform(1.2, 3.2) * _grain_tint(canvas) ** 0.5)
    if size > 10 and rng.random() < 0.45:
        colour = _foreign_surface(canvas)
        canvas.tint(rim / np.float32(255), [-rng.uniform(0, 0.5)] * 3)
    canvas.paint(bore / np.float32(255), colour)
    canvas.regions += holes


def _dirt(canvas: Canvas) -> None:
    """Mould, or the print of a boot or a roller, which takes only on the high spots of the surface."""
    rng, width = canvas.rng, canvas.between(15, 140)
    cover = canvas.patch(width, width * canvas.between(0.7, 3), lean=2, soft_mm=canvas.between(3, 20), ragged=0.15)
    size = canvas.between(0.7, 3)
    grains = canvas.noise(size, size * canvas.between(1, 5), rng.uniform(0, 180)) + 0.5 * canvas.texture()
    taken = np.clip(grains * canvas.between(0.3, 1) + rng.uniform(0.05, 0.8) - 0.6 * (1 - cover), 0, 1)
    colour = rng.uniform(0.08, 0.35) * np.array([0.85, 1, 1.4]) ** rng.random()
    canvas.paint(np.sqrt(cover) * taken * rng.uniform(0.55, 1), colour)
    canvas.label(UNKNOWN, cover)


def _grime(canvas: Canvas) -> None:
    """Dirt that was rubbed into a rough surface. It darkens the raised fibres, and fades out with no clear border."""
    rng, width = canvas.rng, canvas.between(15, 180)
    soft_mm = width * canvas.between(0.1, 0.5)
    cover = canvas.patch(width, width * canvas.between(0.7, 3), lean=2, soft_mm=soft_mm, ragged=0.15)
    size, band = canvas.between(0.6, 1.8), canvas.between(3, 12)
    relief = canvas.noise(size, size * canvas.between(1, 4), rng.normal(0, 25))
    relief += rng.uniform(0.2, 0.9) * canvas.noise(band, band * canvas.between(1, 5), rng.uniform(0, 180))
    taken = np.clip(rng.uniform(0.35, 0.75) + rng.uniform(0.25, 0.45) * relief, 0, 1.3)
    canvas.tint(cover * taken, -canvas.between(0.65, 1.6) * np.array([1, 0.95, rng.uniform(0.6, 1.45)]))
    canvas.label(UNKNOWN, cover)


def _scuff(canvas: Canvas) -> None:
    """A scratch or a scraped patch, where crushed fibres show pale."""
    rng, is_scratch = canvas.rng, canvas.rng.random() < 0.6
    width = canvas.between(1.2, 4) if is_scratch else canvas.between(6, 30)
    length = canvas.between(10, 70) if is_scratch else width * canvas.between(1, 2.5)
    cover = canvas.patch(width, length, lean=2, soft_mm=width / 4, ragged=0.12)
    size = canvas.between(0.5, 1.2)
    grains = np.clip(0.7 + 0.5 * canvas.noise(size, size * canvas.between(1, 4), rng.uniform(0, 180)), 0, 1.4)
    canvas.tint(cover * grains, canvas.between(0.22, 0.55) * np.array([0.65, 1, 1.45]))
    canvas.label(UNKNOWN, cv2.dilate(cover, np.ones((3, 5))))


def _paint(canvas: Canvas) -> None:
    """Something sprayed, brushed or stuck on, in a blot or a rectangle."""
    rng, width = canvas.rng, canvas.between(8, 110)
    length = width * canvas.between(1, 5)
    if rng.random() < 0.6:
        cover = canvas.patch(width, length, lean=2, soft_mm=canvas.between(0.4, 6), ragged=rng.uniform(0, 0.2))
    else:
        centre = rng.random(2) * (canvas.x_mm.max(), canvas.y_mm.max())
        angle = rng.choice([0, 90, rng.uniform(0, 180)])
        corners = cv2.boxPoints((centre.tolist(), (width, length), float(angle))) / WORKING_SCALE
        cover = cv2.fillConvexPoly(np.zeros(canvas.wood.shape, np.float32), corners.astype(np.int32), (1,))
    canvas.paint(cover * min(rng.uniform(0.75, 1.5), 1), _foreign_surface(canvas))
    canvas.label(UNKNOWN, cover)


def _writing(canvas: Canvas) -> None:
    """A stamp, or a grader's crayon."""
    rng, (rows, columns) = canvas.rng, canvas.wood.shape
    ink = np.zeros((columns, 2 * rows) if rng.random() < 0.6 else (2 * rows, columns), np.uint8)
    text = "".join(rng.choice(list(string.ascii_uppercase + string.digits + "/+~"), rng.integers(1, 7)))
    corner = (rng.uniform((-0.1, 0.2), (0.6, 1)) * ink.shape[::-1]).astype(int).tolist()
    cv2.putText(ink, text, corner, int(rng.integers(8)), canvas.between(1.2, 7), (255,), int(rng.integers(3, 12)))
    strokes = cv2.resize(ink if len(ink) == 2 * rows else ink.T, (columns, rows)) / np.float32(255)
    canvas.paint(strokes * np.clip(rng.uniform(0.6, 1.3) + 0.25 * canvas.noise(1, 1), 0, 1), _unlike_wood(canvas))
    canvas.label(UNKNOWN, cv2.dilate(strokes, np.ones((5, 9))))


def _unlike_wood(canvas: Canvas) -> Array:
    rng = canvas.rng
    while True:
        colour = rng.uniform(10, 255, 3) if rng.random() < 0.7 else np.full(3, rng.uniform(10, 255))
        colour = colour / (rng.dirichlet((3, 2, 0.5)) @ _WOOD_COLOURS)
        if np.linalg.norm(np.log(colour + 0.1)) > 0.6:
            return colour.astype(np.float32)


def _foreign_surface(canvas: Canvas) -> Array:
    if canvas.photos.other and canvas.rng.random() < 0.4:
        photo = canvas.photo(canvas.photos.other)
        return cv2.transform(photo, np.diag(_unlike_wood(canvas) / np.maximum(cv2.mean(photo)[:3], 1)))
    return gains(canvas.texture(), [canvas.between(0.005, 0.3)] * 3) * _unlike_wood(canvas)


def _frayed_edge(canvas: Canvas) -> None:
    """What a saw leaves along any edge, or the thin shadow beside one."""
    rng = canvas.rng
    depth = rng.uniform(0.8, 2.4) + rng.uniform(0.1, 0.7) * canvas.noise(3, canvas.between(2, 30)) - canvas.from_edge()
    shade = 1 + rng.uniform(0, 0.4) * canvas.noise(0.8, canvas.between(2, 12), rng.normal(0, 15))
    canvas.tint(np.clip(depth / canvas.between(0.3, 1.5), 0, 1) * shade, [rng.uniform(-2.2, 0.2)] * 3)


def _sapwood(canvas: Canvas) -> None:
    """A change of tone along the grain, as between heartwood and sapwood."""
    rng, (x, y) = canvas.rng, canvas.somewhere()
    x = x + rng.normal(0, 0.05) * y + rng.uniform(0, 4) * canvas.wander(120) + rng.random() * canvas.noise(1, 25)
    depth = x * int(rng.choice([-1, 1])) if rng.random() < 0.6 else canvas.between(10, 50) - np.abs(x)
    cover = np.clip(depth / canvas.between(0.8, 14) + 0.5, 0, 1)
    canvas.tint(cover - cover.mean(), rng.uniform(-0.45, 0.45) * _grain_tint(canvas) + rng.normal(0, 0.025, 3))


def _ray_fleck(canvas: Canvas) -> None:
    """Flakes of ray that a quarter-sawn face shows in patches, paler or darker than the wood as the light falls."""
    rng, size = canvas.rng, canvas.between(0.7, 4)
    flecks = canvas.noise(size, size * canvas.between(2, 8), rng.normal(0, 35))
    flecks += rng.uniform(0.3, 1) * canvas.noise(canvas.between(20, 60), canvas.between(40, 150))
    canvas.tint(np.clip(2 * (flecks - rng.uniform(0.5, 1.4)), 0, 1), rng.uniform(-0.28, 0.18) * _grain_tint(canvas))


def _tan(canvas: Canvas) -> None:
    """A band across the board, where the sun or a sticker reached the stack."""
    rng, (x, y) = canvas.rng, canvas.somewhere()
    cover = np.clip((canvas.between(12, 200) - np.abs(y + rng.normal(0, 0.1) * x)) / canvas.between(1, 15), 0, 1)
    canvas.tint(cover, rng.uniform(-1, 1) * np.array([0.1, rng.uniform(0.15, 0.27), rng.uniform(0.3, 0.65)]))


def _shadow(canvas: Canvas) -> None:
    """The soft shadow of a hand or a phone, or a window's reflection. It comes in from outside the picture."""
    rng, (x, y) = canvas.rng, canvas.somewhere()
    turn = complex(np.exp(2j * np.pi * rng.random()))
    across, along = x * turn.real + y * turn.imag, y * turn.real - x * turn.imag
    depth = along - np.square(across) / canvas.between(30, 600) + rng.uniform(0, 6) * canvas.noise(50, 50)
    cover = 0.5 + 0.5 * np.tanh(depth / canvas.between(3, 45))
    canvas.tint(cover - cover.mean(), rng.uniform(-1.2, 0.45) * (_grain_tint(canvas) ** 0.5 + rng.normal(0, 0.08, 3)))


def _torn_knots(canvas: Canvas) -> None:
    """A large knot's end grain tears under a saw, and leaves it rough and dark. It is still a knot."""
    cover = np.zeros(canvas.wood.shape, np.uint8)
    for region in canvas.regions:
        if is_knot(region.kind) and (region.box[2] - region.box[0]) * WORKING_SCALE.x_mm > 14:
            fill_outline(cover, region.outline, 1)
    size = canvas.between(0.7, 3)
    pits = canvas.noise(size, size * canvas.between(0.7, 3), canvas.rng.uniform(0, 180)) + 0.5 * canvas.texture()
    depth = canvas.between(0.15, 0.5) * pits + canvas.rng.uniform(0, 0.7)
    canvas.tint(cv2.blur(cover.astype(np.float32), (9, 5)) * np.maximum(depth, -0.4), -_grain_tint(canvas))


def _torn_grain(canvas: Canvas) -> None:
    """Small pits and raised fibres that a saw or a planer leaves in patches, and specks of sawdust."""
    rng, size = canvas.rng, canvas.between(0.5, 1.6)
    pits = canvas.noise(size, size * canvas.between(0.8, 5), rng.normal(0, 15))
    pits = np.clip(pits + rng.uniform(0, 0.7) * canvas.noise(20, 40) - rng.uniform(1.3, 2.6), 0, 1)
    relief = pits - rng.uniform(0, 0.6) * np.roll(pits, rng.choice([-2, 2]), axis=rng.integers(2))
    canvas.tint(relief, rng.uniform(-0.55, 0.2) * _grain_tint(canvas))


# Each drawing with how often it is chosen, by the name that a user would label it with.
DRAWINGS: dict[str, list[tuple[Callable[[Canvas], None], float]]] = {
    "wane": [(_wane, 6)],
    "bark_pocket": [(_bark_pocket, 2)],
    "rot": [(_rot, 2), (_pocket_rot, 2.5)],
    "stain": [(_stain, 8), (_mineral_streak, 1)],
    "blue_stain": [(_blue_stain, 1.5)],
    "crack": [(_split, 6)],
    "hole": [(_holes, 6)],
    "dirt": [(_dirt, 2), (_grime, 3.5)],
    "scratch": [(_scuff, 3)],
    "paint": [(_paint, 2)],
    "stamp": [(_writing, 0.7)],
}
_HARMLESS = [
    (_frayed_edge, 2.0),
    (_sapwood, 3.0),
    (_ray_fleck, 3.0),
    (_tan, 1.0),
    (_shadow, 4.0),
    (_torn_grain, 2.0),
    (_torn_knots, 3.0),
]
