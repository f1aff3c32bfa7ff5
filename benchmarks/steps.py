"""The command line of the benchmarks that run in steps."""

import argparse
from collections.abc import Callable
from pathlib import Path


def run_step(description: str | None, *steps: Callable[[Path, str], None]) -> None:
    """Run the step that the arguments name, with its work folder and the split to score."""
    by_name = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("step", choices=by_name)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    arguments = parser.parse_args()
    by_name[arguments.step](arguments.work, arguments.split)
