"""The JSON API of the history, and what all the routes share."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path as FilePath
from tempfile import TemporaryDirectory
from threading import Semaphore
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from woodlens.core import Mirror
from woodlens.station.corrections import Correction, correct_boards
from woodlens.station.records import Labels, Summary, storable
from woodlens.station.reports import By, ProductionReport, make_report, write_csv, write_dataset
from woodlens.station.review import Review, review_board
from woodlens.station.setup import Setup
from woodlens.station.store import Store, bills, lines
from woodlens.station.store.review_queue import claim
from woodlens.station.store.revisions import Revision, read_details
from woodlens.station.store.search import (
    LARGEST_NUMBER,
    PAGE,
    NotFoundError,
    Search,
    count_boards,
    find_page,
    find_summaries,
    read_jpeg,
)
from woodlens.station.store.space import Space, measure_space

router = APIRouter(prefix="/api")

GRADER_COOKIE = "woodlens_grader"


@dataclass(frozen=True)
class Station:
    store: Store
    # What an upload is judged by, unless it says otherwise.
    setup: Setup
    models: FilePath
    labels: Labels = field(default_factory=Labels)
    # The line that runs in this station, and how it tells a board's faces apart.
    line: str | None = None
    faces: Sequence[str] = ()
    mirror: Mirror = "across"
    keep_pictures_days: float | None = None
    # Each decoded upload may take hundreds of megabytes.
    heavy_work: Semaphore = field(default_factory=lambda: Semaphore(2))

    def present_labels(self) -> Labels:
        """What an upload gets unless it says otherwise: the labels that the station's line now has, or its own."""
        of_line = (line.labels for line in lines.line_statuses(self.store) if line.name == self.line)
        return next(of_line, self.labels) if self.line else self.labels


async def _station(request: Request) -> Station:
    return request.app.state.station


async def _grader(request: Request) -> str:
    """What tells one browser from another in the review queue. Several graders may log in under one name."""
    return storable(request.cookies.get(GRADER_COOKIE, ""))[:32] or uuid.uuid4().hex


Grader = Annotated[str, Depends(_grader)]
ThisStation = Annotated[Station, Depends(_station)]
Selection = Annotated[Search, Depends(Search)]
After = Annotated[int | None, Query(ge=0, le=LARGEST_NUMBER, description="The last board of the page before.")]
Number = Annotated[int, Path(ge=0, le=LARGEST_NUMBER)]


class StoredBoard(BaseModel, extra="allow"):
    """Also has every other key of `woodlens inspect --json`."""

    number: int
    time: str
    source: str
    lot: str
    species: str
    size: str
    inspected: bool
    problem: str | None = Field(description="Why it was not inspected. The keys below are then null.")
    length_mm: float | None
    width_mm: float | None
    defects: list[dict[str, Any]] | None
    grade: dict[str, Any] | None
    cuts: dict[str, Any] | None


class Page(BaseModel):
    boards: list[Summary]
    next: int | None = Field(description="Give it as `after` for the next page.")


class Provenance(BaseModel):
    judged_by: dict[str, Any] = Field(description="The model, rules and cut bill.")
    revisions: list[Revision] = Field(description="The machine's own result, then each review and correction.")


class BoardsCorrection(Correction):
    numbers: list[Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]] | None = Field(
        default=None, description="The boards to correct. Left out, they are all that the search finds."
    )


class Count(BaseModel):
    boards: int


class Health(BaseModel):
    status: str = Field(description='"ok", or "degraded" if a line that was not stopped is held up or silent.')
    lines: dict[str, str]


@router.get("/health", summary="Whether the history answers (503 if not), and how the lines are")
def health(station: ThisStation) -> Health:
    states = {line.name: line.state for line in lines.line_statuses(station.store)}
    return Health(status="ok" if set(states.values()) <= {lines.RUNNING, lines.STOPPED} else "degraded", lines=states)


@router.get("/boards", summary="Search, newest first")
def search_boards(
    station: ThisStation, search: Selection, after: After = None, limit: Annotated[int, Query(ge=1, le=1000)] = PAGE
) -> Page:
    found = find_page(station.store, search, after=after, limit=limit + 1)
    return Page(boards=found[:limit], next=found[limit - 1].number if len(found) > limit else None)


