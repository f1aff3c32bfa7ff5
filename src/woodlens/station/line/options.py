"""How a line is run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from woodlens.core import Mirror, UsageError

_LONGEST_WAIT_S = 10**8


@dataclass(frozen=True)
class LineOptions:
    """As in `woodlens watch --help`."""

    name: str | None = None
    # Of lot, species and size, those to set.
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
            if math.isnan(seconds) or not 0 < seconds <= _LONGEST_WAIT_S:
                raise UsageError(f"--{option} is {seconds:g}: give seconds, above 0")
        if self.topic and not self.mqtt:
            raise UsageError("--topic needs --mqtt")
