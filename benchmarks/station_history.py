"""Large histories for the benchmarks."""

import random
from dataclasses import replace
from datetime import date, datetime, timedelta

from sqlalchemy import insert, literal, select

from woodlens.boards.grade_and_cut import judge
from woodlens.core.board import Board, Defect
from woodlens.station.records import Entry, Labels
from woodlens.station.store import tables
from woodlens.station.store.writing import add_entries

A_DAY, FIRST_DAY = 5000, date(2026, 4, 1)


def store_a_day(store, setup):
    """In ten lots, with defects drawn at random and really graded."""
    rng, morning = random.Random(0), datetime.fromisoformat(f"{FIRST_DAY} 08:00").timestamp()
    kinds = {"live_knot": 50, "dead_knot": 35, "resin": 8, "crack": 5, "pith": 2, "blue_stain": 0.1}
    for lot in range(10):
        entries = []
        for number in range(lot * A_DAY // 10, (lot + 1) * A_DAY // 10):
            defects = []
            for kind in rng.choices(list(kinds), list(kinds.values()), k=rng.randrange(4)):
                along, size = rng.uniform(0, 3800), rng.uniform(8, 45)
                defects.append(Defect(kind, (along, along + (size if "knot" in kind else 4 * size)), (20, 20 + size)))
            board = judge(Board(f"{number}.jpg", 4000, 150, tuple(defects)), setup.inspector.rules, None)
            entries.append(replace(Entry.of(board), scanned_at=morning + 5 * number))
        labels = Labels(f"0-{lot}", ["spruce", "pine", "larch"][lot % 3], ["150x25", "100x50"][lot % 2])
        add_entries(store, entries, setup, labels=labels)


def repeat_the_day(store, days):
    """Only in the tables that searches and reports read."""
    with store.writing() as connection:
        # A server's own housekeeping would have gathered statistics by the hundredth day.
        connection.exec_driver_sql("PRAGMA cache_size = -300000" if store.is_sqlite else "ANALYZE")
        for day in range(1, days):
            for table in (tables.boards, tables.kinds):
                own = {"number": table.c.number + day * A_DAY, "time_ms": table.c.time_ms + day * 86_400_000}
                own |= {"day": literal(str(FIRST_DAY + timedelta(day))), "lot": f"{day}-" + tables.boards.c.lot}
                rows = select(*(own.get(column.name, column) for column in table.c)).where(table.c.number <= A_DAY)
                connection.execute(insert(table).from_select(table.c.keys(), rows))
        if not store.is_sqlite:
            connection.exec_driver_sql("ANALYZE")
    store.close()
