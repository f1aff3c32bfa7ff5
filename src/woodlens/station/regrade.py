"""What other rules would make of stored boards. Nothing in the history changes."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import select

from woodlens.boards import Rules, grade_board
from woodlens.station.store.database import Store
from woodlens.station.store.search import Search, find_records
from woodlens.station.store.tables import setups

MOST_LISTED = 200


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


def stored_kinds(store: Store) -> set[str]:
    """The kinds that the history's models knew, which rules may therefore name."""
    with store.reading() as connection:
        return {kind for account in connection.scalars(select(setups.c.account)) for kind in account["model"]["kinds"]}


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
