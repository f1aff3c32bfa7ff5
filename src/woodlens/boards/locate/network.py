"""The network that marks the boards in a picture."""

from functools import cache
from pathlib import Path

SHIPPED_LOCATOR = Path(__file__).with_name("locator.woodlens")
GRAPH = "locator"
# The network's two maps, each at half the resolution of its input. A board's core leaves out a thin rim, so that
# boards that touch have separate cores.
MAPS = ("board", "core")
MAP_STRIDE = 2
