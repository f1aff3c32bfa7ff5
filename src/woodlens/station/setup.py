"""The settings that boards are inspected with, and the record of them that the history keeps beside each board."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from woodlens.boards import KERF_MM, MARGIN_MM, SHIPPED_MODEL, TRIM_MM, Inspector, Part, Rules, Saw
from woodlens.core import Axis, ScaleLike
from woodlens.station.records import storable


@dataclass
class Setup:
    """The settings of `Inspector`, checked when it is made. `dataclasses.replace` gives one with other settings."""

    scale: ScaleLike | None = None
    width_mm: float | None = None
    along: Axis | None = None
    frames: bool = False
    model: Path | None = None
    min_score: float | None = None
    rules: str | Path | Rules = "appearance"
    cut_bill: Path | Sequence[Part] | None = None
    kerf_mm: float = KERF_MM
    trim_mm: float = TRIM_MM
    margin_mm: float = MARGIN_MM
    # The history counts the bill's quantities down under this name. By default it is the file's name.
    bill_name: str = ""
    inspector: Inspector = field(init=False)

    def __post_init__(self) -> None:
        self.inspector = Inspector(
            scale=self.scale, width_mm=self.width_mm, along=self.along, frames=self.frames, model=self.model,
            min_score=self.min_score, rules=self.rules, cut_bill=self.cut_bill,
            kerf_mm=self.kerf_mm, trim_mm=self.trim_mm, margin_mm=self.margin_mm,
        )  # fmt: skip
        default_name = self.cut_bill.name if isinstance(self.cut_bill, Path) else "cut bill"
        self.bill_name = storable(self.bill_name or default_name)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The model, rules and cut bill as JSON, complete enough to judge a corrected board the same way later."""
        inspector, saw = self.inspector, self.inspector.saw
        model = Path(self.model or SHIPPED_MODEL)
        bill = saw and {
            "name": self.bill_name,
            "parts": [asdict(part) for part in saw.parts],
            "allowances": asdict(saw.allowances),
        }
        return {
            "model": {
                "name": storable(model.name),
                "sha256": hashlib.sha256(model.read_bytes()).hexdigest(),
                "kinds": list(inspector.detector.kinds),
                "min_score": inspector.min_score,
            },
            "camera": asdict(inspector.camera),
            "rules": inspector.rules.model_dump(mode="json", exclude_unset=True),
            "cut_bill": bill,
        }


def rules_of(provenance: dict[str, Any]) -> Rules:
    return Rules.model_validate(provenance["rules"])


def saw_of(provenance: dict[str, Any]) -> Saw | None:
    bill = provenance["cut_bill"]
    return bill and Saw([Part(**part) for part in bill["parts"]], rules=rules_of(provenance), **bill["allowances"])
