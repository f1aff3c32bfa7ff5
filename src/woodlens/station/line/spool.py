"""The line's own copies of boards that wait: a camera's exist nowhere else, and a scanner may reuse a name."""

import json
import shutil
from pathlib import Path

from woodlens.io import encode_picture
from woodlens.station.line.arrivals import Arrival

_NOTE = "arrival.json"
_NOTED = ("name", "came_at", "rename_key", "place_key", "problem", "unfinished", "resumes")


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, arrival: Arrival) -> None:
        """Set the arrival's `copy`, unless its file has changed already. Raises OSError on a full disk."""
        place = self.folder / arrival.key
        copy = place / f"picture{arrival.original.suffix if arrival.original else '.png'}"
        try:
            place.mkdir(exist_ok=True)
            if arrival.pixels is not None:
                copy.write_bytes(encode_picture(arrival.pixels, copy.suffix))
            elif arrival.original and arrival.is_intact:
                (shutil.copytree if arrival.original.is_dir() else shutil.copyfile)(arrival.original, copy)
            if arrival.pixels is not None or arrival.is_intact:
                note = {name: getattr(arrival, name) for name in _NOTED}
                # Written last: without it, the copy counts as unfinished.
                (place / _NOTE).write_text(json.dumps(note | {"copy": copy.name}), encoding="ascii")
                arrival.copy, arrival.pixels = copy, None
        finally:
            if arrival.copy is None:
                self.discard(arrival.key)

    def discard(self, key: str) -> None:
        shutil.rmtree(self.folder / key, ignore_errors=True)

    def recover(self) -> list[Arrival]:
        """What an earlier run left, oldest first."""
        arrivals = []
        for place in filter(Path.is_dir, self.folder.iterdir()):
            try:
                note = json.loads((place / _NOTE).read_bytes())
            except FileNotFoundError, ValueError:
                self.discard(place.name)
            else:
                arrivals.append(Arrival(key=place.name, **note | {"copy": place / note["copy"]}))
        return sorted(arrivals, key=lambda arrival: arrival.came_at)