@router.get("/boards.csv", summary="All that a search finds, a row a board", response_class=FileResponse)
def export_csv(station: ThisStation, search: Selection) -> Response:
    summaries = find_summaries(station.store, search)
    return _download("boards.csv", "text/csv", lambda path: write_csv(path, summaries))


@router.get("/dataset.zip", summary="The confirmed boards of a search, for train detector", response_class=FileResponse)
def export_dataset(station: ThisStation, search: Selection) -> Response:
    def write(path: FilePath) -> None:
        write_dataset(station.store, search, path.with_suffix(""))
        shutil.make_archive(str(path.with_suffix("")), "zip", path.with_suffix(""))

    return _download("dataset.zip", "application/zip", write)


@router.get("/count", summary="How many boards a search finds")
def count(station: ThisStation, search: Selection) -> Count:
    return Count(boards=count_boards(station.store, search))


@router.post("/corrections", summary="Void or restore boards, or change their lot, species or size")
def add_corrections(request: Request, station: ThisStation, search: Selection, correction: BoardsCorrection) -> Count:
    return Count(
        boards=correct_boards(station.store, search, correction, numbers=correction.numbers, author=request.user)
    )


@router.get("/boards/{number}", summary="One board, as last reviewed")
def read_board(station: ThisStation, number: Number) -> StoredBoard:
    return StoredBoard(**read_details(station.store, number).record.to_dict())


@router.get("/boards/{number}/pictures/{face}", summary="A face, from 0, leading end up", response_class=Response)
def read_picture(station: ThisStation, number: Number, face: Number) -> Response:
    return Response(read_jpeg(station.store, number, face), media_type="image/jpeg")


@router.get("/boards/{number}/revisions", summary="What judged a board, its original result and its reviews")
def read_revisions(station: ThisStation, number: Number) -> Provenance:
    details = read_details(station.store, number)
    return Provenance(judged_by=details.provenance, revisions=details.revisions)


@router.post("/boards/{number}/revisions", summary="Correct a board's defects, override its grade, or confirm it")
def add_review(request: Request, station: ThisStation, number: Number, review: Review) -> StoredBoard:
    return StoredBoard(**review_board(station.store, number, review, author=request.user).to_dict())


@router.post("/boards/{number}/claim", include_in_schema=False)
def renew_claim(station: ThisStation, number: Number, grader: Grader) -> bool:
    return claim(station.store, read_details(station.store, number).record.summary.number, grader)


@router.get("/space", summary="The free space on the history's disk, and how long it will last")
def read_space(station: ThisStation) -> Space:
    return measure_space(station.store, station.keep_pictures_days)


@router.get("/report", summary="The tally of a search's boards")
def read_report(station: ThisStation, search: Selection, by: By = "day") -> ProductionReport:
    return make_report(station.store, search, by)


@router.get("/lines", summary="Each line's state, rate and backlog")
def read_lines(station: ThisStation) -> list[lines.LineStatus]:
    return lines.line_statuses(station.store)


@router.post("/lines/labels", summary="Set the lot, species and size of a line's next boards", status_code=204)
def relabel_line(station: ThisStation, line: Annotated[str, Body()], labels: Annotated[dict[str, str], Body()]) -> None:
    wanted = Labels(*(labels.get(name, "") for name in vars(Labels())))
    if not lines.relabel_line(station.store, storable(line), wanted):
        raise NotFoundError(f'there is no line named "{storable(line)}"')


@router.get("/bills", summary="What remains of each cut bill")
def read_bills(station: ThisStation) -> list[bills.Remainder]:
    return bills.remainders(station.store, station.setup)


@router.post("/bills/restart", summary="Put a cut bill's quantities back", status_code=204)
def restart_bill(station: ThisStation, bill: Annotated[str, Body(embed=True)]) -> None:
    if not bills.restart_bill(station.store, storable(bill)):
        raise NotFoundError(f'there is no cut bill named "{storable(bill)}"')


def _download(name: str, media_type: str, write: Callable[[FilePath], None]) -> Response:
    """The file is written whole before it is sent, so that a failure is an error and not a short file."""
    with ExitStack() as stack:
        path = FilePath(stack.enter_context(TemporaryDirectory(prefix="woodlens-")), name)
        write(path)
        clean_up = BackgroundTask(stack.pop_all().close)
        return FileResponse(path, media_type=media_type, filename=name, background=clean_up)
