"""What the user knows about the pictures: their scale, and the way that boards run in them."""

from dataclasses import dataclass

from woodlens.core import Axis, Scale, ScaleLike, UsageError, parse_scale

# What a board's width is taken to be, so that defects can be found without a scale.
USUAL_WIDTH_MM = 150.0
WIDTHS_MM = (10, 2000)


@dataclass(frozen=True)
class Camera:
    """What the user knows of the pictures. At most one of `scale` and `width_mm` is set."""

    scale: Scale | None = None
    width_mm: float | None = None
    along: Axis | None = None

    @property
    def gives_mm(self) -> bool:
        return self.scale is not None or self.width_mm is not None


def describe_camera(scale: ScaleLike | None, width_mm: float | None, along: Axis | None) -> Camera:
    if scale is not None and width_mm is not None:
        raise UsageError("give the scale or the board's width, not both")
    if width_mm is not None and not (WIDTHS_MM[0] <= width_mm <= WIDTHS_MM[1]):
        raise UsageError(f"the board's width is {width_mm:g} mm: give {WIDTHS_MM[0]} to {WIDTHS_MM[1]:,}")
    if along not in (None, "x", "y"):
        raise UsageError(f'along is "{along}": give x or y')
    return Camera(None if scale is None else parse_scale(scale), width_mm, along)
