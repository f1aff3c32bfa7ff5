"""When a photo was taken."""

import math
from datetime import UTC, datetime
from pathlib import Path

from PIL import ExifTags, Image


def capture_seconds(path: Path) -> float:
    """By the camera's own clock, or NaN where it isn't recorded. The photo must have been read once already."""
    with Image.open(path) as image:
        written = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(written)[:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return math.nan
