"""What the commands for boards share: their options, opening saved results, and printing a run of boards."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from woodlens.cli._console import log, print_json, print_table, progress
from woodlens.cli._process import stop_if_output_is_lost
from woodlens.core import NO_SCALE, SCALE_FROM_WIDTH, Axis, Board, InputError, Mirror, UsageError, attempt

if TYPE_CHECKING:
    from woodlens.boards import Rules

ScaleOption = Annotated[str | None, typer.Option(metavar="MM[,MM]", help="Millimetres a pixel: one number, or x,y.")]
WidthOption = Annotated[
    float | None, typer.Option(help="The board's width, instead of --scale. Takes pixels to be square.")
]
AlongOption = Annotated[Axis | None, typer.Option(help="The axis that the board runs along; found if left out.")]
FramesOption = Annotated[
    bool, typer.Option("--frames", help="Each folder is the consecutive frames of one face, with no overlap.")
]
ModelOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A detector of your own.")]
MinScoreOption = Annotated[float | None, typer.Option(help="The lowest score to report; the model has its own.")]
RulesOption = Annotated[str, typer.Option(metavar="NAME|FILE", help="appearance, clear, example, or a TOML file.")]
CutBillOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Also plan the cuts for these parts.")]
KerfOption = Annotated[float, typer.Option(help="What the blade takes after each piece.")]
TrimOption = Annotated[float, typer.Option(help="What is cut off each end first.")]
MarginOption = Annotated[float, typer.Option(help="Wood left on each side of a defect.")]
SawCsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the cut plans, a row a piece.")]
FacesOption = Annotated[
    str | None,
    typer.Option(metavar="WORD,WORD", help="Judge as one piece the sources named alike but for these: top,bottom."),
]
MirrorOption = Annotated[Mirror, typer.Option(help="Which way later faces run opposite to the first.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a board.")]
ResultsArgument = Annotated[
    Path, typer.Argument(metavar="RESULTS.jsonl", help="From inspect --json; - is standard input.")
]

Writer = AbstractContextManager[Callable[[Board], None]]


def open_saved(
    path: Path, rules: str | None, faces: str | None, mirror: Mirror
) -> tuple[list[Board | InputError], Rules | None]:
    """The boards in a file of results, and the rules, checked against the kinds that those results know.

    Without `rules`, they are the rules that the results were graded by, or None if those are not a shipped set.
    """
    from woodlens.boards import NAME_THE_RULES, graded_by, kinds_in, load_rules, pair_faces, parse_face_names
    from woodlens.io import read_results

    results = [_in_millimetres(result) for result in read_results(path)]
    rules = rules or graded_by(boards_among(results))
    if faces:
        # Joined faces need a new grade.
        if rules is None:
            raise UsageError(NAME_THE_RULES)
        results = list(pair_faces(results, parse_face_names(faces), mirror))
    return results, load_rules(rules, model_kinds=kinds_in(boards_among(results))) if rules else None


def boards_among(results: Iterable[Board | InputError]) -> list[Board]:
    return [each for each in results if isinstance(each, Board)]


def report_run(
    results: Iterable[Board | InputError],
    count: int,
    *,
    as_json: bool,
    with_defects: bool,
    writers: Sequence[Writer] = (),
    is_stored: bool = False,
) -> None:
    """Print and write each board as it comes, name each failure, and exit with 1 if there was any."""
    grades: Counter[str] = Counter()
    done = failures = to_review = 0
    value = length = waste = 0.0
    logged: set[str] = set()
    is_all_written = True

    def show(board: Board) -> None:
        print_json(board.to_dict()) if as_json else print_board(board, with_defects=with_defects)

    with ExitStack() as stack:
        writes = [stack.enter_context(writer) for writer in writers]
        advance = stack.enter_context(progress("Boards")) if count > 1 else lambda _: None
        for result in results:
            if isinstance(result, InputError):
                log(str(result))
                failures += 1
                continue
            for note in (note for face in result.faces for note in face.notes):
                if note not in logged or note not in (NO_SCALE, SCALE_FROM_WIDTH):
                    logged.add(note)
                    log(f"{result.name}: {note}")
            for write in (show, *writes):
                if failure := attempt(result.name, partial(write, result)):
                    log(str(failure))
                    is_all_written = False
            if not (writers or is_stored):
                stop_if_output_is_lost()
            grades[str(result.grade or "ungraded")] += 1
            to_review += bool(result.grade and result.grade.review)
            if result.cuts:
                value += result.cuts.value
                length += result.length_mm or 0
                waste += result.cuts.waste_mm
            done += len(result.faces) * (result.number_in_picture == result.boards_in_picture)
            advance(min((done + failures) / count, 1))
    if grades.total() > 1 and not as_json:
        print(f"\n{grades.total()} boards: {', '.join(f'{number} {name}' for name, number in sorted(grades.items()))}")
        if to_review:
            print(f"{to_review} to review")
        if length:
            print(f"cut value {value:,.2f}, yield {1 - waste / length:.1%}, waste {waste:,.0f} mm")
    if failures or not is_all_written:
        raise typer.Exit(1)


def print_board(board: Board, *, with_defects: bool) -> None:
    facts = [f"{board.length_mm:,.0f} x {board.width_mm:,.0f} mm"] if board.length_mm and board.width_mm else []
    facts += [] if all(face.complete for face in board.faces) else ["incomplete"]
    count = sum(len(face.defects) for face in board.faces)
    facts.append(f"{count} defect{'' if count == 1 else 's'}")
    facts += [f"grade {board.grade}"] if board.grade else []
    print(f"{' + '.join(face.name for face in board.faces)}: {', '.join(facts)}")
    if board.grade:
        for reason in board.grade.reasons:
            print(f"  not {reason.grade}: {reason.text}")
        for sentence in board.grade.review:
            print(f"  review: {sentence}")
        if board.grade.not_assessed:
            print(f"  not assessed: {', '.join(board.grade.not_assessed)}")
    for number, face in enumerate(board.faces if with_defects else (), 1):
        if face.defects:
            _print_defects(face, f"kind (face {number})" if board.other_faces else "kind")
    if board.cuts:
        plan = board.cuts
        print(f"  cut value {plan.value:,.2f}, yield {plan.yield_share:.1%}, waste {plan.waste_mm:,.0f} mm")
        if plan.pieces:
            rows = [
                (piece.part, f"{piece.start_mm:.1f}", f"{piece.end_mm:.1f}", f"{piece.value:.2f}")
                for piece in plan.pieces
            ]
            print_table(("part", "from mm", "to mm", "value"), rows, indent="    ")
        if plan.not_assessed:
            print(f"  pieces not assessed for: {', '.join(plan.not_assessed)}")


def _in_millimetres(result: Board | InputError) -> Board | InputError:
    if isinstance(result, Board) and any(face.length_mm is None for face in result.faces):
        return InputError(result.source, "the result has no millimetres: inspect it with --scale or --width-mm")
    return result


def _print_defects(face: Board, first_heading: str) -> None:
    rows = []
    for defect in face.defects:
        spans = [f"{span[0]:.0f}-{span[1]:.0f}" for span in (defect.along_mm, defect.across_mm) if span]
        place = (
            [f"{defect.size_mm:.0f}", *spans] if spans else [", ".join(f"{side:.0f}" for side in defect.box_px or ())]
        )
        rows.append((defect.kind, *place, f"{defect.score:.2f}"))
    headings = ("size mm", "along mm", "across mm") if face.length_mm else ("box px",)
    print_table((first_heading, *headings, "score"), rows, indent="    ")
