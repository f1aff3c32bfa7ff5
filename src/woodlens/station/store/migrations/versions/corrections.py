"""Corrections, graders' claims, each board's pieces of a cut bill, and what each line was started with."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_LABELS = ("lot", "species", "size")
_COUNT = ("bill", "part", "length_mm", "quantity")


def _key(name: str, kind: type, *references: sa.ForeignKey) -> sa.Column:
    return sa.Column(name, kind, *references, primary_key=True, autoincrement=False)


def _required(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    text, integer, big = sa.Text, sa.Integer, sa.BigInteger
    op.create_table(
        "corrections",
        _key("number", integer, sa.ForeignKey("boards.number")),
        _key("revision", integer),
        *_required(time_ms=big, author=text, note=text, changes=sa.JSON),
    )
    op.create_table(
        "claims",
        _key("grader", text),
        sa.Column("number", integer, sa.ForeignKey("boards.number"), nullable=False),
        *_required(until_ms=big),
    )
    op.create_table(
        "bill_pieces",
        _key("number", integer, sa.ForeignKey("boards.number")),
        _key("part", text),
        *_required(bill=text, length_mm=sa.Double, quantity=big, pieces=integer),
    )
    for name, kind in (("setup", text), ("source", text), ("given", sa.JSON)):
        op.add_column("lines", sa.Column(name, kind))

    schema = sa.MetaData()
    schema.reflect(connection := op.get_bind())
    _recover_given_labels(connection, schema)
    _recover_pieces(connection, schema)


def _recover_given_labels(connection: sa.Connection, schema: sa.MetaData) -> None:
    """Each start wrote its labels over all the former ones, so the oldest labels are those of the last command."""
    lines, former = schema.tables["lines"], schema.tables["former_labels"]
    for line in connection.execute(sa.select(lines)).mappings().all():
        oldest = sa.select(former).where(former.c.line == line["name"]).order_by(former.c.until_ms)
        labels = connection.execute(oldest).mappings().first() or line
        given = {name: labels[name] for name in _LABELS}
        connection.execute(lines.update().where(lines.c.name == line["name"]).values(given=given))


def _recover_pieces(connection: sa.Connection, schema: sa.MetaData) -> None:
    """What is missing from a count was taken by the newest boards that were cut for it, in their first plans.

    The pieces that reviews have since taken out of those plans go back to the count.
    """
    boards, results, counts = (schema.tables[name] for name in ("boards", "results", "bill_parts"))
    missing = Counter(
        {
            tuple(row[name] for name in _COUNT): row["quantity"] - row["remaining"]
            for row in connection.execute(counts.select()).mappings()
        }
    )
    keys = {
        setup.id: [(bill["name"], part["name"], part["length_mm"], part["quantity"]) for part in bill["parts"]]
        for setup in connection.execute(sa.select(schema.tables["setups"]))
        if (bill := setup.account["cut_bill"])
    }
    planned = sa.select(boards.c.number, boards.c.setup).where(boards.c.value.is_not(None))
    for number, setup in connection.execute(planned.order_by(boards.c.number.desc())).all():
        if not (own := [key for key in keys[setup] if missing[key]]):
            continue
        documents = sa.select(results.c.document).where(results.c.number == number).order_by(results.c.revision)
        plans = [(document["cuts"] or {}).get("pieces", []) for document in connection.scalars(documents)]
        first, last = (Counter(piece["part"] for piece in plan) for plan in (plans[0], plans[-1]))
        for key in own:
            if taken := min(first[key[1]], missing[key]):
                missing[key] -= taken
                count, pieces = dict(zip(_COUNT, key, strict=True)), min(last[key[1]], taken)
                connection.execute(schema.tables["bill_pieces"].insert().values(number=number, pieces=pieces, **count))
                connection.execute(
                    counts.update().filter_by(**count).values(remaining=counts.c.remaining + taken - pieces)
                )
