"""Finding input files, and naming and writing output files without losing anything."""

import errno
import io
import os
import re
import shutil
import unicodedata
import uuid
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from woodlens.core import InputError, UsageError

PathLike = str | os.PathLike[str]

# These are in order of preference. Windows-1252 is last because almost any bytes are valid in it.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# In bytes. File systems take names of 255, and this leaves room for ".board-12-34.woodlens.jpg".
_LONGEST_STEM = 225
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


def natural_key(path: PathLike) -> list[str | int]:
    """A sort key that orders the numbers in a name by their value.

    >>> sorted(["f10.jpg", "F9.jpg"], key=natural_key)
    ['F9.jpg', 'f10.jpg']
    """
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))]


def folded(name: str) -> str:
    """A file's name without case, as on Windows, and with its accents composed, because macOS takes them apart."""
    return unicodedata.normalize("NFC", name).casefold()


def is_clutter(path: Path) -> bool:
    """Whether an operating system, not the user, put this file or folder here."""
    return path.name.startswith((".", "~$")) or path.name.casefold() in _CLUTTER


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with one of the lower-case `suffixes` in a folder and its subfolders, in natural order."""
    found = []
    searched: set[Path] = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        # A link may lead back to a folder that has been searched.
        if (real := Path(parent).resolve()) in searched:
            subfolders.clear()
            continue
        searched.add(real)
        subfolders[:] = [name for name in subfolders if not is_clutter(Path(name))]
        paths = (Path(parent, name) for name in names)
        found += [path for path in paths if path.suffix.lower() in suffixes and not is_clutter(path)]
    return sorted(found, key=natural_key)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Like `files_under`, but without the subfolders."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and not is_clutter(path))
    return sorted(filter(Path.is_file, paths), key=natural_key)


def expand_paths(paths: Iterable[PathLike], suffixes: Collection[str]) -> list[Path]:
    """Replace each folder by its files. An empty folder is kept, so that its reader reports it."""
    return [file for path in map(Path, paths) for file in (path.is_dir() and files_under(path, suffixes)) or [path]]


def read_text(path: PathLike) -> str:
    """A text file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252, with any line ending."""
    from charset_normalizer import from_bytes

    try:
        matches = from_bytes(Path(path).read_bytes(), cp_isolation=_ENCODINGS, threshold=10)
    except OSError as error:
        raise InputError(path, describe_os_error(error)) from error
    if not matches:
        raise InputError(path, "not a text file: save it as UTF-8")
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
    return io.StringIO(text, newline=None).read()


def describe_os_error(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def refuse_overwriting(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Stop before any work if an output is also an input, another output, or a folder, or cannot be replaced."""
    wanted = [Path(output) for output in outputs if output is not None]
    places = Counter(output.resolve() for output in wanted)
    for output in wanted:
        if output.is_dir():
            raise UsageError(f"{output} is a folder: name a file to write")
        try:
            # Windows refuses this, as it would the finished file, while a spreadsheet has the old one open.
            output.open("r+b", buffering=0).close()
        except FileNotFoundError:
            pass
        except OSError as error:
            way_out = "close it if it is open in another program, or choose another name"
            raise UsageError(f"{output} cannot be written ({describe_os_error(error)}): {way_out}") from error
        if places[output.resolve()] > 1:
            raise UsageError(f"{output} is named for two outputs: give each its own file")
    if existing := {_identity(output): output for output in wanted if output.exists()}:
        for source in inputs:
            if source is not None and Path(source).exists() and (clash := existing.get(_identity(Path(source)))):
                raise UsageError(f"{clash} is an input, and would be overwritten: choose another name")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes `path`'s place when the block ends, so that no half-written file is left."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Wait until a file, or a folder with all that it holds, would survive a power cut."""
    written = [path, *path.rglob("*")] if path.is_dir() else [path]
    for file in filter(Path.is_file, written):
        with file.open("r+b", buffering=0) as opened:
            os.fsync(opened)
    for folder in (*filter(Path.is_dir, written), path.parent):
        _sync_names(folder)


def move_whole(source: Path, target: Path) -> None:
    """Move a file or a folder. On another disk, it takes its name only once all of it is safely written."""
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    else:
        return
    partial = target.with_name(f".{target.name}")
    try:
        # A crash may have left one.
        _delete(partial)
        source.copy(partial)
        sync_to_disk(partial)
        for file in (path.relative_to(source) for path in (source, *source.rglob("*"))):
            with suppress(OSError):
                shutil.copystat(source / file, partial / file)
        partial.replace(target)
    finally:
        _delete(partial)
    _sync_names(target.parent)
    try:
        # This takes a whole folder away at once, or fails before anything is deleted.
        source = source.rename(source.with_name(f".{uuid.uuid4().hex[:12]}"))
    except OSError:
        _delete(target)
        raise
    _delete(source)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _sync_names(folder: Path) -> None:
    # Windows cannot open a folder, and has no need to.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def short_names(places: Sequence[Path]) -> list[Path]:
    """Absolute paths without the folders that they all share."""
    levels = zip(*(place.parent.parts for place in places), strict=False)
    shared = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, levels))
    return [Path(*place.parts[max(shared, 1) :]) for place in places]


def output_paths(sources: Sequence[Path], folder: Path, ending: str) -> list[Path]:
    """One path in `folder` for each source: its stem and `ending`, under the subfolders that set the sources apart.

    >>> [path.as_posix() for path in output_paths([Path("a/1.jpg"), Path("b/1.jpg")], Path("out"), ".marked.jpg")]
    ['out/a/1.marked.jpg', 'out/b/1.marked.jpg']
    """
    places = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 - a link keeps its own name
    root = Path(os.path.abspath(folder))  # noqa: PTH100
    shorts = zip(places, short_names(places), strict=True)
    stems = [
        root / short.parent / fitting_stem(place.name if place.is_dir() else place.stem) for place, short in shorts
    ]
    return [folder / path.relative_to(root) for path in distinct(stems, ending, avoiding=places)]


def distinct(stems: Iterable[Path], ending: str = "", *, avoiding: Iterable[Path] = ()) -> Iterator[Path]:
    """Each stem with `ending`, and a number between if it needs one. Case does not count, as on Windows and macOS."""
    taken = Counter(str(path).casefold() for path in avoiding)
    for stem in stems:
        path = Path(f"{stem}{ending}")
        while taken[key := str(path).casefold()]:
            taken[key] += 1
            path = Path(f"{stem}-{taken[key]}{ending}")
        taken[key] = 1
        yield path


def fitting_stem(stem: str) -> str:
    """A long stem's start and a checksum of the whole, which keeps it apart from others that start alike."""
    encoded = os.fsencode(stem)
    if len(encoded) <= _LONGEST_STEM:
        return stem
    return f"{encoded[: _LONGEST_STEM - 9].decode(errors='ignore')}~{zlib.crc32(encoded):08x}"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
