import random
from datetime import date, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from woodlens.station.store.search import Search, find_page, matching

DAYS = [date(2026, 3, 1) + timedelta(days=number) for number in range(3)]
VALUES = {"lot": ["a", "b%", "'"], "species": ["fir", "pine"], "size": ["1x2", "3x4"]}
KINDS = ["dead_knot", "crack", "resin"]
SEARCHES = st.fixed_dictionaries(
    {},
    optional={name: st.sampled_from(values) for name, values in VALUES.items()}
    | {"grade": st.sampled_from(["A", "B", "reject"]), "kind": st.sampled_from(KINDS)}
    | {"since": st.sampled_from(DAYS), "until": st.sampled_from(DAYS)},
)


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_pages_hold_just_what_matches_newest_first(store, add):
    rng = random.Random(0)
    records = [
        add(
            *[(kind, 100, rng.choice([10, 22, 50])) for kind in rng.sample(KINDS, rng.randrange(3))],
            scanned_at=datetime.fromisoformat(f"{rng.choice(DAYS)} {rng.choice(['00:00', '23:59:59.9'])}").timestamp(),
            **{name: rng.choice(values) for name, values in VALUES.items()},
        )
        for _ in range(60)
    ]
    records.sort(key=lambda record: (record.summary.time, record.summary.number), reverse=True)

    def matches(record, name, wanted):
        if name in ("since", "until"):
            return record.summary.time.date() >= wanted if name == "since" else record.summary.time.date() <= wanted
        if name == "kind":
            return any(defect["kind"] == wanted for defect in record.document["defects"])
        return getattr(record.summary, name) == wanted

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(SEARCHES)
    def check(terms):
        found = []
        while page := find_page(store, Search(**terms), after=found[-1].number if found else None, limit=7):
            found += page
        assert found == [each.summary for each in records if all(matches(each, *term) for term in terms.items())]

    check()
    assert [each.number for each in find_page(store, Search(number=17))] == [17]
    assert find_page(store, Search(number=10**30)) == find_page(store, Search(number=17, lot="z")) == []
    assert len(find_page(store, Search(since=date.min, until=date.max), limit=99)) == 60


def test_no_search_sorts_or_reads_the_whole_history(store, add):
    add(("crack", 100, 50), lot="a")

    @given(SEARCHES)
    def check(terms):
        with store.reading() as connection:
            query = matching(connection, Search(**terms), after=1).compile(compile_kwargs={"literal_binds": True})
            plan = [row.detail for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}")]
        assert not [step for step in plan if "SCAN" in step or "TEMP" in step], plan

    check()
