"""The pages. They show what the API gives, and their scripts change things only through it."""

from dataclasses import replace
from datetime import date
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from woodlens.boards import SHIPPED
from woodlens.core import VOCABULARY
from woodlens.station.report import By, make_report
from woodlens.station.review import known_kinds, next_to_review
from woodlens.station.setup import rules_of
from woodlens.station.store.bills import remainders
from woodlens.station.store.lines import line_statuses
from woodlens.station.store.revisions import open_dossier
from woodlens.station.store.search import Search, find_page, last_stored, recent_values, with_documents
from woodlens.station.web import api
from woodlens.station.web.context import After, Selection, Station, This
from woodlens.station.web.identifying import list_models
from woodlens.station.web.rendering import render

router = APIRouter(include_in_schema=False)
router.get("/health")(api.health)

_LIVE_BOARDS = 6


def _query(search: Search) -> str:
    return urlencode({name: value for name, value in vars(search).items() if value is not None})


def _review_link(station: Station, search: Search, after: int | None) -> str | None:
    number = next_to_review(station.store, search, after=after)
    return f"/review/{number}?{_query(search)}".rstrip("?") if number else None


def _has_confirmed(station: Station) -> bool:
    return bool(find_page(station.store, Search(status="confirmed"), limit=1))


@router.get("/")
def inspect_page(request: Request, station: This) -> Response:
    return render(request, "inspect.html", station=station, shipped=SHIPPED, recent=recent_values(station.store))


@router.get("/live")
def live_page(request: Request, station: This) -> Response:
    records = with_documents(station.store, last_stored(station.store, _LIVE_BOARDS))
    lines, parts = line_statuses(station.store), remainders(station.store)
    return render(request, "live.html", records=records, lines=lines, remainders=parts)


@router.get("/history")
def history_page(request: Request, station: This, search: Selection, after: After = None) -> Response:
    page, recent = api.search_boards(station, search, after), recent_values(station.store)
    kinds = dict.fromkeys([*station.setup.inspector.detector.kinds, *VOCABULARY, *filter(None, [search.kind])])
    return render(
        request, "history.html", page=page, search=search, query=_query(search), after=after, recent=recent,
        kinds=kinds, shipped=SHIPPED, own_rules=station.setup.inspector.rules.name,
    )  # fmt: skip


@router.get("/boards/{number}")
def board_page(request: Request, station: This, number: api.Number) -> Response:
    return render(request, "board.html", dossier=open_dossier(station.store, number))


@router.get("/review")
def review_queue(request: Request, station: This, search: Selection, after: After = None) -> Response:
    """The boards that need review come first, as a queue of their own."""
    urgent = [replace(search, status="needs_review")] if search.status is None and after is None else []
    for queue in (*urgent, search):
        if link := _review_link(station, queue, after):
            return RedirectResponse(link, 303)
    others = _review_link(station, replace(search, status=None), None) if search.status == "needs_review" else None
    return render(request, "review_done.html", others=others, has_confirmed=_has_confirmed(station))


@router.get("/review/{board}")
def review_page(request: Request, station: This, board: api.Number, search: Selection) -> Response:
    dossier = open_dossier(station.store, board)
    if dossier.record.summary.length_mm is None:
        return RedirectResponse(f"/boards/{board}", 303)
    return render(
        request, "review.html", dossier=dossier, kinds=known_kinds(dossier), query=_query(search),
        grades=rules_of(dossier.account).grade_names, has_confirmed=_has_confirmed(station),
    )  # fmt: skip


@router.get("/report")
def report_page(request: Request, station: This, search: Selection, by: By | None = None) -> Response:
    if search == Search() and by is None:
        latest = find_page(station.store, search, limit=1)
        day = latest[0].time.date() if latest else date.today()
        search, by = replace(search, since=day, until=day), "lot"
    report, recent = make_report(station.store, search, by or "day"), recent_values(station.store)
    return render(request, "report.html", report=report, search=search, query=_query(search), recent=recent)


@router.get("/identify")
def identify_page(request: Request, station: This) -> Response:
    return render(request, "identify.html", models=list_models(station), folder=station.models)


@router.get("/api")
def api_page(request: Request) -> Response:
    return render(request, "api.html", paths=request.app.openapi()["paths"])
