"""A stored board's revisions: reading them all, and adding one. No earlier revision is ever changed."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from woodlens.io import board_from_dict
from woodlens.station.records import BoardRecord, Document, Labels, Summary, local_time, storable
from woodlens.station.store import Store, now_ms
from woodlens.station.store.bills import recount
from woodlens.station.store.rows import kind_rows, result_columns, summary_of
from woodlens.station.store.search import NotFoundError, Search, matching
from woodlens.station.store.tables import boards, corrections, kinds, pictures, results, setups

# The old and the new value of `lot`, `species`, `size` or `void`.
Changes = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Revision:
    revision: int
    time: datetime
    author: str
    note: str
    # The result as it then was. It is None for a board that was not inspected.
    document: Document | None
    # It is empty for the machine's result and for a review.
    changes: Changes


@dataclass(frozen=True)
class BoardDetails:
    """All that the history keeps of one board."""

    record: BoardRecord
    # The machine's own result first.
    revisions: list[Revision]
    # The model, rules and cut bill, as in `Setup.provenance`.
    provenance: dict[str, Any]
    picture_count: int

    def record_at(self, revision: int) -> BoardRecord:
        """The board as it was before the later revisions."""
        summary, known = self.record.summary, {each.revision: each for each in self.revisions}
        if revision == summary.revision:
            return self.record
        if revision not in known:
            raise NotFoundError(f"board {summary.number} has no revision {revision}")
        later = [each for each in reversed(self.revisions) if each.revision > revision]
        undone = {name: old for each in later for name, (old, _) in each.changes.items()}
        columns = result_columns(known[revision].document, confirmed=False)
        del columns["status"]
        return BoardRecord(replace(summary, revision=revision, **columns, **undone), known[revision].document)


def read_details(store: Store, number: int) -> BoardDetails:
    with store.reading() as connection:
        return details_of(connection, number)


def details_of(connection: Connection, number: int) -> BoardDetails:
    board = connection.execute(matching(connection, Search(number=number))).mappings().first()
    if board is None:
        raise NotFoundError(f"there is no board {number}")
    rows: dict[int, dict[str, Any]] = {0: {"time_ms": board["time_ms"], "author": "", "note": ""}}
    for table in (results, corrections):
        own = select(table).where(table.c.number == number, table.c.revision <= board["revision"])
        for found in connection.execute(own).mappings():
            rows.setdefault(found["revision"], {}).update(dict(found))
    revisions, document = [], None
    for revision, row in sorted(rows.items()):
        document = row.get("document", document)
        changes = {name: (old, new) for name, (old, new) in row.get("changes", {}).items()}
        revisions.append(Revision(revision, local_time(row["time_ms"]), row["author"], row["note"], document, changes))
    provenance = connection.execute(select(setups.c.account).where(setups.c.id == board["setup"])).scalar_one()
    faces = connection.execute(select(pictures.c.face).where(pictures.c.number == number)).all()
    return BoardDetails(BoardRecord(summary_of(board), document), revisions, provenance, len(faces))


def add_revision(connection: Connection, before: BoardRecord, after: BoardRecord, *, author: str, note: str) -> None:
    """Store `after`'s labels, whether it is void or confirmed, and its result unless that is still `before`'s."""
    old, new, document = before.summary, after.summary, after.document
    number, revision = old.number, old.revision + 1
    entry: dict[str, Any] = {"number": number, "revision": revision, "time_ms": now_ms()}
    entry |= {"author": storable(author), "note": storable(note)}
    if changes := changes_between(old, new):
        connection.execute(insert(corrections), entry | {"changes": changes})
    if document is not before.document:
        connection.execute(insert(results), entry | {"document": document})

    columns = result_columns(document, confirmed=new.confirmed, void=new.void) | {"revision": revision}
    change = (
        update(boards).where(boards.c.number == number).values(columns | vars(Labels(new.lot, new.species, new.size)))
    )
    row = connection.execute(change.returning(boards)).mappings().one()
    if document is None:
        return
    connection.execute(delete(kinds).where(kinds.c.number == number))
    if rows := kind_rows(row, document):
        connection.execute(insert(kinds), rows)
    if "void" in changes or document is not before.document:
        recount(connection, number, None if new.void else board_from_dict(document).cuts)


def changes_between(old: Summary, new: Summary) -> Changes:
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in (*vars(Labels()), "void")}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
