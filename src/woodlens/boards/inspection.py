"""From a picture to a judged board. The command line, the station and the Python API all come through here."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from woodlens.boards.appearance import appearance, hidden_stretches, untouched
from woodlens.boards.cutting.bill import Part
from woodlens.boards.cutting.saw import Saw
from woodlens.boards.detect import Detector, Found, load_detector
from woodlens.boards.grading.rule_file import DEFAULT_RULES, Rules, load_rules
from woodlens.boards.judge import judge
from woodlens.boards.measure import measure
from woodlens.boards.refusals import RefusedError
from woodlens.boards.sources import frames_in
from woodlens.boards.stitch import view_frames
from woodlens.boards.view import View, describe_camera, view_board
from woodlens.core.board import Board
from woodlens.core.errors import InputError, UsageError
from woodlens.core.kinds import UNKNOWN
from woodlens.core.parallel import in_turn, ordered_map
from woodlens.core.saw_defaults import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.core.scale import Axis, ScaleLike
from woodlens.io.files import PathLike
from woodlens.io.images import PictureSource, source_name

# One picture, or with `frames` a folder or a sequence of them.
BoardSource = PictureSource | Sequence[PictureSource]


class Inspector:
    """One line's settings, checked once. With a cut bill it counts the quantities down from board to board.

    scale: millimetres a pixel, or (x, y). width_mm: the board's width, instead; pixels are then taken to be square.
    along: the picture's axis that the board runs along; found when left out.
    frames: each source is a folder, or a sequence, of consecutive frames of one board face.
    min_score: the lowest score to report; by default the one that the model was tuned to.
    """

    def __init__(
        self,
        *,
        scale: ScaleLike | None = None,
        width_mm: float | None = None,
        along: Axis | None = None,
        frames: bool = False,
        model: PathLike | Detector | None = None,
        min_score: float | None = None,
        rules: PathLike | Rules = DEFAULT_RULES,
        cut_bill: PathLike | Sequence[Part] | None = None,
        kerf_mm: float = KERF_MM,
        trim_mm: float = TRIM_MM,
        margin_mm: float = MARGIN_MM,
    ) -> None:
        self.camera = describe_camera(scale, width_mm, along)
        if min_score is not None and not 0 <= min_score <= 1:
            raise UsageError(f"the lowest score is {min_score:g}: give 0 to 1")
        if cut_bill is not None and not self.camera.gives_mm:
            raise UsageError("a cut plan needs millimetres: give the scale or the board's width")
        self.frames = frames
        self.detector = load_detector(model)
        self.min_score = self.detector.min_score if min_score is None else min_score
        self.rules = load_rules(rules, model_kinds=self.detector.kinds)
        self.saw = None
        if cut_bill is not None:
            self.saw = Saw(cut_bill, rules=self.rules, kerf_mm=kerf_mm, trim_mm=trim_mm, margin_mm=margin_mm)

    def inspect(self, source: BoardSource) -> Board:
        """Raises `InputError` if the source cannot be read or judged."""
        return self.judge(self.scan(source))

    def inspect_many(self, sources: Iterable[BoardSource]) -> Iterator[Board | InputError]:
        """Inspect on every core, in order. A source that fails gives its error, and the rest go on."""
        return (self.judge(result) if isinstance(result, Board) else result for result in self.scan_many(sources))

    def judge(self, board: Board) -> Board:
        """Add the grade and, with a cut bill, the plan."""
        return judge(board, self.rules, self.saw)

    def scan_many(self, sources: Iterable[BoardSource]) -> Iterator[Board | InputError]:
        # A board's frames keep the cores busy by themselves.
        return map(self._try_scan, sources) if self.frames else ordered_map(self._try_scan, sources)

    def scan(self, source: BoardSource) -> Board:
        """The board and its defects, not yet graded or cut. Several threads may call this at once."""
        name, view = self._view(source)
        found = self.detector.detect(view.face.picture, min_score=self.min_score)
        with in_turn(brief=True):
            return self._board(name, view, found)

    def _board(self, name: str, view: View, found: list[Found]) -> Board:
        face, outline, in_mm = view.face, view.outline, self.camera.gives_mm
        clear = untouched(view.surface, face, [each.box for each in found])
        colour, grain = appearance(view.surface, clear)
        # Glare may well be reported as unknown, which does not explain it.
        unexplained = untouched(view.surface, face, [each.box for each in found if each.kind != UNKNOWN])
        return Board(
            source=name,
            length_mm=round(face.length_mm, 1) if in_mm else None,
            width_mm=round(face.width_mm, 1) if in_mm else None,
            defects=measure(found, face, view.size_px, in_mm=in_mm),
            complete=all(outline.ends_seen + outline.edges_seen) and not view.missing_frames,
            ends_seen=outline.ends_seen,
            edges_seen=outline.edges_seen,
            missing_frames=view.missing_frames,
            hidden_mm=hidden_stretches(view.surface, face, unexplained) if in_mm else (),
            kinds_assessed=self.detector.kinds_assessed,
            colour=colour,
            grain=grain,
            notes=view.notes,
            size_px=view.size_px,
            along=outline.along,
            picture=face.wood,
        )

    def _try_scan(self, source: BoardSource) -> Board | InputError:
        try:
            return self.scan(source)
        except InputError as error:
            return error

    def _view(self, source: Any) -> tuple[str, View]:
        is_list = isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 4)
        if is_list and not self.frames:
            raise UsageError("several pictures need frames=True if they are one board, or else inspect_many")
        name = "frames" if is_list else source_name(source)
        if is_list or (self.frames and not isinstance(source, np.ndarray) and Path(source).is_dir()):
            frames = list(source) if is_list else frames_in(Path(source))
            if not frames:
                raise InputError(name, "there are no frames in it")
            return name, view_frames(frames, self.camera, self.detector.scale)
        try:
            return name, view_board(source, self.camera, self.detector.scale)
        except RefusedError as refusal:
            raise InputError(name, str(refusal)) from None


def inspect(source: BoardSource, **settings: Any) -> Board:
    """Inspect one board from a file or an RGB array. The settings are those of `Inspector`."""
    return Inspector(**settings).inspect(source)


def inspect_many(sources: Iterable[BoardSource], **settings: Any) -> Iterator[Board | InputError]:
    """Inspect boards on every core, in order. A source that fails gives its error, and the rest go on."""
    return Inspector(**settings).inspect_many(sources)
