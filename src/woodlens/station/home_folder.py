"""The station's data folder."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """It holds `history.db`, the `models` to identify with, and each line's `spool`."""
    return Path(os.environ.get("WOODLENS_HOME") or user_data_path("woodlens", appauthor=False))
