"""Putting stored boards right: voiding or restoring them, and changing their lot, species or size."""

from collections.abc import Collection
from dataclasses import replace
from itertools import batched

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from woodlens.boards import with_nominal_size
from woodlens.core import UsageError
from woodlens.station.records import LONGEST_NOTE, BoardRecord, Document, Labels, normalise_label
from woodlens.station.review import override_of, regraded
from woodlens.station.setup import rules_of
from woodlens.station.store import Store
from woodlens.station.store.revisions import BoardDetails, add_revision, changes_between, details_of
from woodlens.station.store.search import Search, find_summaries

# The line can store boards between two of these transactions.
_BOARDS_AT_ONCE = 50


class Correction(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    lot: str | None = None
    species: str | None = None
    size: str | None = None
    void: bool | None = Field(default=None, description="True voids the boards, and false restores them.")
    note: str = Field(default="", max_length=LONGEST_NOTE)


def correct_boards(
    store: Store, search: Search, correction: Correction, *, numbers: Collection[int] | None = None, author: str = ""
) -> int:
    """Correct the boards with these `numbers`, or else all that `search` finds. Returns how many were changed."""
    values = correction.model_dump(include={*vars(Labels()), "void"}, exclude_none=True)
    if not values:
        raise UsageError("there is nothing to change: give a lot, a species or a size, or void or restore the boards")
    values |= {name: normalise_label(name, values[name]) for name in vars(Labels()) if name in values}
    if numbers is None:
        if not search.is_limited:
            raise UsageError("that would change every board in the history: select some, as by lot or by number")
        numbers = [summary.number for summary in find_summaries(store, search)]
    changed = 0
    for some in batched(sorted(set(numbers)), _BOARDS_AT_ONCE, strict=False):
        with store.writing() as connection:
            changed += sum(_correct(connection, number, values, author, correction.note) for number in some)
    return changed


def _correct(connection: Connection, number: int, values: Document, author: str, note: str) -> bool:
    details = details_of(connection, number)
    before, summary = details.record, replace(details.record.summary, **values)
    if not (changes := changes_between(before.summary, summary)):
        return False
    document = _checked_against(details, summary.size) if "size" in changes else before.document
    add_revision(connection, before, BoardRecord(summary, document), author=author, note=note)
    return True


def _checked_against(details: BoardDetails, size: str) -> Document | None:
    """The result, graded again if the new size raises or settles a doubt about the scale."""
    board, document = details.record.board, details.record.document
    if board is None or document is None or (checked := with_nominal_size(board, size)) is board:
        return document
    if board.cuts and board.cuts.pieces:
        unseen = (*(each for each in board.cuts.not_assessed if each not in board.doubts), *checked.doubts)
        checked = replace(checked, cuts=replace(board.cuts, not_assessed=unseen))
    return regraded(checked, rules_of(details.provenance), override_of(board), document)
