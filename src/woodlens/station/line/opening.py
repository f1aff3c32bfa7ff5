"""The source that a user's words name."""

from pathlib import Path

from woodlens.boards import Inspector
from woodlens.core import UsageError
from woodlens.station.line.folder import FolderSource
from woodlens.station.line.options import LineOptions
from woodlens.station.line.source import Source


def open_source(words: str, options: LineOptions, inspector: Inspector) -> Source:
    """A folder, a video file, or a camera's number, device or URL."""
    path = Path(words)
    is_url = "://" in words
    if not is_url and path.is_dir():
        return FolderSource(path, options, frames=inspector.frames)
    if not (is_url or words.isdecimal() or path.exists()):
        raise UsageError(f"{words}: no such folder or video: a camera goes by its number, as 0, or by its URL")
    if options.faces or options.move_to:
        raise UsageError("--faces and --move-to are for a folder, not for a video or a camera")

    from woodlens.station.line.stream import CameraSource, VideoSource

    if not is_url and path.is_file():
        return VideoSource(path, along=inspector.camera.along, frames=inspector.frames)
    return CameraSource(words, along=inspector.camera.along, frames=inspector.frames)
