"""Which boards a user's paths hold, and where their annotated pictures go."""

from collections.abc import Sequence
from pathlib import Path

from woodlens.core import Board, UsageError
from woodlens.io import IMAGE_SUFFIXES, files_in, files_under, output_paths

ANNOTATED = ".woodlens.jpg"
# With pictures that woodlens cannot read, so that they are reported, not passed over.
SCAN_SUFFIXES = IMAGE_SUFFIXES | {".gif", ".ppm", ".pgm", ".avif", ".jxl", ".jp2"}


def board_sources(paths: Sequence[Path], *, frames: bool) -> tuple[list[Path], list[Path]]:
    """The sources, each once, and every file that they stand for.

    Folders are searched to any depth, passing over annotated pictures. With `frames`, each folder that holds
    pictures is a source. A folder without any stays, so that it is reported.
    """
    sources: dict[Path, Path] = {}
    files = []
    for path in paths:
        found = [file for file in files_under(path, SCAN_SUFFIXES) if not is_annotated(file)]
        for source in dict.fromkeys([file.parent if frames else file for file in found] or [path]):
            sources.setdefault(source.absolute(), source)
        files += found or [path]
    if frames and sum(source.is_file() for source in sources.values()) > 1:
        raise UsageError("with --frames, name each board's folder, not the files in it")
    return list(sources.values()), files


def frames_in(folder: Path) -> list[Path]:
    return [file for file in files_in(folder, SCAN_SUFFIXES) if not is_annotated(file)]


def is_annotated(path: Path) -> bool:
    return path.name.endswith(ANNOTATED)


def annotated_path(path: Path, board: Board) -> Path:
    """Where a board's annotated picture goes, given its source's: a picture of several boards gives one for each."""
    if board.boards_in_picture == 1:
        return path
    return path.with_name(f"{path.name.removesuffix(ANNOTATED)}.board-{board.number_in_picture}{ANNOTATED}")


def annotated_paths(sources: Sequence[Path], folder: Path) -> dict[str, Path]:
    """Each source's annotated picture, by the source's name."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file: name a folder for the pictures")
    return dict(zip(map(str, sources), output_paths(sources, folder, ANNOTATED), strict=True))
