"""The pages. They show what the API gives, and their scripts change things only through it."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from woodlens.boards import FILLED_ORDER, SHIPPED, defects_to_review, kind_colour
from woodlens.core import VOCABULARY
from woodlens.station.records import BY_HAND, NOT_INSPECTED, BoardRecord, Document, faces_of, grade_text
from woodlens.station.reports import By, make_report
from woodlens.station.review import known_kinds
from woodlens.station.setup import rules_of
from woodlens.station.store.bills import remainders
from woodlens.station.store.lines import line_statuses
from woodlens.station.store.review_queue import claim, take_next, waiting
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import Search, find_page, last_stored, recent_values, with_documents, with_pictures
from woodlens.station.web import api
from woodlens.station.web.api import GRADER_COOKIE, After, Grader, Selection, Station, ThisStation
from woodlens.station.web.uploads import USUAL_FACES, list_models

router = APIRouter(include_in_schema=False)
router.get("/health")(api.health)

_LIVE_BOARDS = 6
_GOOD_TONES = 4
_MOST_GRADERS = 50
_KIND_LETTERS = {
    "wane": "W", "rot": "R", "bark_pocket": "B", "hole": "H", "insect_hole": "I", "stain": "T", "blue_stain": "L",
    "overgrown": "O", "void": "V", "unknown": "U",
}  # fmt: skip


@router.get("/")
def inspect_page(request: Request, station: ThisStation) -> Response:
    recent, lines = recent_values(station.store), line_statuses(station.store)
    for name in vars(station.labels):
        present = filter(None, (getattr(line.labels, name) for line in lines))
        recent[name] = list(dict.fromkeys([*present, *recent[name]]))
    return render(
        request, "inspect.html", station=station, labels=station.present_labels(), shipped=SHIPPED, recent=recent,
        faces=station.faces or USUAL_FACES,
    )  # fmt: skip


@router.get("/live")
def live_page(request: Request, station: ThisStation) -> Response:
    store = station.store
    newest = last_stored(store, _LIVE_BOARDS)
    return render(
        request, "live.html", records=with_documents(store, newest), pictured=with_pictures(store, newest),
        lines=line_statuses(store), remainders=[part for part in remainders(store, station.setup) if part.in_use],
        space=api.read_space(station), keep_days=station.keep_pictures_days,
    )  # fmt: skip


@router.get("/history")
def history_page(request: Request, station: ThisStation, search: Selection, after: After = None) -> Response:
    # A correction of the whole selection must not reach the boards that come after the page was shown.
    last = max((each.number for each in last_stored(station.store, 1)), default=0)
    shown = replace(search, to_number=min(last, last if search.to_number is None else search.to_number))
    page, recent = api.search_boards(station, search, after), recent_values(station.store)
    kinds = dict.fromkeys([*station.setup.inspector.detector.kinds, *VOCABULARY, *filter(None, [search.kind])])
    return render(
        request, "history.html", page=page, search=search, query=_query(search), after=after, recent=recent,
        kinds=kinds, shipped=SHIPPED, own_rules=station.setup.inspector.rules.name,
        shown_query=_query(shown) if search.is_limited else "",
        dataset=_dataset_link(station, search) if search.status in (None, "confirmed") else None,
    )  # fmt: skip


@router.get("/boards/{number}")
def board_page(request: Request, station: ThisStation, number: api.Number, revision: int | None = None) -> Response:
    details = read_details(station.store, number)
    record = details.record if revision is None else details.record_at(revision)
    return render(request, "board.html", details=details, record=record)


@router.get("/review")
def review_queue(
    request: Request, station: ThisStation, search: Selection, grader: Grader, after: After = None
) -> Response:
    if turn := take_next(station.store, search, grader, after=after):
        return _for_grader(grader, RedirectResponse(f"/review/{turn.number}?{_query(turn.queue)}".rstrip("?"), 303))
    # What still waits is the board that was just skipped, or is open on other screens.
    left = waiting(station.store, search, _MOST_GRADERS)
    # `after=0` passes over the queue of boards that need review.
    others = replace(search, status=None)
    has_others = search.status == "needs_review" and set(waiting(station.store, others, len(left) + 1)) - set(left)
    return render(
        request, "review_done.html", skipped=after if after in left else None, elsewhere=len(set(left) - {after}),
        query=_query(search), dataset=_dataset_link(station, search),
        others=f"/review?after=0&{_query(others)}" if has_others else None,
    )  # fmt: skip


@router.get("/review/{board}")
def review_page(
    request: Request, station: ThisStation, board: api.Number, search: Selection, grader: Grader
) -> Response:
    details = read_details(station.store, board)
    if (reviewed := details.record.board) is None or reviewed.length_mm is None or details.record.summary.void:
        return RedirectResponse(f"/boards/{board}", 303)
    rules = rules_of(details.provenance)
    flagged = [[index, each] for index, face in enumerate(reviewed.faces) for each in defects_to_review(face, rules)]
    page = render(
        request, "review.html", details=details, kinds=_with_keys(known_kinds(details)), query=_query(search),
        grades=rules.grade_names, dataset=_dataset_link(station, search), flagged=flagged,
        is_claimed=claim(station.store, board, grader),
    )  # fmt: skip
    # Or the Back button would show the defects as they were before they were saved.
    page.headers["Cache-Control"] = "no-store"
    return _for_grader(grader, page)


@router.get("/report")
def report_page(request: Request, station: ThisStation, search: Selection, by: By | None = None) -> Response:
    # The form shows only what was asked for, so that the next report is not held to the latest day unnoticed.
    asked = search
    if search == Search() and by is None:
        latest = find_page(station.store, search, limit=1)
        day = latest[0].time.date() if latest else date.today()
        search, by = replace(search, since=day, until=day), "lot"
    report, recent = make_report(station.store, search, by or "day"), recent_values(station.store)
    return render(
        request, "report.html", report=report, search=search, asked=asked, query=_query(search), recent=recent
    )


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


def _for_grader(grader: str, response: Response) -> Response:
    response.set_cookie(GRADER_COOKIE, grader, httponly=True)
    return response


def _dataset_link(station: Station, search: Search) -> str | None:
    """The export of a selection's confirmed boards, if it has any."""
    confirmed = replace(search, status="confirmed")
    return f"/api/dataset.zip?{_query(confirmed)}" if find_page(station.store, confirmed, limit=1) else None


