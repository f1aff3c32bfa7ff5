"""The pores of one end-grain photo, and their summary in an anatomist's units."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from woodlens.core.pictures import Array

# An open pore is darker than this share of the wood's grey level.
_OPEN_GREY = 0.7


@dataclass(frozen=True)
class Pore:
    """One vessel's lumen. Lengths are in pixels of the photo's x axis."""

    x_px: float
    y_px: float
    # Of the circle with the same area.
    diameter_px: float
    # The axes of the ellipse with the same moments. A solitary pore's width is about its tangential diameter.
    width_px: float
    length_px: float
    # Pores that share walls have the same number.
    group: int
    group_size: int
    # Cut by the picture's edge, so its size is too small.
    at_edge: bool
    # Its mean grey level, from 0 to 255.
    grey: float


@dataclass(frozen=True)
class PoreMeasurement:
    """Without a scale, everything in millimetres or micrometres is None."""

    source: str
    # None are kept for a wood that is not porous.
    pores: tuple[Pore, ...]
    # The part of the photo that shows wood, in square pixels of its x axis, and that part's mean grey level.
    wood_area_px: float
    wood_grey: float
    # Millimetres a pixel of the photo's x axis.
    scale_mm: float | None
    # Each pore's pixels hold its place in `pores`, from 1. It spans the photo at the resolution that was searched.
    mask: Array = field(repr=False, compare=False)

    @property
    def porous(self) -> bool:
        return bool(self.pores)

    @property
    def count(self) -> int:
        return len(self.pores)

    @property
    def diameters_px(self) -> Array:
        """Of the pores that are seen whole."""
        whole = [pore for pore in self.pores if not pore.at_edge] or self.pores
        return np.array([pore.diameter_px for pore in whole])

    @property
    def per_px(self) -> float:
        """A pore that the edge cuts counts as half, since it would be in the next picture too."""
        return sum(0.5 if pore.at_edge else 1.0 for pore in self.pores) / self.wood_area_px

    @property
    def per_mm2(self) -> float | None:
        return None if self.scale_mm is None else self.per_px / self.scale_mm**2

    @property
    def open_per_mm2(self) -> float | None:
        """Leaving out the pores that tyloses, gum or dust fill."""
        return self.per_mm2 and self.per_mm2 * sum(map(self.is_open, self.pores)) / self.count

    def is_open(self, pore: Pore) -> bool:
        return pore.grey < _OPEN_GREY * self.wood_grey

    @property
    def mean_diameter_px(self) -> float | None:
        return float(self.diameters_px.mean()) if self.pores else None

    @property
    def mean_diameter_um(self) -> float | None:
        return self.micrometres(self.mean_diameter_px)

    @property
    def area_share(self) -> float:
        return sum(np.pi / 4 * pore.diameter_px**2 for pore in self.pores) / self.wood_area_px

    @property
    def solitary_share(self) -> float | None:
        return sum(pore.group_size == 1 for pore in self.pores) / self.count if self.pores else None

    def micrometres(self, pixels: float | None) -> float | None:
        return None if pixels is None or self.scale_mm is None else pixels * self.scale_mm * 1000

    def to_dict(self) -> dict[str, Any]:
        """The summary, as `woodlens pores --json` prints it."""
        spread = float(self.diameters_px.std(ddof=1)) if len(self.diameters_px) > 1 else None
        return {
            "source": self.source,
            "porous": self.porous,
            "count": self.count,
            "per_mm2": _rounded(self.per_mm2, 2),
            "open_per_mm2": _rounded(self.open_per_mm2, 2),
            "mean_diameter_um": _rounded(self.mean_diameter_um, 1),
            "sd_diameter_um": _rounded(self.micrometres(spread), 1),
            "mean_diameter_px": _rounded(self.mean_diameter_px, 2),
            "area_share": _rounded(self.area_share, 4),
            "solitary_share": _rounded(self.solitary_share, 3),
            "multiples": len({pore.group for pore in self.pores if pore.group_size > 1}),
            "wood_area_mm2": _rounded(self.scale_mm and self.wood_area_px * self.scale_mm**2, 2),
        }

    def pore_records(self) -> list[dict[str, Any]]:
        """A row a pore, with the keys in `PORE_COLUMNS`."""
        records = []
        for number, pore in enumerate(self.pores, 1):
            lengths_um = [self.micrometres(pixels) for pixels in (pore.diameter_px, pore.width_px, pore.length_px)]
            sizes = [_rounded(size, 1) for size in (pore.x_px, pore.y_px, pore.diameter_px, *lengths_um)]
            cells = [number, *sizes, pore.group, pore.group_size, self.is_open(pore), pore.at_edge]
            records.append(dict(zip(PORE_COLUMNS, cells, strict=True)))
        return records


PORE_COLUMNS = (
    *("pore", "x_px", "y_px", "diameter_px", "diameter_um", "width_um", "length_um"),
    *("group", "group_size", "open", "at_edge"),
)


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
