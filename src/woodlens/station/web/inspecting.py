"""Inspecting and storing uploaded pictures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, File, Form, Request, UploadFile
from pydantic import BaseModel

from woodlens.boards import join_faces
from woodlens.core import Board, InputError, Mirror
from woodlens.io import TABLE_SUFFIXES, natural_key
from woodlens.station.labels import Labels
from woodlens.station.setup import Setup
from woodlens.station.store.adding import store_scans
from woodlens.station.web.api import StoredBoard
from woodlens.station.web.context import This
from woodlens.station.web.uploads import Uploads, receiving, shown_name

router = APIRouter(prefix="/api")

Together = Literal["boards", "faces", "frames"]


class Inspected(BaseModel):
    boards: list[StoredBoard]
    # A line for each file that could not be inspected. Those are not stored.
    errors: list[str]


async def _fields_sent(request: Request) -> set[str]:
    """FastAPI takes an empty field for an absent one."""
    return set(await request.form())


@router.post("/boards", summary="Inspect pictures, and store the boards")
def inspect_uploads(
    station: This,
    sent: Annotated[set[str], Depends(_fields_sent)],
    files: list[UploadFile],
    lot: Annotated[str, Form()] = "",
    species: Annotated[str, Form()] = "",
    size: Annotated[str, Form()] = "",
    width_mm: Annotated[float | None, Form(description="The board's width, which sets the scale.")] = None,
    scale: Annotated[str | None, Form(description="Or millimetres a pixel: one number, or x,y.")] = None,
    together: Annotated[Together, Form(description="Separate boards, or one board's faces or frames.")] = "boards",
    mirror: Annotated[Mirror, Form()] = "across",
    rules: Annotated[str | None, Form(description="A shipped rule set; by default, the station's.")] = None,
    rule_file: Annotated[UploadFile | None, File()] = None,
    cut_bill: Annotated[UploadFile | None, File()] = None,
) -> Inspected:
    given = {name: text for name, text in vars(Labels(lot, species, size)).items() if name in sent}
    labels, own = replace(station.labels, **given), station.setup
    settings: dict[str, Any] = own.settings | {"frames": together == "frames"}
    if width_mm is not None or scale is not None:
        settings |= {"width_mm": width_mm, "scale": scale}
    with station.heavy_work, receiving() as uploads:
        settings["rules"] = uploads.rules(rules, rule_file, own.inspector.detector.kinds) or own.inspector.rules
        if cut_bill:
            settings |= {"cut_bill": uploads.save(cut_bill, TABLE_SUFFIXES), "bill_name": shown_name(cut_bill)}
        setup = Setup(**settings)
        if together == "frames":
            files = sorted(files, key=lambda file: natural_key(shown_name(file)))
        scans = _scans(setup, [uploads.save(file) for file in files], uploads, together, mirror)
        outcome = Inspected(boards=[], errors=[])
        for result in store_scans(station.store, scans, setup, labels):
            if isinstance(result, InputError):
                outcome.errors.append(uploads.named(result))
            elif result.record:
                outcome.boards.append(StoredBoard(**result.record.to_dict()))
        return outcome


def _scans(
    setup: Setup, paths: list[Path], uploads: Uploads, together: Together, mirror: Mirror
) -> Iterator[Board | InputError]:
    results = setup.inspector.scan_many([paths] if together == "frames" else paths)
    scans = (
        replace(result, source=uploads.named(path)) if isinstance(result, Board) else result
        for path, result in zip(paths, results, strict=False)
    )
    if together != "faces":
        yield from scans
        return
    faces = list(scans)
    yield from (failures := [face for face in faces if isinstance(face, InputError)])
    if not failures:
        try:
            yield join_faces([face for face in faces if isinstance(face, Board)], mirror=mirror)
        except InputError as error:
            yield error
