"""From a board's result to its rows in the tables that searches read, and from such a row to a summary."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from woodlens.station.records import BY_HAND, Document, Summary, faces_of, local_time
from woodlens.station.store.tables import CONFIRMED, FAILED, NEEDS_REVIEW, VOIDED

RowValues = dict[str, Any]

_SUMMARY_COLUMNS = [field.name for field in fields(Summary) if field.name not in ("time", "void")]
_RULE_WORDS = {
    "size": "too large", "not_allowed": "not allowed", "count": "too many", "summed_size": "total size",
    "summed_length": "total length", "cluster": "cluster too large", "length_share": "too much of the length",
    "area_share": "too much of the area", "review": f"grade {BY_HAND}",
}  # fmt: skip


def result_columns(document: Document | None, *, confirmed: bool, void: bool = False) -> RowValues:
    """The columns of `boards` that follow from a result."""
    result = document or {}
    grade, cuts = result.get("grade") or {}, result.get("cuts") or {}
    review = None if confirmed else "; ".join(grade.get("review", ())) or None
    status = FAILED if document is None else CONFIRMED if confirmed else review and NEEDS_REVIEW
    return {
        "confirmed": confirmed,
        "status": VOIDED if void else status,
        "review": review,
        "length_mm": result.get("length_mm"),
        "width_mm": result.get("width_mm"),
        "defect_count": document and sum(len(face["defects"]) for face in faces_of(document)),
        "grade": grade.get("name"),
        "provisional": grade.get("provisional", False),
        "downgrade": _downgrade(result) if grade else None,
        "value": cuts.get("value"),
        "waste_mm": cuts.get("waste_mm"),
    }


def kind_rows(board: Mapping[Any, Any], document: Document) -> list[RowValues]:
    found = {defect["kind"] for face in faces_of(document) for defect in face["defects"]}
    shared = {name: board[name] for name in ("number", "species", "size", "grade", "time_ms")}
    return [shared | {"kind": kind} for kind in found]


def summary_of(row: Mapping[Any, Any]) -> Summary:
    own = {name: row[name] for name in _SUMMARY_COLUMNS}
    return Summary(time=local_time(row["time_ms"]), void=row["status"] == VOIDED, **own)


def _downgrade(document: Document) -> str | None:
    """The first rule that kept the board out of the next better grade, in words that many boards share."""
    reasons = document["grade"]["reasons"]
    if not reasons:
        return None
    reason = next(reason for reason in reasons if reason["grade"] == reasons[-1]["grade"])
    defects = faces_of(document)[reason["face"]]["defects"]
    names = " and ".join(sorted({defects[index]["kind"] for index in reason["defects"]}))
    words = _RULE_WORDS.get(reason["rule"], reason["rule"])
    return (f"{names}: {words}" if names else words).replace("_", " ")
