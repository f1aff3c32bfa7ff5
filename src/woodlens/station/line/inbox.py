"""The boards that have arrived and are not yet stored: in order, with their faces paired, and kept safe."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Condition, Lock

from woodlens.boards import split_face_name
from woodlens.io import describe_os_error
from woodlens.station.line.arrivals import Arrival, stamp_of
from woodlens.station.line.spool import Spool
from woodlens.station.line.troubles import Troubles

# Most boards are stored sooner, and so are never copied.
COPY_AFTER_S = 0.2
_BURST = 16
_MOST_UNFINISHED = 1000
_MOST_BYTES_HELD = 500_000_000
_DROPPED = "there was no room to keep it, on disk or in memory: free some space, and scan it again"


@dataclass(eq=False)
class Piece:
    # By their place among the faces' names.
    faces: dict[int, Arrival]
    # What its faces' names have in common, while more are awaited.
    pattern: str | None = None
    problem: str | None = None

    @property
    def arrivals(self) -> list[Arrival]:
        return [self.faces[index] for index in sorted(self.faces)]


class Inbox:
    """A source puts faces in, and the line takes pieces out, each from its own thread."""

    def __init__(self, spool: Spool, troubles: Troubles, *, face_names: Sequence[str], patience_s: float) -> None:
        self._spool, self._troubles = spool, troubles
        self._face_names, self._patience_s = face_names, patience_s
        self._changed = Condition()
        self._pieces: deque[Piece] = deque()
        self._incomplete: dict[str, Piece] = {}
        # Pieces that have all their faces, by the key of each that was half written.
        self._unfinished: dict[str, Piece] = {}
        self._uncopied: dict[Arrival, None] = {}
        self._copying = Lock()
        self.backlog = 0
        # The source has put in all that came before this time. A face that it still holds back is not missing.
        self.complete_until = 0.0
        # The scanner has been seen to write over a file.
        self.names_recur = False

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if arrival.pixels is not None and self._bytes_held() > _MOST_BYTES_HELD:
                arrival.pixels, arrival.problem = None, _DROPPED
            elif arrival.fleeting:
                self._uncopied[arrival] = None
            self._pair(arrival)
            self._changed.notify_all()

    def take(self, wait_s: float = 0) -> Piece | None:
        """The oldest piece, once it has all its faces or has waited long enough. None overtakes another."""
        with self._changed:
            if not self._changed.wait_for(self._has_ready, wait_s):
                return None
            piece = self._pieces.popleft()
            self._close(piece)
            return piece

    def done(self, piece: Piece) -> None:
        with self._copying, self._changed:
            for arrival in piece.arrivals:
                self._uncopied.pop(arrival, None)
                if arrival.copy:
                    self._spool.discard(arrival.key)
            self.backlog -= 1

    def copy_waiting(self, longer_than_s: float = COPY_AFTER_S) -> None:
        with self._changed:
            # Many files waiting under their own names are a burst, which copying would only slow.
            is_burst = len(self._uncopied) > _BURST and not self.names_recur and "history" not in self._troubles
            waiting = (each for each in self._uncopied if not (is_burst and each.original))
            due = [each for each in waiting if time.monotonic() - each.queued_at >= longer_than_s]
        for arrival in due:
            with self._copying:
                if arrival not in self._uncopied:
                    continue
                try:
                    self._spool.keep(arrival)
                except OSError as error:
                    if arrival.pixels is not None or arrival.is_intact:
                        cause = f"{self._spool.folder}: {describe_os_error(error)}"
                        self._troubles.begin("spool", f"{cause}: boards that wait have no safe copy")
                        return
                self._troubles.end("spool")
                with self._changed:
                    del self._uncopied[arrival]

    def _bytes_held(self) -> int:
        return sum(pixels.nbytes for each in self._uncopied if (pixels := each.pixels) is not None)

    def _pair(self, arrival: Arrival) -> None:
        names = self._face_names
        named = split_face_name(arrival.name, names) if names else None
        if named is None:
            problem = f"its name has none of the faces' names ({', '.join(names)})" if names else None
            self._append(Piece({0: arrival}, problem=problem))
            return
        pattern, index = named
        if earlier := self._unfinished.pop(arrival.resumes or "", None):
            # The spool's copies go with the earlier piece, so its other faces are read from their files again.
            faces = {place: replace(face, copy=None) for place, face in earlier.faces.items()}
            self._remember(self._append(Piece(faces | {index: arrival})))
            return
        piece = self._incomplete.get(pattern)
        # The same face again is the next board, under a reused name.
        if piece and (index in piece.faces or self._is_overdue(piece) or self._is_another_board(piece, arrival)):
            self._close(piece)
        if pattern not in self._incomplete:
            self._incomplete[pattern] = self._append(Piece({}, pattern))
        piece = self._incomplete[pattern]
        piece.faces[index] = arrival
        if len(piece.faces) == len(names):
            self._close(piece)
            self._remember(piece)

    def _remember(self, piece: Piece) -> None:
        self._unfinished |= {face.key: piece for face in piece.arrivals if face.unfinished}
        while len(self._unfinished) > _MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]

    def _is_another_board(self, piece: Piece, arrival: Arrival) -> bool:
        is_far = any(_apart_s(face, arrival) > self._patience_s for face in piece.arrivals)
        return is_far or _is_written_over(piece, arrival)

    def _append(self, piece: Piece) -> Piece:
        self._pieces.append(piece)
        self.backlog += 1
        return piece

    def _close(self, piece: Piece) -> None:
        if piece.pattern is not None:
            del self._incomplete[piece.pattern]
            piece.pattern = None
            if missing := [name for index, name in enumerate(self._face_names) if index not in piece.faces]:
                piece.problem = f"its {' and '.join(missing)} face did not come within {self._patience_s:g} s"

    def _is_overdue(self, piece: Piece) -> bool:
        return self.complete_until - min(face.queued_at for face in piece.faces.values()) > self._patience_s

    def _has_ready(self) -> bool:
        return bool(self._pieces) and (self._pieces[0].pattern is None or self._is_overdue(self._pieces[0]))


def _apart_s(one: Arrival, other: Arrival) -> float:
    """Between their coming or their writing, whichever is less: a copy delays one, and a wrong clock the other."""
    apart_s = abs(one.came_at - other.came_at)
    if one.stamp and other.stamp:
        return min(apart_s, abs(one.stamp.modified_ns - other.stamp.modified_ns) / 1e9)
    return apart_s


def _is_written_over(piece: Piece, partner: Arrival) -> bool:
    """Whether a waiting face's name was reused no later than its supposed partner was written."""
    stamps = [(face.stamp, stamp_of(face.original)) for face in piece.arrivals if face.original]
    written_ns = partner.stamp.modified_ns if partner.stamp else 0
    return any(now and now != then and now.modified_ns <= written_ns for then, now in stamps)
