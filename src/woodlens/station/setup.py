"""An inspector, with the account of its model, rules and cut bill that the history keeps beside each board."""

import hashlib
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from woodlens.boards import SHIPPED_MODEL, Inspector, Part, Rules, Saw
from woodlens.station.labels import storable


class Setup:
    """The settings are those of `Inspector`. A bill's quantities are counted under `bill_name`, or its file's name."""

    def __init__(self, *, bill_name: str | None = None, **settings: Any) -> None:
        self.settings = settings
        self.inspector = Inspector(**settings)
        bill = settings.get("cut_bill")
        self.bill_name = storable(bill_name or (Path(bill).name if isinstance(bill, str | Path) else "cut bill"))

    @cached_property
    def account(self) -> dict[str, Any]:
        """As plain JSON, and complete enough to judge a corrected board in the same way years later."""
        inspector, saw = self.inspector, self.inspector.saw
        model = Path(self.settings.get("model") or SHIPPED_MODEL)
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


def rules_of(account: dict[str, Any]) -> Rules:
    return Rules.model_validate(account["rules"])


def saw_of(account: dict[str, Any]) -> Saw | None:
    bill = account["cut_bill"]
    return bill and Saw([Part(**part) for part in bill["parts"]], rules=rules_of(account), **bill["allowances"])