def _with_keys(kinds: list[str]) -> dict[str, str]:
    """Each kind's key on the Review page. Those without a letter get the digits, in order."""
    digits = iter("1234567890")
    return {kind: _KIND_LETTERS.get(kind) or next(digits, "") for kind in kinds}


def _colour(kind: str) -> str:
    return "#{:02x}{:02x}{:02x}".format(*kind_colour(kind))


def _drawing(record: BoardRecord, has_pictures: object) -> dict[str, Any]:
    """What the scripts need to draw a board."""
    document = record.document or {}
    faces = [
        {key: face[key] for key in ("length_mm", "width_mm", "mirrored")}
        | {
            "picture": f"/api/boards/{record.summary.number}/pictures/{index}" if has_pictures else None,
            "defects": [
                {key: defect[key] for key in ("kind", "along_mm", "across_mm", "size_mm", "outline")}
                | {"colour": _colour(defect["kind"])}
                for defect in face["defects"]
            ],
        }
        for index, face in enumerate(faces_of(document))
    ]
    return {"faces": faces, "pieces": document["cuts"] and document["cuts"]["pieces"]}


def _filled_order(document: Document) -> str:
    """The note that explains an empty cut plan."""
    return next((note for note in document["notes"] if note.startswith(FILLED_ORDER)), "")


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
    "filled_order": _filled_order,
    "sentence": lambda text: f"{text[:1].upper()}{text[1:]}.",
    "shown": lambda grade: grade_text(grade["name"], provisional=grade["provisional"]) if grade else "ungraded",
}
_templates.globals["BY_HAND"] = BY_HAND
