"""The jobs that `paths.py` times. Each module has `workloads(scratch)`, which yields them."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


class Workload(NamedTuple):
    job: str
    interface: Literal["command", "Python", "HTTP"]
    # It is also run at ten times this size.
    usual: float
    unit: str
    # Makes the inputs for a size, untimed, and returns the work to time. Work that fails must raise.
    prepare: Callable[[float], Callable[[], object]]


def command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "woodlens", *map(str, arguments)]
    return lambda: subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
