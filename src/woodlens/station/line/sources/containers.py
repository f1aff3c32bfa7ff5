"""What a video file's container says about whether the file is whole."""

from pathlib import Path

_MATROSKA, _SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
# A transport stream is packets of 188 bytes that start with "G". A camcorder's M2TS puts 4 bytes before each.
_PACKETS = ((0, 188), (4, 192))
_BLOCK = 4096


def is_known_to_be_whole(path: Path) -> bool:
    """Whether an MKV, WebM or TS file holds all that it declares.

    These declare no count of frames, only a duration. That includes their sound, and any pause after the last frame.
    """
    try:
        with path.open("rb") as file:
            start, size = file.read(_BLOCK), file.seek(0, 2)
            file.seek(max(size - _BLOCK, 0))
            # A copy to a share takes its full size first, and ends in zeros until it is filled.
            if not any(file.read()):
                return False
    except OSError:
        return False
    if start.startswith(_MATROSKA):
        return _segment_end(start) <= size
    # A transport stream's duration is read from its last packets, so it never declares more than it holds.
    return any(start[first::step][:5] == b"GGGGG" for first, step in _PACKETS)


def _segment_end(start: bytes) -> float:
    """Where a Matroska file should end. That is infinity if its size was never filled in. See RFC 8794, section 4."""
    before, _, rest = start.partition(_SEGMENT)
    # The count of leading zero bits gives the length of the size, and a one bit follows them.
    length = 9 - rest[0].bit_length() if rest else 9
    all_ones = 2 ** (7 * length) - 1
    size = int.from_bytes(rest[:length]) & all_ones
    return float("inf") if length > 8 or size == all_ones else len(before) + len(_SEGMENT) + length + size
