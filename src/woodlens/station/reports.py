"""What is made from a selection of stored boards: a tally, a trial of other rules, a CSV table, or a data set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from sqlalchemy import case, func, select

from woodlens.boards import WORKING_SCALE, Rules, grade_board
from woodlens.core import UNKNOWN, VOID, Array, LabelledPicture, Region, UsageError, count_kinds, ordered_map
from woodlens.io import PathLike, coco, csv_writer, listing, natural_key, refuse_used_folder, write_picture
from woodlens.station.records import LONGEST_JPEG, NOT_INSPECTED, Document, Summary, faces_of, grade_text
from woodlens.station.review import override_of
from woodlens.station.setup import rules_of
from woodlens.station.store import Store
from woodlens.station.store.search import NOT_VOID, Search, find_records, matching, read_jpeg
from woodlens.station.store.tables import FAILED, NEEDS_REVIEW, boards, setups

By = Literal["day", "lot"]
_TOP_REASONS = 8
MOST_LISTED = 200

# The pixels are square, so that the data set can be mixed with others and labelling tools do not distort it.
DATASET_SCALE = WORKING_SCALE.x_mm
TRAIN_OPTIONS = f"--scale {DATASET_SCALE} --along y"

_COLUMNS = [field.name for field in fields(Summary)]


@dataclass
class Tally:
    boards: int = 0
    not_inspected: int = 0
    needs_review: int = 0
    length_m: float = 0
    # These four count only the boards that have a cut plan.
    planned_m: float = 0
    waste_m: float = 0
    value: float | None = None
    yield_share: float | None = None
    # Boards by grade, as it is shown.
    grades: dict[str, int] = field(default_factory=dict)

    def add(self, row: Any, grade: str) -> None:
        self.boards += row.boards
        self.not_inspected += row.boards if row.status == FAILED else 0
        self.needs_review += row.boards if row.status == NEEDS_REVIEW else 0
        self.grades[grade] = self.grades.get(grade, 0) + row.boards
        self.length_m = round(self.length_m + (row.length_mm or 0) / 1000, 4)
        if row.planned_mm:
            self.planned_m = round(self.planned_m + row.planned_mm / 1000, 4)
            self.waste_m = round(self.waste_m + row.waste_mm / 1000, 4)
            self.value = round((self.value or 0) + row.value, 6)
            self.yield_share = round(1 - self.waste_m / self.planned_m, 4)


@dataclass(frozen=True)
class ProductionReport:
    by: By
    total: Tally
    # Best first.
    grades: dict[str, Tally]
    # By day or lot.
    groups: dict[str, Tally]
    # Each downgraded board counts once, under what kept it out of the next better grade. Commonest first.
    reasons: dict[str, int]


@dataclass(frozen=True)
class Move:
    before: str
    after: str
    boards: int


@dataclass(frozen=True)
class Change:
    number: int
    before: str
    after: str
    # What keeps it out of the next better grade under the new rules.
    reason: str


@dataclass
class Regrading:
    rules: str
    boards: int = 0
    changed: int = 0
    # How many boards were not inspected, or have no scale.
    ungradable: int = 0
    # How many keep their grade whatever the rules say, because a reviewer set it.
    set_by_hand: int = 0
    # Whether the selection was too large, so that its older boards were left out.
    cut_short: bool = False
    moves: list[Move] = field(default_factory=list)
    # The newest boards that would change.
    changes: list[Change] = field(default_factory=list)


def make_report(store: Store, search: Search, by: By = "day") -> ProductionReport:
    keys = (boards.c[by], *boards.c["setup", "grade", "provisional", "status", "downgrade"])
    sums = [func.sum(column).label(column.name) for column in boards.c["length_mm", "waste_mm", "value"]]
    planned = func.sum(case((boards.c.value.is_not(None), boards.c.length_mm))).label("planned_mm")
    with store.reading() as connection:
        query = matching(connection, search).where(NOT_VOID).order_by(None)
        query = query.with_only_columns(*keys, func.count().label("boards"), planned, *sums).group_by(*keys)
        rows = connection.execute(query).all()
        used = select(setups.c.account).where(setups.c.id.in_({row.setup for row in rows})).order_by(setups.c.id)
        names = [name for provenance in connection.scalars(used) for name in rules_of(provenance).grade_names]

    def rank(row: Any) -> tuple[int, bool, bool]:
        return names.index(row.grade) if row.grade in names else len(names), row.status == FAILED, row.provisional

    total, reasons = Tally(), Counter[str]()
    grades, groups = defaultdict[str, Tally](Tally), defaultdict[str, Tally](Tally)
    for row in sorted(rows, key=rank):
        grade = NOT_INSPECTED if row.status == FAILED else grade_text(row.grade, provisional=row.provisional)
        for tally in (total, grades[grade], groups[row[0]]):
            tally.add(row, grade)
        if row.downgrade:
            reasons[row.downgrade] += row.boards
    in_order = {name: groups[name] for name in sorted(sorted(groups), key=natural_key)}
    return ProductionReport(by, total, dict(grades), in_order, dict(reasons.most_common(_TOP_REASONS)))


def regrade(store: Store, search: Search, rules: Rules, *, most: int | None = None) -> Regrading:
    outcome = Regrading(rules.name)
    moves: Counter[tuple[str, str]] = Counter()
    for record in find_records(store, search):
        if outcome.boards == most:
            outcome.cut_short = True
            break
        board, summary = record.board, record.summary
        if board is None or (grade := grade_board(board, rules)) is None:
            outcome.ungradable += 1
            continue
        outcome.boards += 1
        if override_of(board):
            outcome.set_by_hand += 1
            continue
        moves[summary.grade_text, str(grade)] += 1
        if grade.name != summary.grade:
            outcome.changed += 1
            if len(outcome.changes) < MOST_LISTED:
                reason = f"not {grade.reasons[-1].grade}: {grade.reasons[-1].text}" if grade.reasons else ""
                outcome.changes.append(Change(summary.number, summary.grade_text, str(grade), reason))
    outcome.moves = [Move(*move, boards) for move, boards in sorted(moves.items())]
    return outcome


def write_csv(path: PathLike, summaries: Iterable[Summary]) -> None:
    """Write one row for each board."""
    with csv_writer(path, _COLUMNS) as write_row:
        for summary in summaries:
            cells = vars(summary) | {"time": f"{summary.time:%Y-%m-%d %H:%M:%S}"}
            write_row((cells | ({"grade": summary.grade_text} if summary.problem else {})).values())


def write_dataset(store: Store, search: Search, folder: Path) -> str:
    """Write the confirmed boards among a selection as a COCO data set, and return a summary of it."""
    refuse_used_folder(folder, Path(store.name))
    unnamed: list[int] = []

    def named_faces() -> Iterator[tuple[int, int, Document]]:
        for record in find_records(store, replace(search, status="confirmed")):
            number, faces = record.summary.number, faces_of(record.document or {})
            # An unknown defect would be learnt as a class of unrelated things, or without its label as clear wood.
            if any(defect["kind"] == UNKNOWN for face in faces for defect in face["defects"]):
                unnamed.append(number)
            else:
                yield from ((number, index, face) for index, face in enumerate(faces))

    pictures = list(ordered_map(lambda face: _write_face(store, *face, folder), named_faces()))
    left_out = f"an unknown defect is still to be named or deleted in review, on board {listing(map(str, unnamed))}"
    if not pictures:
        raise UsageError(left_out if unnamed else "no board of this selection is confirmed: review some in the web app")
    coco.write(pictures, sorted(count_kinds(pictures)), folder)
    message = f"Confirmed boards in the data set: {len({picture.group for picture in pictures}):,}."
    message += f" Left out: {len(unnamed):,}, since {left_out}." if unnamed else ""
    how = f"woodlens train detector THIS_FOLDER {TRAIN_OPTIONS} --out mine.woodlens"
    (folder / "README.md").write_text(f"{message}\n\n{how}\n", encoding="utf-8")
    return message


def _write_face(store: Store, number: int, index: int, face: Document, folder: Path) -> LabelledPicture:
    stored = cv2.imdecode(np.frombuffer(read_jpeg(store, number, index), np.uint8), cv2.IMREAD_COLOR_RGB)
    size = (round(face["width_mm"] / DATASET_SCALE), round(face["length_mm"] / DATASET_SCALE))
    # Each board gets a folder, which keeps its faces on one side of every split.
    board = f"board-{number}"
    name = f"{board}/{board}-face-{index + 1}.{'jpg' if max(size) <= LONGEST_JPEG else 'png'}"
    write_picture(folder / "images" / name, cv2.resize(np.asarray(stored), size))
    regions = tuple(Region(defect["kind"], _outline(defect)) for defect in face["defects"] if defect["kind"] != VOID)
    return LabelledPicture(folder / "images" / name, name, size, regions, board)


def _outline(defect: Document) -> Array:
    """The traced shape, stretched to the box that was measured and confirmed."""
    shape = np.array(defect["outline"])[:, ::-1]
    first, last = np.array([defect["across_mm"], defect["along_mm"]]).T / DATASET_SCALE
    shares = (shape - shape.min(axis=0)) / np.maximum(np.ptp(shape, axis=0), 1e-9)
    return (first + shares * (last - first)).astype(np.float32)
