"""The settings of inspecting and of a line, and the record of them that the history keeps beside each board."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from woodlens.boards import KERF_MM, MARGIN_MM, SHIPPED_MODEL, TRIM_MM, Inspector, Part, Rules, Saw
from woodlens.core import Axis, Mirror, ScaleLike, UsageError
from woodlens.station.records import storable

_LONGEST_WAIT_S = 10**8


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


@dataclass(frozen=True)
class LineOptions:
    """The options of `woodlens watch`, whose help describes them."""

    name: str | None = None
    # Any of lot, species and size. One that is left out stays as the line last had it.
    labels: dict[str, str] = field(default_factory=dict)
    faces: Sequence[str] = ()
    mirror: Mirror = "across"
    patience_s: float = 10
    move_to: Path | None = None
    once: bool = False
    mqtt: str | None = None
    topic: str | None = None
    expiry_s: float = 60

    def __post_init__(self) -> None:
        for option, seconds in (("patience", self.patience_s), ("expiry", self.expiry_s)):
            if not 0 < seconds <= _LONGEST_WAIT_S:
                raise UsageError(f"--{option} is {seconds:g}: give seconds, above 0")
        if self.topic and not self.mqtt:
            raise UsageError("--topic needs --mqtt")


def rules_of(provenance: dict[str, Any]) -> Rules:
    return Rules.model_validate(provenance["rules"])


def saw_of(provenance: dict[str, Any]) -> Saw | None:
    bill = provenance["cut_bill"]
    return bill and Saw([Part(**part) for part in bill["parts"]], rules=rules_of(provenance), **bill["allowances"])
