"""Where a line's boards come from.

To add a kind of source, write a class that fits `Source` in this package, and return it from `open_source`.
`folder` takes a scanner's files. `camera` takes frames, which `stitching` joins into boards.
"""

from mimetypes import guess_file_type
from pathlib import Path
from typing import Protocol

from woodlens.boards import Inspector
from woodlens.core import UsageError
from woodlens.station.line.inbox import Intake
from woodlens.station.line.sources.folder import FolderSource
from woodlens.station.setup import LineOptions

_CAMERA_DEVICES = ("/dev/video", "/dev/v4l/")


class Source(Protocol):
    # It is shown to users, so it must not hold a password.
    name: str

    def feed(self, intake: Intake) -> None:
        """Put arrivals in the inbox, in order, until there are no more or the line stops."""


def open_source(address: str, options: LineOptions, inspector: Inspector, *, may_be_away: bool = False) -> Source:
    """A folder, a video file, or a camera's number, device or URL. With `may_be_away`, a folder need not exist yet."""
    path = Path(address)
    is_url = "://" in address
    is_missing = not (is_url or address.isdecimal() or path.exists())
    is_video = (guess_file_type(path)[0] or "").startswith("video/") or address.startswith(_CAMERA_DEVICES)
    if (not is_url and path.is_dir()) or (is_missing and may_be_away and not is_video):
        return FolderSource(path, options, frames=inspector.frames)
    if is_missing:
        raise UsageError(f"{address}: no such folder or video: a camera goes by its number, as 0, or by its URL")
    if options.faces or options.move_to:
        raise UsageError("--faces and --move-to are for a folder, not for a video or a camera")

    # It needs SciPy, which a line that watches a folder can start without.
    from woodlens.station.line.sources.camera import CameraSource, VideoSource

    if not is_url and path.is_file():
        return VideoSource(path, along=inspector.camera.along, frames=inspector.frames)
    return CameraSource(address, along=inspector.camera.along, frames=inspector.frames)
