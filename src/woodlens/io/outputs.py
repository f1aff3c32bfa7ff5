"""Names for a run's output files, so that none replaces another or an input."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path


def short_names(places: Sequence[Path]) -> list[Path]:
    """Absolute paths without the folders that they all share."""
    levels = zip(*(place.parent.parts for place in places), strict=False)
    shared = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, levels))
    return [Path(*place.parts[max(shared, 1) :]) for place in places]


def output_paths(sources: Sequence[Path], folder: Path, ending: str) -> list[Path]:
    """One path in `folder` for each source: its stem and `ending`, under the subfolders that tell the sources apart.

    >>> [path.as_posix() for path in output_paths([Path("a/1.jpg"), Path("b/1.jpg")], Path("out"), ".marked.jpg")]
    ['out/a/1.marked.jpg', 'out/b/1.marked.jpg']
    """
    places = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 - a link keeps its own name
    root = Path(os.path.abspath(folder))  # noqa: PTH100
    shorts = zip(places, short_names(places), strict=True)
    stems = [root / short.parent / (place.name if place.is_dir() else place.stem) for place, short in shorts]
    return [folder / path.relative_to(root) for path in distinct(stems, ending, avoiding=places)]


def distinct(stems: Iterable[Path], ending: str = "", *, avoiding: Iterable[Path] = ()) -> Iterator[Path]:
    """Each stem with `ending`, and a number between if it needs one. Case does not count, as on Windows and macOS."""
    taken = Counter(str(path).casefold() for path in avoiding)
    for stem in stems:
        path = Path(f"{stem}{ending}")
        while taken[key := str(path).casefold()]:
            taken[key] += 1
            path = Path(f"{stem}-{taken[key]}{ending}")
        taken[key] = 1
        yield path
