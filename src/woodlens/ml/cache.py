"""Results that are slow to compute, kept between runs. Deleting any of it is safe."""

import os
import threading
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from woodlens.io import replacing

# This holds the default method's features of about 7,000 photos.
MOST_BYTES = 2 * 10**9
# Only files with this suffix are ever deleted, since WOODLENS_CACHE may name a folder that holds others.
_SUFFIX = ".woodlens-cache"
_CHECK_BYTES = 4
# A full cache is emptied to this share, so that it isn't searched again for every entry.
_SHARE_KEPT = 0.8


class Cache:
    """One run's use of the folder `root`; None keeps nothing. A key is "kind/name".

    To stay under `most_bytes`, the entries that have lain unused the longest are deleted. Those of this run never are:
    with more data than fits, each would otherwise be gone just before the next run asks for it.
    """

    def __init__(self, root: Path | None, most_bytes: int = MOST_BYTES) -> None:
        self._root = root
        self._most_bytes = most_bytes
        # Another version of woodlens may compute differently.
        self._version = version("woodlens")
        self._used: set[Path] = set()
        self._free_bytes = 0
        self._is_full = False
        self._lock = threading.Lock()

    @classmethod
    def of_user(cls) -> Cache:
        return cls(Path(os.environ.get("WOODLENS_CACHE") or user_cache_path("woodlens", appauthor=False)))

    def get(self, key: str) -> bytes | None:
        """None if the entry is missing or damaged."""
        if self._root is None:
            return None
        try:
            stored = (path := self._path(self._root, key)).read_bytes()
        except OSError:
            return None
        self._used.add(path)
        with suppress(OSError):
            os.utime(path)
        content = stored[_CHECK_BYTES:]
        return content if content and stored[:_CHECK_BYTES] == _check(content) else None

    def put(self, key: str, content: bytes) -> None:
        if self._root is None:
            return
        # A full or read-only disk only makes the next run slower.
        with suppress(OSError):
            if self._reserve(self._root, _CHECK_BYTES + len(content)):
                self._used.add(path := self._path(self._root, key))
                with replacing(path) as partial:
                    partial.write_bytes(_check(content) + content)

    def _path(self, root: Path, key: str) -> Path:
        return root / self._version / f"{key}{_SUFFIX}"

    def _reserve(self, root: Path, size: int) -> bool:
        with self._lock:
            if size > self._free_bytes and not self._is_full:
                self._free_bytes = self._most_bytes - self._trimmed_size(root, size)
                self._is_full = size > self._free_bytes
            if size > self._free_bytes:
                return False
            self._free_bytes -= size
            return True

    def _trimmed_size(self, root: Path, needed: int) -> int:
        """Make room if there is too little, among every version's entries. Returns the bytes that are left."""
        entries = []
        for path in root.glob(f"*/*/*{_SUFFIX}"):
            # Another run may be trimming too.
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = sum(size for _, size, _ in entries)
        if total + needed > self._most_bytes:
            for _, size, path in sorted(entries):
                if total + needed > _SHARE_KEPT * self._most_bytes and path not in self._used:
                    with suppress(OSError):
                        path.unlink(missing_ok=True)
                        total -= size
        return total


def _check(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)
