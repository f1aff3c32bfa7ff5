"""The first schema. Released migrations are never edited."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _key(name: str, kind: type, *references: sa.ForeignKey) -> sa.Column:
    return sa.Column(name, kind, *references, primary_key=True, autoincrement=False)


def _required(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _board() -> sa.Column:
    return _key("number", sa.Integer, sa.ForeignKey("boards.number"))


def upgrade() -> None:
    text, integer, big, double = sa.Text, sa.Integer, sa.BigInteger, sa.Double
    op.create_table("setups", _key("id", text), *_required(account=sa.JSON))
    op.create_table(
        "boards",
        _key("number", integer),
        *_required(time_ms=big, day=text, line=text, source=text, lot=text, species=text, size=text),
        sa.Column("setup", text, sa.ForeignKey("setups.id"), nullable=False),
        *_optional(problem=text, length_mm=double, width_mm=double, defect_count=integer, grade=text),
        *_optional(downgrade=text, review=text, value=double, waste_mm=double, status=text),
        *_required(provisional=sa.Boolean, revision=integer, confirmed=sa.Boolean),
    )
    op.create_table(
        "kinds",
        _board(),
        _key("kind", text),
        *_optional(grade=text),
        *_required(species=text, size=text, time_ms=big),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "results",
        _board(),
        _key("revision", integer),
        *_required(time_ms=big, author=text, note=text, document=sa.JSON),
    )
    op.create_table("pictures", _board(), _key("face", integer), *_required(jpeg=sa.LargeBinary))
    op.create_table(
        "receipts",
        _key("key", text),
        sa.Column("number", integer, sa.ForeignKey("boards.number"), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "bill_parts",
        _key("bill", text),
        _key("part", text),
        _key("length_mm", double),
        _key("quantity", big),
        *_required(remaining=big),
    )
    op.create_table(
        "lines",
        _key("name", text),
        *_required(lot=text, species=text, size=text, state=text),
        *_required(sequence=big, heard_ms=big, backlog=integer, per_minute=double),
    )
    op.create_table(
        "former_labels",
        _key("line", text, sa.ForeignKey("lines.name")),
        _key("until_ms", big),
        *_required(lot=text, species=text, size=text),
    )
    op.create_table(
        "outbox", _key("line", text, sa.ForeignKey("lines.name")), _key("sequence", big), *_required(payload=text)
    )
    combined = ("", "species", "size", "grade", "species size", "species grade", "size grade", "species size grade")
    for table, searches in (("boards", (*combined, "lot", "status")), ("kinds", [f"kind {each}" for each in combined])):
        for columns in map(str.split, searches):
            op.create_index("_".join((table, "by", *columns, "time")), table, [*columns, "time_ms", "number"])
