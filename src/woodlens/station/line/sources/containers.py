"""What a video file's container says about whether the file is whole."""

import struct
from pathlib import Path
from typing import IO

_MATROSKA, _SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
_PROGRAM_STREAM = bytes.fromhex("000001ba")
# A transport stream is packets of 188 bytes that start with "G". A camcorder's M2TS puts 4 bytes before each.
_PACKETS = ((0, 188), (4, 192))
_FLV_SIZE = b"\0\x08filesize\0"
_BLOCK = 4096


def is_whole(path: Path) -> bool | None:
    """Whether a video file holds all that it declares. None leaves that to its count of frames.

    Only AVI and unfragmented MP4 have such a count. The others have a duration, which includes their sound and any
    pause after the last frame.
    """
    try:
        with path.open("rb") as file:
            start, size = file.read(_BLOCK), file.seek(0, 2)
            file.seek(max(size - _BLOCK, 0))
            # A copy to a share takes its full size first, and ends in zeros until it is filled.
            if not any(file.read()):
                return False
            end = _boxes_end(file) if start[4:8] == b"ftyp" else _declared_end(start)
    except OSError:
        return None
    if end:
        has_count = start.startswith(b"RIFF") or (start[4:8] == b"ftyp" and b"mvex" not in start)
        return None if has_count and end <= size else end <= size
    # An MPEG stream's duration is read from its last packets, so it never declares more than it holds.
    is_stream = start.startswith(_PROGRAM_STREAM) or any(start[first::step][:5] == b"GGGGG" for first, step in _PACKETS)
    return is_stream or None


def _declared_end(start: bytes) -> float:
    """Where an AVI, FLV or Matroska file should end, or 0 if its size was never filled in."""
    if start.startswith(b"RIFF"):
        return int.from_bytes(start[4:8], "little") + 8
    if start.startswith(b"FLV"):
        return float(struct.unpack(">d", start.partition(_FLV_SIZE)[2][:8].ljust(8, b"\0"))[0])
    if not start.startswith(_MATROSKA):
        return 0
    before, _, rest = start.partition(_SEGMENT)
    # The count of leading zero bits gives the length of the size, and a one bit follows them (RFC 8794, section 4).
    length = 9 - rest[0].bit_length() if rest else 9
    all_ones = 2 ** (7 * length) - 1
    size = int.from_bytes(rest[:length]) & all_ones
    return 0 if length > 8 or size == all_ones else len(before) + len(_SEGMENT) + length + size


def _boxes_end(file: IO[bytes]) -> int:
    """Where an MP4 or MOV file's last box should end, or 0 if its size was never filled in."""
    size, end = file.seek(0, 2), 0
    while end < size:
        file.seek(end)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        # A length of 1 says that 64 bits follow the box's name.
        if (length := int.from_bytes(header[8:]) if length == 1 else length) < 8 or not header[4:8].isalnum():
            return 0
        end += length
    return end
