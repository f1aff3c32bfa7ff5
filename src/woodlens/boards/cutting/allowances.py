"""The wood that a cross-cut saw loses."""

from dataclasses import dataclass

from woodlens.core import UsageError

KERF_MM, TRIM_MM, MARGIN_MM = 4.0, 0.0, 5.0


@dataclass(frozen=True)
class Allowances:
    # The width of a cut.
    kerf_mm: float = KERF_MM
    # Cut off each end of the board.
    trim_mm: float = TRIM_MM
    # Left on each side of a defect.
    margin_mm: float = MARGIN_MM

    def __post_init__(self) -> None:
        for name, size in (("kerf", self.kerf_mm), ("end trim", self.trim_mm), ("margin", self.margin_mm)):
            if not 0 <= size <= 1000:
                raise UsageError(f"the {name} is {size:g} mm: give 0 to 1,000")
