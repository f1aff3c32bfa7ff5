"""Results that are slow to compute, kept between runs. Deleting any of it is safe."""

import contextlib
import os
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from woodlens.io.files import replacing

_CHECK_BYTES = 4


@dataclass(frozen=True)
class Cache:
    # None keeps nothing.
    folder: Path | None

    @classmethod
    def of_user(cls) -> "Cache":
        """Each version of woodlens has its own folder, since it may compute differently."""
        root = os.environ.get("WOODLENS_CACHE") or user_cache_path("woodlens", appauthor=False)
        return cls(Path(root, version("woodlens")))

    def get(self, key: str) -> bytes | None:
        """None if the entry is missing or damaged."""
        if self.folder is None:
            return None
        try:
            stored = (self.folder / key).read_bytes()
        except OSError:
            return None
        content = stored[_CHECK_BYTES:]
        return content if content and stored[:_CHECK_BYTES] == _check(content) else None

    def put(self, key: str, content: bytes) -> None:
        # A full or read-only disk only makes the next run slower.
        if self.folder is not None:
            with contextlib.suppress(OSError), replacing(self.folder / key) as partial:
                partial.write_bytes(_check(content) + content)


def _check(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)
