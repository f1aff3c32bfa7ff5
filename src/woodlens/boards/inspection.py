"""From a picture to a judged board. The command line, the station and the Python API all come through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from woodlens.boards.camera import describe_camera
from woodlens.boards.checks import scale_doubts
from woodlens.boards.cutting.allowances import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.boards.cutting.bill import Part
from woodlens.boards.cutting.saw import Saw
from woodlens.boards.detector.model import Detector, load_detector
from woodlens.boards.detector.proposals import Detection
from woodlens.boards.frames import view_frames
from woodlens.boards.grade_and_cut import judge
from woodlens.boards.grading.rule_file import DEFAULT_RULES, Rules, load_rules
from woodlens.boards.measure import measure, measure_shape, outline_in_source
from woodlens.boards.refusals import RefusedError
from woodlens.boards.sources import frames_in
from woodlens.boards.surface import appearance, hidden_stretches, untouched
from woodlens.boards.view import View, view_boards
from woodlens.core import UNKNOWN, Axis, Board, InputError, ScaleLike, UsageError, attempt, in_turn, ordered_map
from woodlens.io import PathLike, PictureSource, source_name

# One picture, or with `frames` a folder or a sequence of them.
BoardSource = PictureSource | Sequence[PictureSource]


class Inspector:
    """The settings of one line, checked once. With a cut bill, it counts the quantities down from board to board.

    >>> import woodlens
    >>> inspector = woodlens.Inspector(scale=0.4, rules="clear")
    >>> inspector.inspect(woodlens.demo_picture()).grade.name
    'reject'

    Args:
        scale: Millimetres a pixel, or a pair for x and y.
        width_mm: The board's width, in place of a scale. Pixels are then taken to be square.
        along: The picture's axis that the board runs along. It is found when left out.
        frames: Whether each source is a folder, or a sequence, of consecutive frames of one board face.
        model: A detector's file, or a `Detector`. The shipped one is used when it is left out.
        min_score: The lowest score to report. The model has its own.
        rules: A shipped rule set's name, a rule file, or `Rules`.
        cut_bill: A cut bill's file, or its parts. With one, each board gets a cut plan.
        kerf_mm: The width of a cut.
        trim_mm: What is cut off each end of the board.
        margin_mm: What is left on each side of a defect.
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
        """Raises `InputError` if the source cannot be read or judged, or shows more than one board."""
        return self.judge(self.scan(source))

    def inspect_many(self, sources: Iterable[BoardSource]) -> Iterator[Board | InputError]:
        """Inspect every board of every source, on every core and in order. What fails gives its error."""
        return each_board(self.judge, self.scan_many(sources))

    def judge(self, board: Board) -> Board:
        """Add the grade and, with a cut bill, the plan."""
        return judge(board, self.rules, self.saw)

    def scan_many(self, sources: Iterable[BoardSource]) -> Iterator[Board | InputError]:
        """Like `inspect_many`, but the boards are not yet graded or cut."""

        def scan(source: BoardSource) -> list[Board | InputError]:
            results = attempt(self._name(source), lambda: self.scan_all(source))
            return [results] if isinstance(results, InputError) else results

        # A board's frames keep the cores busy by themselves.
        return chain.from_iterable(map(scan, sources) if self.frames else ordered_map(scan, sources))

    def scan(self, source: BoardSource) -> Board:
        """The one board of a source and its defects, not yet graded or cut. Several threads may call this at once."""
        name, (view, *others) = self._views(source)
        if others:
            way_out = "crop the picture to one, or use inspect_many to inspect each"
            raise InputError(name, f"several boards ({len(others) + 1}) are in the picture: {way_out}")
        if isinstance(view, RefusedError):
            raise InputError(name, str(view))
        return self._scan(name, view)

    def scan_all(self, source: BoardSource) -> list[Board | InputError]:
        """The same for every board of a source. A source or a board that fails gives its error."""
        try:
            name, views = self._views(source)
        except InputError as error:
            return [error]
        results: list[Board | InputError] = []
        for number, view in enumerate(views, 1):
            if isinstance(view, RefusedError):
                results.append(InputError(name, f"board {number} of {len(views)}: " * (len(views) > 1) + str(view)))
            else:
                results.append(self._scan(name, view, number, len(views)))
        return results

    def _scan(self, name: str, view: View, number: int = 1, count: int = 1) -> Board:
        found, doubtful = self.detector.detect_with_doubtful(view.face.picture, min_score=self.min_score)
        with in_turn(brief=True):
            board = self._board(name, view, found, doubtful)
        return board if count == 1 else replace(board, number_in_picture=number, boards_in_picture=count)

    def _board(self, name: str, view: View, found: list[Detection], doubtful: list[Detection]) -> Board:
        face, outline, in_mm = view.face, view.outline, self.camera.gives_mm
        clear = untouched(view.surface, face, [each.box for each in found])
        colour, grain = appearance(view.surface, clear)
        # An unknown defect may itself be a shadow, so the area under it still counts as hidden.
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
            shape=measure_shape(face) if in_mm and all(outline.edges_seen) else None,
            outline_px=outline_in_source(face, view.size_px),
            doubts=(*view.doubts, *(scale_doubts(face, view.scale) if in_mm else ())),
            doubtful=measure(doubtful, face, view.size_px, in_mm=in_mm),
        )

    def _name(self, source: Any) -> str:
        if _is_list(source) and not self.frames:
            raise UsageError("several pictures need frames=True if they are one board, or else inspect_many")
        return "frames" if _is_list(source) else source_name(source)

    def _views(self, source: Any) -> tuple[str, list[View | RefusedError]]:
        is_list, name = _is_list(source), self._name(source)
        if is_list or (self.frames and not isinstance(source, np.ndarray) and Path(source).is_dir()):
            frames = list(source) if is_list else frames_in(Path(source))
            if not frames:
                raise InputError(name, "there are no frames in it")
            return name, [view_frames(frames, self.camera, self.detector.scale)]
        try:
            return name, view_boards(source, self.camera, self.detector.scale)
        except RefusedError as refusal:
            raise InputError(name, str(refusal)) from None


