"""The tally of a selection: grades, yield, value and the reasons for downgrading, by day or by lot."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import case, func, select

from woodlens.station.records import NOT_INSPECTED, grade_text
from woodlens.station.setup import rules_of
from woodlens.station.store.database import Store
from woodlens.station.store.rows import FAILED, NEEDS_REVIEW
from woodlens.station.store.search import Search, matching
from woodlens.station.store.tables import boards, setups

By = Literal["day", "lot"]
_TOP_REASONS = 8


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
class Report:
    by: By
    total: Tally
    # Best first.
    grades: dict[str, Tally]
    # By day or lot.
    groups: dict[str, Tally]
    # Each downgraded board counts once, under what kept it out of the next better grade. Commonest first.
    reasons: dict[str, int]


def make_report(store: Store, search: Search, by: By = "day") -> Report:
    keys = (boards.c[by], *boards.c["setup", "grade", "provisional", "status", "downgrade"])
    sums = [func.sum(column).label(column.name) for column in boards.c["length_mm", "waste_mm", "value"]]
    planned = func.sum(case((boards.c.value.is_not(None), boards.c.length_mm))).label("planned_mm")
    with store.reading() as connection:
        query = matching(connection, search).order_by(None)
        query = query.with_only_columns(*keys, func.count().label("boards"), planned, *sums).group_by(*keys)
        rows = connection.execute(query).all()
        used = select(setups.c.account).where(setups.c.id.in_({row.setup for row in rows})).order_by(setups.c.id)
        names = [name for account in connection.scalars(used) for name in rules_of(account).grade_names]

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
    return Report(by, total, dict(grades), dict(sorted(groups.items())), dict(reasons.most_common(_TOP_REASONS)))
