"""The pores of one end-grain photo, and their summary in an anatomist's units."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from woodlens.core.checks import check_items, check_number, check_positive
from woodlens.core.pictures import Array

PORE_COLUMNS = (
    *("pore", "x_px", "y_px", "diameter_px", "diameter_um", "width_um", "length_um"),
    *("group", "group_size", "open", "at_edge"),
)
# An open pore is darker than this share of the wood's grey level.
_OPEN_GREY = 0.7


@dataclass(frozen=True)
class Pore:
    """The lumen of one vessel. Lengths are in pixels of the photo's x axis.

    Attributes:
        x_px: The x of its centre.
        y_px: The y of its centre.
        diameter_px: The diameter of the circle with the same area.
        width_px: The short axis of the ellipse with the same moments. For a solitary pore, this is about its
            tangential diameter.
        length_px: The long axis of that ellipse.
        group: Pores that share walls have the same number.
        group_size: How many pores its group has.
        at_edge: Whether the picture's edge cuts it, so that its sizes are too small.
        grey: Its mean grey level, from 0 to 255.
    """

    x_px: float
    y_px: float
    diameter_px: float
    width_px: float
    length_px: float
    group: int
    group_size: int
    at_edge: bool
    grey: float

    def __post_init__(self) -> None:
        for name in ("x_px", "y_px", "diameter_px", "width_px", "length_px"):
            check_number(self, name, 0)
        check_number(self, "group_size", 1)
        check_number(self, "grey", 0, 255)

    def to_dict(self) -> dict[str, Any]:
        """The fields as a plain dictionary."""
        return asdict(self)


@dataclass(frozen=True)
class PoreMeasurement:
    """The pores of one end-grain photo. Without a scale, every figure in millimetres or micrometres is None.

    Attributes:
        source: The photo's path or name.
        pores: The pores. There are none for a wood that is not porous.
        wood_area_px: The area of the photo that shows wood, in square pixels of its x axis.
        wood_grey: The mean grey level of that area.
        scale_mm: Millimetres a pixel of the photo's x axis.
        mask: Each pore's pixels hold its place in `pores`, counted from 1. It spans the whole photo, at the
            resolution that was searched.
    """

    source: str
    pores: tuple[Pore, ...]
    wood_area_px: float
    wood_grey: float
    scale_mm: float | None
    mask: Array = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        check_items(self, "pores", Pore)
        check_positive(self, "wood_area_px")
        check_number(self, "wood_grey", 0, 255)
        if self.scale_mm is not None:
            check_positive(self, "scale_mm")

    @property
    def porous(self) -> bool:
        return bool(self.pores)

    @property
    def count(self) -> int:
        return len(self.pores)

    @property
    def diameters_px(self) -> Array:
        """The diameters of the pores that are seen whole."""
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
        """The number of pores a square millimetre, without those that tyloses, gum or dust fill."""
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
        """One row for each pore, with the keys in `PORE_COLUMNS`."""
        records = []
        for number, pore in enumerate(self.pores, 1):
            lengths_um = [self.micrometres(pixels) for pixels in (pore.diameter_px, pore.width_px, pore.length_px)]
            sizes = [_rounded(size, 1) for size in (pore.x_px, pore.y_px, pore.diameter_px, *lengths_um)]
            cells = [number, *sizes, pore.group, pore.group_size, self.is_open(pore), pore.at_edge]
            records.append(dict(zip(PORE_COLUMNS, cells, strict=True)))
        return records


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