def each_board(step: Callable[[Board], Board], results: Iterable[Board | InputError]) -> Iterator[Board | InputError]:
    """Apply a step, such as grading, to the boards of a batch. A board that it fails on gives its error."""
    return (attempt(each.name, partial(step, each)) if isinstance(each, Board) else each for each in results)


def _is_list(source: BoardSource) -> bool:
    return isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 4)


def inspect(
    source: BoardSource,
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
) -> Board:
    """Inspect and grade one board, from a file or an RGB array. The keywords are those of `Inspector`.

    Raises `InputError` if the picture cannot be read or shows no board that can be judged. It also does so
    if the picture shows several boards: `inspect_many` inspects each of them.

    >>> import woodlens
    >>> board = woodlens.inspect(woodlens.demo_picture(), scale=0.4)
    >>> round(board.width_mm), board.grade.name
    (145, 'C')
    """
    inspector = Inspector(
        scale=scale, width_mm=width_mm, along=along, frames=frames, model=model, min_score=min_score, rules=rules,
        cut_bill=cut_bill, kerf_mm=kerf_mm, trim_mm=trim_mm, margin_mm=margin_mm,
    )  # fmt: skip
    return inspector.inspect(source)


def inspect_many(
    sources: Iterable[BoardSource],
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
) -> Iterator[Board | InputError]:
    """Inspect boards on every core, in order. A source that fails gives its error, and the rest go on.

    A picture of several boards gives a result for each, with its `number_in_picture`.
    The keywords are those of `Inspector`.

    >>> import woodlens
    >>> results = woodlens.inspect_many([woodlens.demo_picture(), "missing.jpg"], scale=0.4)
    >>> [type(result).__name__ for result in results]
    ['Board', 'InputError']
    """
    inspector = Inspector(
        scale=scale, width_mm=width_mm, along=along, frames=frames, model=model, min_score=min_score, rules=rules,
        cut_bill=cut_bill, kerf_mm=kerf_mm, trim_mm=trim_mm, margin_mm=margin_mm,
    )  # fmt: skip
    return inspector.inspect_many(sources)
