"""A video file, or a camera that OpenCV opens."""

import itertools
import os
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import cv2

from woodlens.core import Array, Axis, UsageError
from woodlens.io import RAW_BAYER, is_bayer
from woodlens.station.line.alarms import RETRY_S
from woodlens.station.line.inbox import Arrival, Intake, make_key
from woodlens.station.line.sources.containers import is_whole
from woodlens.station.line.sources.stitching import Joined, LineScanJoiner, OverlapJoiner

_VIDEO_BACKLOG = 4
_TIMEOUT_MS = 5000
# After a frame that cannot be read, this many more are tried, to tell damage from the end of the file.
_FURTHER_TRIES = 100


def _refused(boards: Iterable[Joined]) -> list[Joined]:
    return [board._replace(problem=RAW_BAYER) for board in boards]


class _Stream:
    def __init__(self, name: str, *, along: Axis | None, frames: bool) -> None:
        # OpenCV's and FFmpeg's messages would come at every retry, and may hold a camera's password.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.name = name
        self._joiner = LineScanJoiner(along) if frames else OverlapJoiner(along)

    def _boards(self, capture: cv2.VideoCapture, stop: Event) -> Iterator[Joined]:
        """Yield boards until the frames end. A board that is passing when the line stops stays in the joiner."""
        is_raw = False
        try:
            while not stop.is_set():
                frame = self._next_frame(capture)
                if frame is None:
                    yield from _refused(self._joiner.finish()) if is_raw else self._joiner.finish()
                    return
                # Joining would blur the pattern, so it is looked for in the frames.
                is_raw = is_raw or is_bayer(frame)
                boards = list(self._joiner.add(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)))
                yield from _refused(boards) if is_raw else boards
                is_raw = is_raw and not boards
        finally:
            capture.release()

    def _next_frame(self, capture: cv2.VideoCapture) -> Array | None:
        has_frame, frame = capture.read()
        return frame if has_frame else None

    def _resume(self, intake: Intake) -> None:
        for arrival in intake.unstored(intake.recovered):
            intake.inbox.put(arrival)


class VideoSource(_Stream):
    """A video file. A board's key hashes the frames up to its end, so a second run skips stored boards."""

    def __init__(self, path: Path, *, along: Axis | None, frames: bool) -> None:
        super().__init__(path.name, along=along, frames=frames)
        self._path = path.resolve()
        self._checksum, self._last_key = 0, ""
        self._reached_s, self._breaks_off = 0.0, False
        capture = cv2.VideoCapture(str(self._path))
        is_video, rate = capture.grab(), capture.get(cv2.CAP_PROP_FPS)
        # Where a file has no count of frames, OpenCV gives its duration times its nominal rate. So time is compared.
        self._frame_s = 1 / rate if rate > 0 else 0
        self._declared_s = capture.get(cv2.CAP_PROP_FRAME_COUNT) * self._frame_s
        capture.release()
        if not is_video:
            raise UsageError(f"{path}: not a video that OpenCV can read: give a video, a folder or a camera's number")

    def feed(self, intake: Intake) -> None:
        self._resume(intake)
        stop, last_seen = intake.alarms.stop, None
        for number, (picture, problem) in enumerate(self._boards(cv2.VideoCapture(str(self._path)), stop), 1):
            if self._breaks_off:
                last_seen = picture
                continue
            key = make_key(str(self._path), number, self._checksum)
            name = f"{self.name} #{number}"
            arrival = Arrival(name, key, time.time(), pixels=picture, problem=problem, resumes=self._break_key)
            self._offer(intake, arrival)
            self._last_key = key
        if self._breaks_off:
            times = f"{self._reached_s:,.1f} of its {self._declared_s:,.1f} seconds"
            problem = f"the video breaks off after {times}: copy it again"
            self._offer(intake, Arrival(self.name, self._break_key, time.time(), pixels=last_seen, problem=problem))

    @property
    def _break_key(self) -> str:
        """The key of a break after the last board. The next board of a fuller copy takes that record's place."""
        return make_key(self._last_key, "rest")

    def _next_frame(self, capture: cv2.VideoCapture) -> Array | None:
        frame = super()._next_frame(capture)
        if frame is None:
            whole = is_whole(self._path)
            # The duration is an estimate in some formats, so a little may be missing unless the file is cut short.
            if self._reached_s < (1 if whole is False else 0.9) * self._declared_s - self._frame_s:
                self._breaks_off = not whole or any(capture.grab() for _ in range(_FURTHER_TRIES))
            return None
        # A frame without a time stamp follows the one before it.
        stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self._reached_s = (stamp_s if stamp_s > 0 else self._reached_s) + self._frame_s
        self._checksum = zlib.crc32(frame[::8].tobytes(), self._checksum)
        self._last_key = self._last_key or make_key(str(self._path), self._checksum)
        return frame

    def _offer(self, intake: Intake, arrival: Arrival) -> None:
        if intake.unstored([arrival]):
            intake.inbox.put(arrival)
        while intake.inbox.backlog >= _VIDEO_BACKLOG and not intake.alarms.stop.wait(0.02):
            pass


class CameraSource(_Stream):
    """A camera, by its number, device or URL. It is opened again if it drops out."""

    def __init__(self, address: str, *, along: Axis | None, frames: bool) -> None:
        url = urlsplit(address)
        super().__init__(f"camera-{url.hostname or Path(address).name}", along=along, frames=frames)
        self._address = address
        self._capture = self._open()
        if not self._capture.isOpened():
            raise UsageError(f"{self.name}: OpenCV cannot open it: check the cable, and that no other program uses it")

    def feed(self, intake: Intake) -> None:
        self._resume(intake)
        alarms, numbers = intake.alarms, itertools.count(1)
        while True:
            for picture, problem in self._boards(self._capture, alarms.stop):
                name, key = f"{self.name} #{next(numbers)}", uuid.uuid4().hex
                intake.inbox.put(Arrival(name, key, time.time(), pixels=picture, problem=problem, volatile=True))
            if not alarms.stop.is_set():
                alarms.begin("camera", f"{self.name}: it gives no frames: opening it again")
            if alarms.stop.wait(RETRY_S):
                return
            self._capture = self._open()
            if self._capture.isOpened():
                alarms.end("camera")

    def _open(self) -> cv2.VideoCapture:
        if self._address.isdecimal():
            return cv2.VideoCapture(int(self._address))
        if "://" not in self._address:
            return cv2.VideoCapture(self._address)
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, timeouts)
