"""The boards in one picture: read, located, straightened and checked."""

from dataclasses import dataclass

from woodlens.boards.camera import USUAL_WIDTH_MM, WIDTHS_MM, Camera
from woodlens.boards.checks import check_judgeable
from woodlens.boards.locate.outline import Outline, find_outlines
from woodlens.boards.locate.placement import place
from woodlens.boards.locate.straighten import Face, straighten
from woodlens.boards.refusals import SEVERAL_BOARDS, RefusedError
from woodlens.boards.surface import Surface, measure_surface
from woodlens.core import LONGEST_MM, NO_SCALE, SCALE_FROM_WIDTH, Axis, Scale, in_turn
from woodlens.io import MAX_ASPECT, Photo, PictureSource, read_photo

COARSEST_MM = 4.0
_SMALL_PICTURE_BYTES = 12_000_000
_DOUBTFUL_OUTLINE = "the outline (the board is hard to tell from the ground)"
_TAKEN_FOR_PERSPECTIVE = "taper (the board narrows, which was taken for a tilted camera)"


@dataclass(frozen=True)
class View:
    face: Face
    surface: Surface
    outline: Outline
    size_px: tuple[int, int]
    # The source's scale: given, or worked out from the board's width.
    scale: Scale
    notes: tuple[str, ...] = ()
    missing_frames: int = 0
    # Why the board's outline may be wrong.
    doubts: tuple[str, ...] = ()


def view_boards(source: PictureSource, camera: Camera, working_scale: Scale) -> list[View | RefusedError]:
    """Each board in a picture, or why it cannot be judged.

    Raises `InputError` for a file that cannot be read, and `RefusedError` for a picture without a board.
    """
    photo = _read(source, camera.scale, camera.along or _likely_axis(camera.scale), working_scale)
    sides = [side * pixel for side, pixel in zip(photo.size, camera.scale or (1, 1), strict=True)]
    if max(sides) > MAX_ASPECT * min(sides):
        raise RefusedError(f"the picture would be over {MAX_ASPECT:,} times as long as it is wide: check the scale")
    views: list[View | RefusedError] = []
    with in_turn(brief=photo.pixels.size < _SMALL_PICTURE_BYTES):
        for outline in find_outlines(photo, camera.scale, camera.along):
            if camera.scale and _is_too_coarse(photo, camera.scale, outline.along, working_scale):
                photo = _read(source, camera.scale, outline.along, working_scale)
            try:
                views.append(_view(photo, outline, camera, working_scale))
            except RefusedError as refusal:
                # The traceback would keep the whole picture in memory.
                views.append(refusal.with_traceback(None))
    return views


def view_board(source: PictureSource, camera: Camera, working_scale: Scale) -> View:
    """The same for a picture that must show exactly one board that can be judged."""
    view, *others = view_boards(source, camera, working_scale)
    if others:
        raise RefusedError(SEVERAL_BOARDS)
    if isinstance(view, RefusedError):
        raise view
    return view


def _view(photo: Photo, outline: Outline, camera: Camera, working_scale: Scale) -> View:
    placement = place(outline, photo, scale=camera.scale, width_mm=camera.width_mm or USUAL_WIDTH_MM)
    if not WIDTHS_MM[0] <= placement.width_mm <= WIDTHS_MM[1] or placement.length_mm > LONGEST_MM:
        raise RefusedError(
            f"the board would be {placement.length_mm:,.0f} x {placement.width_mm:,.0f} mm, and woodlens takes widths "
            f"of {WIDTHS_MM[0]} to {WIDTHS_MM[1]:,} mm and lengths up to {LONGEST_MM:,} mm: check the scale"
        )
    if max(placement.scale) > COARSEST_MM:
        raise RefusedError(
            f"a pixel is {max(placement.scale):.1f} mm, too coarse to judge: come closer, or check the scale"
        )
    face = straighten(photo, placement, working_scale)
    surface = measure_surface(face)
    check_judgeable(surface, face, edges_seen=all(outline.edges_seen))

    notes, doubts = [], [_DOUBTFUL_OUTLINE] * outline.is_doubtful
    if not camera.gives_mm:
        notes.append(NO_SCALE)
    elif camera.width_mm:
        notes.append(SCALE_FROM_WIDTH)
        if not all(outline.edges_seen):
            notes.append("an edge is outside the picture, so the width was taken to be that of the wood in view")
    if camera.gives_mm and placement.in_perspective:
        notes.append("the board is in perspective, so distances along it are estimates")
        doubts += [_TAKEN_FOR_PERSPECTIVE] * placement.is_ambiguous
    elif placement.is_ambiguous:
        notes.append("the board narrows, which was measured as taper: if the camera was tilted, give --width-mm")
    return View(face, surface, outline, photo.size, placement.scale, tuple(notes), doubts=tuple(doubts))


def _likely_axis(scale: Scale | None) -> Axis:
    """A line-scan camera is coarser along the belt."""
    return "x" if scale and scale.x_mm > scale.y_mm else "y"


def _read(source: PictureSource, scale: Scale | None, along: Axis, working_scale: Scale) -> Photo:
    """Decode no finer than the detector needs, which depends on the way that the board runs."""
    if scale is None:
        return read_photo(source)
    wanted = working_scale if along == "y" else working_scale[::-1]
    return read_photo(source, shrink=(wanted[0] / scale.x_mm, wanted[1] / scale.y_mm))


def _is_too_coarse(photo: Photo, scale: Scale, along: Axis, working_scale: Scale) -> bool:
    """Whether the photo was reduced for a board that runs the other way."""
    across = 0 if along == "y" else 1
    across_mm = scale[across] * photo.size[across] / photo.pixels.shape[1 - across]
    return across_mm > 1.02 * max(working_scale.x_mm, scale[across])
