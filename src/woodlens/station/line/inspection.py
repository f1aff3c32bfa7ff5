"""Inspecting a board from the inbox. Whatever goes wrong is stored as its problem, and the line goes on."""

import hashlib
from dataclasses import replace

from woodlens.boards import Inspector, frames_in, join_faces, judge
from woodlens.core import Board, InputError, Mirror
from woodlens.io import PictureSource, read_photo
from woodlens.station.line.inbox import Arrival, WaitingBoard, make_key
from woodlens.station.records import Entry, as_jpeg, log_fault

_PREVIEW_SIDE = 400


class _GoneError(InputError):
    """The file is not the one that arrived. It may come back, as when a share was away."""


def inspect_board(waiting: WaitingBoard, inspector: Inspector, mirror: Mirror) -> Entry:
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
            board = join_faces([_scan(arrival, inspector) for arrival in arrivals], mirror=mirror)
            graded = judge(board, inspector.rules, None)
            return replace(Entry.of(graded), scanned_at=scanned_at, keys=keys, retries=retries, aliases=aliases)
        except InputError as error:
            problem = error.cause if error.source == arrivals[0].name else str(error)
            keys = gone_keys if isinstance(error, _GoneError) else keys
        except Exception as error:  # One strange picture must not stop the line, now and after every restart.
            problem = log_fault(arrivals[0].name, error)
        # A broken camera may write the same bytes for every board, so equal bytes prove nothing here.
        aliases = renamed
    previews = tuple(preview for arrival in arrivals if (preview := _preview(arrival)))
    return Entry(arrivals[0].name, None, problem, previews, scanned_at, keys, retries, aliases)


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


def _scan(arrival: Arrival, inspector: Inspector) -> Board:
    source = _picture(arrival)
    if arrival.problem or source is None:
        raise InputError(arrival.name, arrival.problem or "it has no picture")
    result: Board | InputError
    try:
        result = replace(inspector.scan(source), source=arrival.name)
    except InputError as error:
        # In a folder of frames, the error names the frame.
        frame = error.source.removeprefix(str(source)) if error.source.startswith(str(source)) else ""
        result = InputError(arrival.name + frame, error.cause)
    if source is arrival.original and not arrival.is_intact:
        if arrival.copy:
            return _scan(arrival, inspector)
        raise _GoneError(arrival.name, "it was overwritten or removed before it could be read")
    if isinstance(result, InputError):
        raise result
    return result


def _preview(arrival: Arrival) -> bytes | None:
    """What the camera saw, if it can be read at all."""
    source = _picture(arrival)
    if source is None or (source is arrival.original and not arrival.is_intact):
        return None
    try:
        if (folder := arrival.copy or arrival.original) and folder.is_dir():
            frames = frames_in(folder)
            source = frames[len(frames) // 2]
        return as_jpeg(read_photo(source, least_side=_PREVIEW_SIDE).pixels)
    except Exception:  # A preview is optional, whatever the decoder raises.
        return None
