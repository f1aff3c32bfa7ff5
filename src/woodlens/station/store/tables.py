"""The tables of the newest schema. A change here needs a migration in `migrations/versions`."""

from itertools import combinations

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

SCHEMA_VERSION = "0002"
VERSION_TABLE = "woodlens_version"
# The values of `boards.status`.
FAILED, NEEDS_REVIEW, CONFIRMED, VOIDED = "not_inspected", "needs_review", "confirmed", "void"

metadata = MetaData()


def _board_number(*, primary_key: bool = True) -> Column[int]:
    return Column("number", Integer, ForeignKey("boards.number"), primary_key=primary_key, nullable=False)


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


# The model, rules and cut bill that judged boards, under the hash of that JSON. See `Setup.provenance`.
setups = Table("setups", metadata, Column("id", Text, primary_key=True), Column("account", JSON, nullable=False))

# A short row for each board as last reviewed, which is what searches and reports read.
boards = Table(
    "boards",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("time_ms", BigInteger, nullable=False),
    *_texts("day", "line", "source", "lot", "species", "size"),
    Column("setup", Text, ForeignKey("setups.id"), nullable=False),
    Column("problem", Text),
    Column("length_mm", Double),
    Column("width_mm", Double),
    Column("defect_count", Integer),
    Column("grade", Text),
    Column("provisional", Boolean, nullable=False),
    Column("downgrade", Text),
    Column("review", Text),
    Column("value", Double),
    Column("waste_mm", Double),
    Column("revision", Integer, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    # Set only where a board is not inspected, needs review, is confirmed, or is void.
    Column("status", Text),
)

# A row for each kind of defect that a board has.
kinds = Table(
    "kinds",
    metadata,
    _board_number(),
    Column("kind", Text, primary_key=True),
    *_texts("species", "size"),
    Column("grade", Text),
    Column("time_ms", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Each index lists its boards in the order that a search shows them. A species, size, grade and kind can each be
# common while their combination is rare, so every combination has an index of its own.
_COMBINED = [columns for count in range(4) for columns in combinations(("species", "size", "grade"), count)]
SEARCH_INDEXES = (
    *((boards, columns) for columns in (*_COMBINED, ("lot",), ("status",))),
    *((kinds, ("kind", *columns)) for columns in _COMBINED),
)
for _table, _columns in SEARCH_INDEXES:
    Index("_".join((_table.name, "by", *_columns, "time")), *_table.c[(*_columns, "time_ms", "number")])

# Rows are only ever added. Revision 0 is the machine's, and each review adds one. A revision without a row here
# has the result of the one before it.
results = Table(
    "results",
    metadata,
    _board_number(),
    Column("revision", Integer, primary_key=True),
    Column("time_ms", BigInteger, nullable=False),
    *_texts("author", "note"),
    Column("document", JSON, nullable=False),
)

# The revisions that void or restore a board, or change its labels. `changes` has each field's old and new value.
corrections = Table(
    "corrections",
    metadata,
    _board_number(),
    Column("revision", Integer, primary_key=True),
    Column("time_ms", BigInteger, nullable=False),
    *_texts("author", "note"),
    Column("changes", JSON, nullable=False),
)

# The board that each grader's browser has open, which the review queue gives to no one else.
claims = Table(
    "claims",
    metadata,
    Column("grader", Text, primary_key=True),
    _board_number(primary_key=False),
    Column("until_ms", BigInteger, nullable=False),
)

# Pictures are in the database, so that a board and its pictures are stored together or not at all.
pictures = Table(
    "pictures",
    metadata,
    _board_number(),
    Column("face", Integer, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)

# A key for each file that has been stored as a board, so that no file is stored twice.
receipts = Table(
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    _board_number(primary_key=False),
    sqlite_with_rowid=False,
)

bill_parts = Table(
    "bill_parts",
    metadata,
    Column("bill", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("length_mm", Double, primary_key=True),
    Column("quantity", BigInteger, primary_key=True),
    Column("remaining", BigInteger, nullable=False),
)

# The pieces that each board has taken off a count in `bill_parts`, since that count was last started.
bill_pieces = Table(
    "bill_pieces",
    metadata,
    _board_number(),
    Column("part", Text, primary_key=True),
    Column("bill", Text, nullable=False),
    Column("length_mm", Double, nullable=False),
    Column("quantity", BigInteger, nullable=False),
    Column("pieces", Integer, nullable=False),
)

lines = Table(
    "lines",
    metadata,
    Column("name", Text, primary_key=True),
    *_texts("lot", "species", "size", "state"),
    # The number of the last message that was queued.
    Column("sequence", BigInteger, nullable=False),
    Column("heard_ms", BigInteger, nullable=False),
    Column("backlog", Integer, nullable=False),
    Column("per_minute", Double, nullable=False),
    # What it was last started with: the setup, a hash of the source, and those labels that the command gave.
    Column("setup", Text),
    Column("source", Text),
    Column("given", JSON),
)

# What a line's labels were before each change, for boards that were scanned then and are stored later.
former_labels = Table(
    "former_labels",
    metadata,
    Column("line", Text, ForeignKey("lines.name"), primary_key=True),
    Column("until_ms", BigInteger, primary_key=True),
    *_texts("lot", "species", "size"),
)

# Messages that the broker has not yet acknowledged.
outbox = Table(
    "outbox",
    metadata,
    Column("line", Text, ForeignKey("lines.name"), primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("payload", Text, nullable=False),
)
