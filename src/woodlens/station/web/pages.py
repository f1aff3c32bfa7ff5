"""The pages. They show what the API gives, and their scripts change things only through it."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from woodlens.boards import SHIPPED, kind_colour
from woodlens.core import VOCABULARY
from woodlens.station.records import BY_HAND, NOT_INSPECTED, BoardRecord, faces_of, grade_text
from woodlens.station.reports import By, make_report
from woodlens.station.review import known_kinds
from woodlens.station.setup import rules_of
from woodlens.station.store.lines import line_statuses
from woodlens.station.store.search import (
    Search,
    find_page,
    last_stored,
    next_to_review,
    read_details,
    recent_values,
    with_documents,
)
from woodlens.station.store.writing import remainders
from woodlens.station.web import api
from woodlens.station.web.api import After, Selection, Station, ThisStation
from woodlens.station.web.uploads import list_models

router = APIRouter(include_in_schema=False)
router.get("/health")(api.health)

_LIVE_BOARDS = 6
_GOOD_TONES = 4


@router.get("/")
def inspect_page(request: Request, station: ThisStation) -> Response:
    return render(request, "inspect.html", station=station, shipped=SHIPPED, recent=recent_values(station.store))


@router.get("/live")
def live_page(request: Request, station: ThisStation) -> Response:
    records = with_documents(station.store, last_stored(station.store, _LIVE_BOARDS))
    lines, parts = line_statuses(station.store), remainders(station.store)
    return render(request, "live.html", records=records, lines=lines, remainders=parts)


@router.get("/history")
def history_page(request: Request, station: ThisStation, search: Selection, after: After = None) -> Response:
    page, recent = api.search_boards(station, search, after), recent_values(station.store)
    kinds = dict.fromkeys([*station.setup.inspector.detector.kinds, *VOCABULARY, *filter(None, [search.kind])])
    return render(
        request, "history.html", page=page, search=search, query=_query(search), after=after, recent=recent,
        kinds=kinds, shipped=SHIPPED, own_rules=station.setup.inspector.rules.name,
    )  # fmt: skip


@router.get("/boards/{number}")
def board_page(request: Request, station: ThisStation, number: api.Number) -> Response:
    return render(request, "board.html", details=read_details(station.store, number))


@router.get("/review")
def review_queue(request: Request, station: ThisStation, search: Selection, after: After = None) -> Response:
    """The boards that need review come first, as a queue of their own."""
    urgent = [replace(search, status="needs_review")] if search.status is None and after is None else []
    for queue in (*urgent, search):
        if link := _review_link(station, queue, after):
            return RedirectResponse(link, 303)
    others = _review_link(station, replace(search, status=None), None) if search.status == "needs_review" else None
    return render(request, "review_done.html", others=others, has_confirmed=_has_confirmed(station))


@router.get("/review/{board}")
def review_page(request: Request, station: ThisStation, board: api.Number, search: Selection) -> Response:
    details = read_details(station.store, board)
    if details.record.summary.length_mm is None:
        return RedirectResponse(f"/boards/{board}", 303)
    return render(
        request, "review.html", details=details, kinds=known_kinds(details), query=_query(search),
        grades=rules_of(details.provenance).grade_names, has_confirmed=_has_confirmed(station),
    )  # fmt: skip


@router.get("/report")
def report_page(request: Request, station: ThisStation, search: Selection, by: By | None = None) -> Response:
    if search == Search() and by is None:
        latest = find_page(station.store, search, limit=1)
        day = latest[0].time.date() if latest else date.today()
        search, by = replace(search, since=day, until=day), "lot"
    report, recent = make_report(station.store, search, by or "day"), recent_values(station.store)
    return render(request, "report.html", report=report, search=search, query=_query(search), recent=recent)


@router.get("/identify")
def identify_page(request: Request, station: ThisStation) -> Response:
    return render(request, "identify.html", models=list_models(station), folder=station.models)


@router.get("/api")
def api_page(request: Request) -> Response:
    return render(request, "api.html", paths=request.app.openapi()["paths"])


def render(request: Request, template: str, *, status_code: int = 200, **values: Any) -> HTMLResponse:
    grade_names = request.app.state.station.setup.inspector.rules.grade_names
    page = _templates.get_template(template).render(request=request, grade_names=grade_names, **values)
    return HTMLResponse(page.encode(errors="replace"), status_code)


def _query(search: Search) -> str:
    return urlencode({name: value for name, value in vars(search).items() if value is not None})


def _review_link(station: Station, search: Search, after: int | None) -> str | None:
    number = next_to_review(station.store, search, after=after)
    return f"/review/{number}?{_query(search)}".rstrip("?") if number else None


def _has_confirmed(station: Station) -> bool:
    return bool(find_page(station.store, Search(status="confirmed"), limit=1))


def _colour(kind: str) -> str:
    return "#{:02x}{:02x}{:02x}".format(*kind_colour(kind))


def _drawing(record: BoardRecord) -> dict[str, Any]:
    """What the scripts need to draw a board."""
    document = record.document or {}
    faces = [
        {key: face[key] for key in ("length_mm", "width_mm", "mirrored")}
        | {
            "picture": f"/api/boards/{record.summary.number}/pictures/{index}",
            "defects": [
                {key: defect[key] for key in ("kind", "along_mm", "across_mm", "size_mm", "outline")}
                | {"colour": _colour(defect["kind"])}
                for defect in face["defects"]
            ],
        }
        for index, face in enumerate(faces_of(document))
    ]
    return {"faces": faces, "pieces": document["cuts"] and document["cuts"]["pieces"]}


def _tone(shown: str, grade_names: list[str]) -> str:
    """The style of a grade as it is shown: from best to worst by the station's rules, and plain for any other."""
    name = shown.removesuffix(" (provisional)")
    if name not in grade_names:
        tone = "failed" if shown == NOT_INSPECTED else "plain"
    else:
        tone = "worst" if name == grade_names[-1] else f"rank-{min(grade_names.index(name), _GOOD_TONES - 1)}"
    return tone if name == shown else f"{tone} provisional"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "figure": lambda value, digits=0: "" if value is None else f"{value:,.{digits}f}",
    "percent": lambda share, digits=0: "" if share is None else f"{share:.{digits}%}",
    "words": lambda name: name.replace("_", " "),
    "colour": _colour,
    "drawing": _drawing,
    "faces": faces_of,
    "tone": _tone,
    "shown": lambda grade: grade_text(grade["name"], provisional=grade["provisional"]) if grade else "ungraded",
}
_templates.globals["BY_HAND"] = BY_HAND
