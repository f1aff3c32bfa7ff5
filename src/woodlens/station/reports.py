"""Reports on a selection of stored boards: its grades and yield, and what other rules would make of it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import case, func, select

from woodlens.boards import Rules, grade_board
from woodlens.station.records import NOT_INSPECTED, grade_text
from woodlens.station.setup import rules_of
from woodlens.station.store.database import Store
from woodlens.station.store.search import Search, find_records, matching
from woodlens.station.store.tables import FAILED, NEEDS_REVIEW, boards, setups

By = Literal["day", "lot"]
_TOP_REASONS = 8
MOST_LISTED = 200


@dataclass
class Tally:
    boards: int = 0
    not_inspected: int = 0
    needs_review: int = 0
    length_m: float = 0
    # Of the boards that have a cut plan.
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
    # Not inspected, or without a scale.
    ungradable: int = 0
    # Older boards of the selection were left out.
    cut_short: bool = False
    moves: list[Move] = field(default_factory=list)
    # The newest boards that would change.
    changes: list[Change] = field(default_factory=list)


def make_report(store: Store, search: Search, by: By = "day") -> ProductionReport:
    keys = (boards.c[by], *boards.c["setup", "grade", "provisional", "status", "downgrade"])
    sums = [func.sum(column).label(column.name) for column in boards.c["length_mm", "waste_mm", "value"]]
    planned = func.sum(case((boards.c.value.is_not(None), boards.c.length_mm))).label("planned_mm")
    with store.reading() as connection:
        query = matching(connection, search).order_by(None)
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
    return ProductionReport(
        by, total, dict(grades), dict(sorted(groups.items())), dict(reasons.most_common(_TOP_REASONS))
    )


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
        moves[summary.grade_text, str(grade)] += 1
        if grade.name != summary.grade:
            outcome.changed += 1
            if len(outcome.changes) < MOST_LISTED:
                reason = f"not {grade.reasons[-1].grade}: {grade.reasons[-1].text}" if grade.reasons else ""
                outcome.changes.append(Change(summary.number, summary.grade_text, str(grade), reason))
    outcome.moves = [Move(*move, boards) for move, boards in sorted(moves.items())]
    return outcome
