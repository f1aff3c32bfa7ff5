"""Telling a whole picture from one that a scanner is still writing, mostly without decoding it."""

import io
import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import TiffImagePlugin

from woodlens.core.errors import InputError
from woodlens.io.images import read_photo

_SAMPLE = 4096
_HEADER = 16
# Where a TIFF's strips or tiles begin, and their lengths.
_TIFF_PARTS = ((273, 279), (324, 325))


class Glance(NamedTuple):
    # Nothing more is to come. It may still be no picture at all.
    finished: bool
    # Bytes from the middle and the end, which tell apart files of one name, size and time.
    sample: bytes


def glance_at(path: Path) -> Glance:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            head, middle, tail = (_read(file, start) for start in (0, size // 2, size - _SAMPLE))
            return Glance(size >= _HEADER and _is_finished(path, size, head, tail), middle + tail)
    except OSError:
        # Windows keeps others out of a file that is being written.
        return Glance(finished=False, sample=b"")


def written_part(path: Path) -> bytes:
    """A file's bytes, less any room that was set aside and not yet filled."""
    try:
        return path.read_bytes().rstrip(b"\0")
    except OSError:
        return b""


def is_partly_blank(path: Path) -> bool:
    """Whether a file ends in zeros where more of its picture belongs. Decoded, they would pass for the belt."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    written = content.rstrip(b"\0")
    is_padded = written.startswith((b"\xff\xd8", b"\x89PNG")) and written.endswith((b"\xff\xd9", b"IEND\xaeB`\x82"))
    return len(content) - len(written) >= _SAMPLE and not is_padded


def _read(file: BinaryIO, start: int) -> bytes:
    file.seek(max(start, 0))
    return file.read(_SAMPLE)


def _is_finished(path: Path, size: int, head: bytes, tail: bytes) -> bool:
    # A copy to a Windows share takes its full size first, and would decode with a black end.
    if not tail.strip(b"\0"):
        return False
    if head.startswith(b"\xff\xd8"):
        return b"\xff\xd9" in tail.rstrip(b"\0")[-_HEADER:]
    if head.startswith(b"\x89PNG"):
        return b"IEND" in tail[-_HEADER:]
    if head.startswith(b"BM"):
        return size >= int.from_bytes(head[2:6], "little")
    if head.startswith(b"RIFF"):
        return size >= 8 + int.from_bytes(head[4:8], "little")
    if head.startswith((b"II", b"MM")):
        return _tiff_fits(path, size, head)
    return head[4:8] != b"ftyp" or _decodes(path)


class _WholeReads(io.FileIO):
    """Pillow only warns when a TIFF's tags are cut short."""

    def read(self, size: int | None = -1, /) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise EOFError
        return data


def _tiff_fits(path: Path, size: int, head: bytes) -> bool:
    try:
        tags = TiffImagePlugin.ImageFileDirectory_v2(head[: 16 if b"+" in head[2:4] else 8])
    except SyntaxError:
        return True
    # The tags are often written last.
    if not 0 < tags.next < size:
        return False
    try:
        with _WholeReads(path) as file:
            file.seek(tags.next)
            tags.load(file)
    except EOFError:
        return False
    parts = [zip(tags.get(starts, ()), tags.get(lengths, ()), strict=False) for starts, lengths in _TIFF_PARTS]
    return 0 < max((start + length for own in parts for start, length in own), default=0) <= size


def _decodes(path: Path) -> bool:
    try:
        read_photo(path, least_side=16)
    except InputError:
        return False
    return True
