"""Telling a whole picture from one that a scanner is still writing, mostly without decoding it."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import TiffImagePlugin

from woodlens.core import InputError
from woodlens.io import read_photo

_SAMPLE = 4096
_HEADER = 16
# Copying fills a file by whole blocks of at least this size.
_BLOCK = 4096
_BLACK_RUN, _LEAST_BLACK = bytes(16), 0.005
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
            # A copy to a Windows share takes its full size first, and would decode with a black end.
            is_filled = size >= _HEADER and any(tail)
            return Glance(is_filled and _has_its_length(path, size, head, tail), middle + tail)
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


def shows_black_belt(unfinished: Sequence[Path], frames: Sequence[Path]) -> bool:
    """Whether those of a face's `frames` that seem `unfinished` are whole, and end in zeros because the belt is black.

    What is written must show such a belt too, and must not stop at a block's end, as a copy under way does.
    """
    try:
        for path in unfinished:
            with path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                head, tail = _read(file, 0), _read(file, size - _SAMPLE)
            is_raw = size > _SAMPLE and head.startswith((b"BM", b"II", b"MM"))
            if not (is_raw and _has_its_length(path, size, head, tail) and len(written_part(path)) % _BLOCK):
                return False
    except OSError:
        return False
    # Headers and palettes have zeros of their own.
    pixels = (written_part(path)[_SAMPLE:] for path in frames)
    return any(each.count(_BLACK_RUN) * len(_BLACK_RUN) > _LEAST_BLACK * len(each) for each in pixels)


def _read(file: BinaryIO, start: int) -> bytes:
    file.seek(max(start, 0))
    return file.read(_SAMPLE)


def _has_its_length(path: Path, size: int, head: bytes, tail: bytes) -> bool:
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
    try:
        return 0 < max((start + length for own in parts for start, length in own), default=0) <= size
    except TypeError:
        # The tags are damaged, which no waiting mends.
        return True


def _decodes(path: Path) -> bool:
    try:
        read_photo(path, least_side=16)
    except InputError:
        return False
    return True
