"""How a line is run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from woodlens.core import Mirror, UsageError

_LONGEST_WAIT_S = 10**8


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
