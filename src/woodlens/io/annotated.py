"""Writing annotated pictures into a folder that other runs use too, before this one or at the same time."""

import hashlib
import itertools
import os
import struct
from pathlib import Path

from woodlens.core import Picture
from woodlens.io.files import PathLike, replacing
from woodlens.io.images import encode_picture

# OpenCV starts a JPEG with this many bytes of JFIF header, which must stay first.
_HEADER_BYTES = 20
_COMMENT = b"\xff\xfe"


def write_annotated(wanted: Path, ending: str, picture: Picture, source: PathLike) -> Path:
    """Write a JPEG that was drawn from `source`, and return its path.

    It replaces only an earlier picture of the same source. If any other file has the name, a number is put before
    `ending`.
    """
    mark, encoded = _mark(source), encode_picture(picture, ".jpg")
    for number in itertools.count(1):
        path = wanted if number == 1 else wanted.with_name(f"{wanted.name.removesuffix(ending)}-{number}{ending}")
        is_own = _has_mark(path, mark)
        if is_own or _reserve(path):
            break
    try:
        with replacing(path) as partial:
            partial.write_bytes(encoded[:_HEADER_BYTES] + mark + encoded[_HEADER_BYTES:])
    except BaseException:
        if not is_own:
            path.unlink(missing_ok=True)
        raise
    return path


def _mark(source: PathLike) -> bytes:
    """A JPEG comment that stands for the source's path. It is a hash, so a picture that is passed on reveals none."""
    place = os.fsencode(os.path.normcase(Path(source).resolve()))
    text = f"woodlens source {hashlib.sha256(place).hexdigest()[:32]}".encode()
    return _COMMENT + struct.pack(">H", len(text) + 2) + text


def _has_mark(path: Path, mark: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(_HEADER_BYTES + len(mark))[_HEADER_BYTES:] == mark
    except OSError:
        return False


def _reserve(path: Path) -> bool:
    """Create an empty file if the name is free. Of two runs that try at once, only one succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
