"""Each line's labels and heartbeat, and its queue of messages for the broker."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from woodlens.station.records import BoardRecord, Labels, local_time, normalise_label
from woodlens.station.setup import Setup
from woodlens.station.store import Store, as_json, now_ms
from woodlens.station.store.tables import former_labels, lines, outbox, setups

RUNNING, STOPPED, SILENT = "running", "stopped", "not heard from"
HEARTBEAT_S = 5
_SILENT_AFTER_S, _FORGOTTEN_AFTER_S = 4 * HEARTBEAT_S, 4 * 86_400


@dataclass(frozen=True)
class LineStatus:
    name: str
    # "running", "stopped", "not heard from", or what holds it up.
    state: str
    heard: datetime
    labels: Labels
    per_minute: float
    # Boards that have arrived and are not yet stored.
    backlog: int
    # Messages that the broker has not yet taken.
    unsent: int


def open_line(
    store: Store, name: str, given: dict[str, str], *, source: str, setup: Setup, ended_ms: int = 0
) -> Labels:
    """Register a line. A `given` label counts only if the last start did not give it too, so a restart undoes nothing.

    If the last run read the same `source` and may have left boards, those scanned before `ended_ms` keep their labels.
    """
    this = lines.c.name == name
    with store.writing() as connection:
        if connection.scalar(select(lines.c.name).where(this)) is None:
            idle = {"state": STOPPED, "sequence": 0, "heard_ms": now_ms(), "backlog": 0, "per_minute": 0, "given": {}}
            connection.execute(insert(lines).values(name=name, **vars(Labels()), **idle))
        last = connection.execute(select(lines).where(this)).one()
        given = {field: normalise_label(field, text) for field, text in given.items()}
        if changes := {field: text for field, text in given.items() if last.given.get(field) != text}:
            left_boards = last.source == source and (last.state != STOPPED or last.backlog)
            _relabel_since(connection, name, changes, min(max(ended_ms, last.heard_ms), now_ms()) if left_boards else 0)
        connection.execute(
            update(lines).where(this).values(given=given, source=source, setup=setup_id(connection, setup))
        )
        return line_labels(connection, name)


def _relabel_since(connection: Connection, name: str, changes: dict[str, str], since_ms: int) -> None:
    own = former_labels.c.line == name
    if since_ms and not connection.scalar(select(exists().where(own, former_labels.c.until_ms == since_ms))):
        (before,) = labels_at(connection, name, [since_ms / 1000])
        connection.execute(insert(former_labels), {"line": name, "until_ms": since_ms, **vars(before)})
    connection.execute(update(former_labels).where(own, former_labels.c.until_ms > since_ms).values(changes))
    connection.execute(update(lines).where(lines.c.name == name).values(changes))


def setup_id(connection: Connection, setup: Setup) -> str:
    """The setup's key in the history, where it is stored if it is new."""
    digest = hashlib.sha256(json.dumps(setup.provenance).encode()).hexdigest()[:16]
    if connection.scalar(select(setups.c.id).where(setups.c.id == digest)) is None:
        connection.execute(insert(setups), {"id": digest, "account": setup.provenance})
    return digest


def line_labels(connection: Connection, name: str) -> Labels:
    return Labels(*connection.execute(select(*lines.c["lot", "species", "size"]).where(lines.c.name == name)).one())


def labels_at(connection: Connection, name: str, times: Sequence[float]) -> list[Labels]:
    """What a line's labels were at each of these times."""
    since = former_labels.c.until_ms > int(min(times, default=0) * 1000)
    query = select(former_labels).where(former_labels.c.line == name, since).order_by(former_labels.c.until_ms)
    former = [(row.until_ms / 1000, Labels(row.lot, row.species, row.size)) for row in connection.execute(query)]
    present = line_labels(connection, name)
    return [next((labels for until, labels in former if moment < until), present) for moment in times]


def relabel_line(store: Store, name: str, labels: Labels) -> bool:
    """Label the boards that are scanned from now on. False if there is no such line."""
    with store.writing() as connection:
        if connection.scalar(select(lines.c.name).where(lines.c.name == name)) is None:
            return False
        _relabel_since(connection, name, vars(labels), now_ms())
        return True


def write_heartbeat(store: Store, name: str, *, state: str, backlog: int, per_minute: float) -> None:
    heartbeat = {"state": state, "backlog": backlog, "per_minute": per_minute, "heard_ms": now_ms()}
    with store.writing() as connection:
        connection.execute(update(lines).where(lines.c.name == name).values(heartbeat))


def line_statuses(store: Store) -> list[LineStatus]:
    """The status of every line, except those that were stopped days ago."""
    first = select(func.min(outbox.c.sequence)).where(outbox.c.line == lines.c.name).scalar_subquery()
    with store.reading() as connection:
        rows = connection.execute(select(lines, first.label("first_unsent")).order_by(lines.c.name)).all()
    statuses = []
    for row in rows:
        is_silent = row.state != STOPPED and time.time() - row.heard_ms / 1000 > _SILENT_AFTER_S
        state, rate = (SILENT, 0) if is_silent else (row.state, row.per_minute)
        unsent = 0 if row.first_unsent is None else row.sequence - row.first_unsent + 1
        if state == STOPPED and not unsent and time.time() - row.heard_ms / 1000 > _FORGOTTEN_AFTER_S:
            continue
        labels = Labels(row.lot, row.species, row.size)
        statuses.append(LineStatus(row.name, state, local_time(row.heard_ms), labels, rate, row.backlog, unsent))
    return statuses


def queue_messages(connection: Connection, name: str, records: Sequence[BoardRecord], expiry_s: float) -> None:
    """Call it in the boards' own transaction, so that a board and its message are stored together or not at all."""
    last = connection.execute(select(lines.c.sequence).where(lines.c.name == name)).scalar_one()
    rows = []
    for sequence, record in enumerate(records, last + 1):
        expires = (record.summary.time + timedelta(seconds=expiry_s)).isoformat(timespec="milliseconds")
        message = {"sequence": sequence, "expires": expires, **record.to_dict()}
        rows.append({"line": name, "sequence": sequence, "payload": as_json(message)})
    connection.execute(insert(outbox), rows)
    connection.execute(update(lines).where(lines.c.name == name).values(sequence=last + len(rows)))


def unsent_messages(store: Store, name: str, *, after: int, limit: int) -> list[tuple[int, str]]:
    """Sequence numbers and payloads, oldest first."""
    query = select(*outbox.c["sequence", "payload"]).where(outbox.c.line == name, outbox.c.sequence > after)
    with store.reading() as connection:
        return [(row.sequence, row.payload) for row in connection.execute(query.order_by("sequence").limit(limit))]


def count_unsent(store: Store, name: str) -> int:
    with store.reading() as connection:
        return connection.execute(select(func.count()).where(outbox.c.line == name)).scalar_one()


def forget_messages(store: Store, name: str, *, through: int) -> None:
    with store.writing() as connection:
        connection.execute(delete(outbox).where(outbox.c.line == name, outbox.c.sequence <= through))
