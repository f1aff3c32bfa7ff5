"""Inspecting a board from the inbox. Whatever goes wrong is stored as its problem, and the line goes on."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from woodlens.boards import Inspector, frames_in, join_faces, judge
from woodlens.core import Board, InputError, Mirror
from woodlens.io import PictureSource, read_photo
from woodlens.station.line.inbox import Arrival, WaitingBoard, make_key
from woodlens.station.records import Entry, as_jpeg, log_fault

_PREVIEW_SIDE = 400


class _GoneError(InputError):
    """The file is not the one that arrived. It may come back, as when a share was away."""


def inspect_board(waiting: WaitingBoard, inspector: Inspector, mirror: Mirror) -> list[Entry]:
    """An entry for each board in the picture, and always at least one."""
    arrivals = waiting.arrivals
    keys = tuple(arrival.key for arrival in arrivals)
    # A file that vanished is stored under other keys, so that it is still inspected if it comes back.
    gone_keys = tuple(f"{key}-gone" for key in keys)
    retries = (*gone_keys, *(arrival.resumes for arrival in arrivals if arrival.resumes))
    scanned_at = max(arrival.came_at for arrival in arrivals)
    problem = waiting.problem
    renamed = tuple((arrival.rename_key,) if arrival.rename_key else () for arrival in arrivals)
    aliases = tuple(own + _touch_keys(arrival) for own, arrival in zip(renamed, arrivals, strict=True))
    if problem is None:
        try:
            scans = [_scan(arrival, inspector) for arrival in arrivals]
            results = scans[0] if len(scans) == 1 else [join_faces(_boards_of(scans), mirror=mirror)]
            entries = [
                Entry.of(judge(result, inspector.rules, None))
                if isinstance(result, Board)
                else Entry(result.source, None, result.cause, _previews(arrivals))
                for result in results
            ]
            return [
                _numbered(replace(entry, scanned_at=scanned_at, keys=keys, retries=retries, aliases=aliases), number)
                for number, entry in enumerate(entries, 1)
            ]
        except InputError as error:
            problem = error.cause if error.source == arrivals[0].name else str(error)
            keys = gone_keys if isinstance(error, _GoneError) else keys
        except Exception as error:  # One strange picture must not stop the line, now and after every restart.
            problem = log_fault(arrivals[0].name, error)
        # A broken camera may write the same bytes for every board, so equal bytes prove nothing here.
        aliases = renamed
    return [Entry(arrivals[0].name, None, problem, _previews(arrivals), scanned_at, keys, retries, aliases)]


def _boards_of(scans: list[list[Board | InputError]]) -> list[Board]:
    return [result for results in scans for result in results if isinstance(result, Board)]


def _numbered(entry: Entry, number: int) -> Entry:
    """The first board of a picture has the file's own keys. Each later one needs others, to be stored as well."""
    if number == 1:
        return entry

    def own(keys: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(make_key(key, number) for key in keys)

    return replace(entry, keys=own(entry.keys), retries=own(entry.retries), aliases=tuple(map(own, entry.aliases)))


def _touch_keys(arrival: Arrival) -> tuple[str, ...]:
    """A key made from the file's bytes. No two scans are equal, so a file with a known key was only touched."""
    source = arrival.copy or arrival.original
    if source is None or arrival.place_key is None:
        return ()
    try:
        files = frames_in(source) if source.is_dir() else [source]
        digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    except OSError:
        return ()
    is_own = source is not arrival.original or arrival.is_intact
    return (make_key(arrival.place_key, *digests),) if is_own else ()


def _picture(arrival: Arrival) -> PictureSource | None:
    # In this order, because another thread sets the copy and then drops the pixels.
    pixels = arrival.pixels
    return pixels if pixels is not None else arrival.copy or arrival.original


def _scan(arrival: Arrival, inspector: Inspector) -> list[Board | InputError]:
    """A result for each board in the picture. Raises `InputError` if none of them could be inspected."""
    source = _picture(arrival)
    if arrival.problem or source is None:
        raise InputError(arrival.name, arrival.problem or "it has no picture")
    results: list[Board | InputError] = []
    for result in inspector.scan_all(source):
        if isinstance(result, Board):
            results.append(replace(result, source=arrival.name))
        else:
            # In a folder of frames, the error names the frame.
            frame = result.source.removeprefix(str(source)) if result.source.startswith(str(source)) else ""
            results.append(InputError(arrival.name + frame, result.cause))
    if source is arrival.original and not arrival.is_intact:
        if arrival.copy:
            return _scan(arrival, inspector)
        raise _GoneError(arrival.name, "it was overwritten or removed before it could be read")
    errors = [result for result in results if isinstance(result, InputError)]
    if len(errors) == len(results):
        raise errors[0]
    return results


def _previews(arrivals: Sequence[Arrival]) -> tuple[bytes, ...]:
    return tuple(preview for arrival in arrivals if (preview := _preview(arrival)))


def _preview(arrival: Arrival) -> bytes | None:
    """What the camera saw, if it can be read at all."""
    source = _picture(arrival)
    if source is None or (source is arrival.original and not arrival.is_intact):
        return None
    try:
        if (folder := arrival.copy or arrival.original) and folder.is_dir():
            frames = frames_in(folder)
            source = frames[len(frames) // 2]
        return as_jpeg(read_photo(source, least_side=_PREVIEW_SIDE, as_stored=True).pixels)
    except Exception:  # A preview is optional, whatever the decoder raises.
        return None
