"""All that is kept of one board, and adding a reviewed result to it."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import delete, insert, select, update

from woodlens.core import WoodlensError
from woodlens.station.labels import storable
from woodlens.station.records import Document, Record, local_time
from woodlens.station.store.database import Store
from woodlens.station.store.rows import findings, kind_rows, summary_of
from woodlens.station.store.search import Search, matching
from woodlens.station.store.tables import boards, kinds, pictures, results, setups


class NotFoundError(WoodlensError):
    """There is no such board, line or bill."""


class ConflictError(WoodlensError):
    """Someone else changed the board first."""


@dataclass(frozen=True)
class Revision:
    revision: int
    time: datetime
    author: str
    note: str
    document: Document


@dataclass(frozen=True)
class Dossier:
    record: Record
    # The machine's own result first.
    revisions: list[Revision]
    # The model, rules and cut bill, as in `Setup.account`.
    account: dict[str, Any]
    picture_count: int


def open_dossier(store: Store, number: int) -> Dossier:
    with store.reading() as connection:
        row = connection.execute(matching(connection, Search(number=number))).mappings().first()
        if row is None:
            raise NotFoundError(f"there is no board {number}")
        own = select(results).where(results.c.number == number, results.c.revision <= row["revision"])
        revisions = [
            Revision(each.revision, local_time(each.time_ms), each.author, each.note, each.document)
            for each in connection.execute(own.order_by(results.c.revision))
        ]
        account = connection.execute(select(setups.c.account).where(setups.c.id == row["setup"])).scalar_one()
        faces = connection.execute(select(pictures.c.face).where(pictures.c.number == number)).all()
    return Dossier(
        Record(summary_of(row), revisions[-1].document if revisions else None), revisions, account, len(faces)
    )


def read_jpeg(store: Store, number: int, face: int) -> bytes:
    with store.reading() as connection:
        jpeg = connection.scalar(select(pictures.c.jpeg).where(pictures.c.number == number, pictures.c.face == face))
    if jpeg is None:
        raise NotFoundError(f"board {number} has no picture of face {face + 1}")
    return jpeg


def add_revision(
    store: Store, number: int, document: Document, *, based_on: int, confirmed: bool, author: str, note: str
) -> None:
    revision = based_on + 1
    changes = findings(document, confirmed=confirmed) | {"revision": revision}
    change = update(boards).where(boards.c.number == number, boards.c.revision == based_on).values(changes)
    with store.writing() as connection:
        row = connection.execute(change.returning(boards)).mappings().first()
        if row is None:
            raise ConflictError(f"someone else has just reviewed board {number}: reload it, and see their changes")
        result = {"number": number, "revision": revision, "time_ms": int(time.time() * 1000), "document": document}
        connection.execute(insert(results), result | {"author": storable(author), "note": storable(note)})
        connection.execute(delete(kinds).where(kinds.c.number == number))
        if rows := kind_rows(row, document):
            connection.execute(insert(kinds), rows)
