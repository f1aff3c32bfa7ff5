"""What each format's reader gives, before it is matched to a picture."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from woodlens.core import Array, InputError, Region
from woodlens.io.files import read_text


@dataclass(frozen=True)
class Marks:
    """One picture's labels as their tool wrote them."""

    regions: Sequence[Region]
    # The width and height that the tool saw, where it says.
    size: tuple[float, float] | None = None
    # Whether coordinates are shares of the picture's sides.
    relative: bool = False
    # Labels without area that are not among the regions.
    empty: int = 0
    group: str | None = None


@dataclass(frozen=True)
class Record:
    """The labels of one picture, read only when they are wanted."""

    file: Path
    # The picture's name as far as the record tells: any folders, and a suffix that may not be the picture's.
    picture: str
    read: Callable[[], Marks]
    # Whether a model made it, and not a person.
    detected: bool = False


def points(values: Any) -> Array:
    """n x 2 from pairs, or from a flat run of x, y."""
    result = np.array(values, np.float64).reshape(-1, 2)
    if not (np.abs(result) < 1e9).all():
        raise ValueError("a coordinate is not a usable number")
    return result.astype(np.float32)


def turned_box(corners: Array, degrees: Any) -> Array:
    """CVAT keeps a turned box as the box before it was turned, and the clockwise angle about its centre."""
    if not (angle := np.radians(float(degrees or 0))):
        return corners
    centre = corners.mean(axis=0)
    return points(centre + (corners - centre) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def declared_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools that don't know the size write zero, or nothing."""
    size = float(width or 0), float(height or 0)
    return size if min(size) > 0 else None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path).strip() or "{}")
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({error}): export it again") from error


@contextmanager
def malformed(source: object, what: str) -> Iterator[None]:
    """Turn a missing or mistyped field into an error that names the file."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise InputError(source, f"not {what} ({cause}): correct it, or export it again") from error
