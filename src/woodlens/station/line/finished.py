"""Whether a file that has stopped changing holds a whole picture. The ordinary reader decides."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from woodlens.core import Picture
from woodlens.io import read_photo

# A copy fills its file in whole blocks of at least this many bytes.
BLOCK = 4096


def can_decode(path: Path) -> bool:
    return _decode(path) is not None


def has_unfilled_space(path: Path) -> bool:
    """For a file that ends in zeros: whether they stand for a part of the picture that is not yet written.

    A copy to a share takes its full size first. Some formats then decode without an error, as a shorter board.
    """
    written = written_part(path)
    with suppress(OSError), TemporaryDirectory(prefix="woodlens-") as folder:
        # The zeros are only padding if the picture decodes without them. A few may be part of the format.
        (trimmed := Path(folder, path.name)).write_bytes(written + bytes(8))
        if can_decode(trimmed):
            return False
    if len(written) % BLOCK == 0 or (pixels := _decode(path)) is None:
        return True
    # Unfilled space blackens one side of the picture. A black belt is on several sides of the board.
    return sum(not side.any() for side in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) < 2


def written_part(path: Path) -> bytes:
    """A file's bytes, without the zeros at its end."""
    try:
        return path.read_bytes().rstrip(b"\0")
    except OSError:
        return b""


def _decode(path: Path) -> Picture | None:
    try:
        return read_photo(path, least_side=128).pixels
    except Exception:  # A decoder may raise anything on a damaged file. Inspecting the file reports the cause.
        return None
