"""The routes that take uploads: inspecting boards, trying other rules, and identifying species."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, File, Form, Request, UploadFile
from pydantic import BaseModel

from woodlens.boards import (
    SHIPPED,
    Rules,
    join_faces,
    load_rules,
    pair_faces,
    parse_face_names,
    parse_rules,
    split_face_name,
)
from woodlens.core import Board, Identification, InputError, Mirror, UsageError
from woodlens.io import IMAGE_SUFFIXES, SPECTRUM_SUFFIXES, TABLE_SUFFIXES, load_model, natural_key, read_text
from woodlens.species import Identifier, identify, samples_in
from woodlens.station.line.inbox import make_key
from woodlens.station.records import Labels, storable
from woodlens.station.reports import Regrading, regrade
from woodlens.station.setup import Setup
from woodlens.station.store.revisions import read_details
from woodlens.station.store.search import NotFoundError, stored_kinds
from woodlens.station.store.writing import store_scans
from woodlens.station.web.api import Selection, StoredBoard, ThisStation

router = APIRouter(prefix="/api")

Together = Literal["boards", "faces", "frames"]
MOST_REGRADED = 20_000
USUAL_FACES = ("top", "bottom")
# Two faces and two edges.
_MOST_FACES = 4
_TOGETHER = "Separate boards, faces, or the frames of one face. By default, faces if the station has --faces."
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


class Inspected(BaseModel):
    boards: list[StoredBoard]
    # A line for each file that could not be inspected. Those are not stored.
    errors: list[str]


class Model(BaseModel):
    name: str
    method: str
    classes: list[str]


class Identified(BaseModel):
    answers: list[Identification]
    # A line for each file that could not be used.
    errors: list[str]


class Uploads:
    """Uploaded files on disk. Of an upload's own name, only its digits and a known suffix reach the path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[str, str] = {}
        self._saved = re.compile(rf"(?:{re.escape(f'{folder}{os.sep}')})?(upload-[a-j]+-[0-9_]*\.\w+)")

    def save(self, upload: UploadFile, suffixes: Collection[str] = ()) -> Path:
        name = PurePosixPath(shown_name(upload))
        # A gap in the digits shows that a frame is missing, so the upload's own number is written in letters.
        digits = "_".join(re.findall("[0-9]+", name.stem))[-80:]
        suffix = name.suffix.lower() if name.suffix.lower() in suffixes else ".upload"
        path = self._folder / f"upload-{str(len(self._names)).translate(_AS_LETTERS)}-{digits}{suffix}"
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        self._names[path.name] = shown_name(upload)
        return path

    def named(self, text: object) -> str:
        """A message with the user's own names in place of the paths."""
        return self._saved.sub(lambda found: self._names.get(found[1], found[0]), str(text))

    def rules(self, name: str | None, upload: UploadFile | None, model_kinds: Collection[str]) -> Rules | None:
        """An uploaded rule file, or a shipped one. A name is never taken as a path."""
        if upload:
            return parse_rules(read_text(self.save(upload)), source=shown_name(upload), model_kinds=model_kinds)
        if name and name not in SHIPPED:
            raise UsageError(f'the rules are "{name}": choose from {", ".join(SHIPPED)}, or upload a rule file')
        return load_rules(name) if name else None


async def _fields_sent(request: Request) -> set[str]:
    """The names of the form's fields, since FastAPI does not distinguish an empty field from an absent one."""
    return set(await request.form())


@router.post("/boards", summary="Inspect pictures, and store the boards")
def inspect_uploads(
    station: ThisStation,
    sent: Annotated[set[str], Depends(_fields_sent)],
    files: list[UploadFile],
    lot: Annotated[str, Form()] = "",
    species: Annotated[str, Form()] = "",
    size: Annotated[str, Form()] = "",
    width_mm: Annotated[float | None, Form(description="The board's width, which sets the scale.")] = None,
    scale: Annotated[str | None, Form(description="Or millimetres a pixel: one number, or x,y.")] = None,
    together: Annotated[Together | None, Form(description=_TOGETHER)] = None,
    faces: Annotated[str | None, Form(description="The words that tell faces' files apart, as top,bottom.")] = None,
    mirror: Annotated[Mirror | None, Form()] = None,
    rules: Annotated[str | None, Form(description="A shipped rule set; by default, the station's.")] = None,
    rule_file: Annotated[UploadFile | None, File()] = None,
    cut_bill: Annotated[UploadFile | None, File()] = None,
    upload_id: Annotated[str, Form(description="Sent again under the same id, an upload is not stored twice.")] = "",
) -> Inspected:
    given = {name: text for name, text in vars(Labels(lot, species, size)).items() if name in sent}
    labels, own = replace(station.present_labels(), **given), station.setup
    has_own_scale = width_mm is not None or scale is not None
    names = parse_face_names(faces) if faces else station.faces
    together = together or ("faces" if names else "boards")
    if together == "faces":
        names = _pairing_names([shown_name(file) for file in files], names)
    with station.heavy_work, receiving() as uploads:
        chosen = uploads.rules(rules, rule_file, own.inspector.detector.kinds) or own.inspector.rules
        if not (has_own_scale or own.inspector.camera.gives_mm):
            raise UsageError("without a scale, the boards would be stored ungraded: give their width_mm, or the scale")
        bill = uploads.save(cut_bill, TABLE_SUFFIXES) if cut_bill else own.cut_bill
        setup = replace(
            own, scale=scale if has_own_scale else own.scale, width_mm=width_mm if has_own_scale else own.width_mm,
            frames=together == "frames", rules=chosen,
            cut_bill=bill, bill_name=shown_name(cut_bill) if cut_bill else own.bill_name,
        )  # fmt: skip
        if together == "frames":
            files = sorted(files, key=lambda file: natural_key(shown_name(file)))
        scans = _scans(setup, [uploads.save(file) for file in files], uploads, together)
        if together == "faces":
            scans = _joined(list(scans), names, mirror or station.mirror)
        outcome = Inspected(boards=[], errors=[])
        key = upload_id and make_key("upload", upload_id, [(file.filename, file.size) for file in files])
        for result in store_scans(station.store, scans, setup, labels, key=key):
            if isinstance(result, InputError):
                outcome.errors.append(uploads.named(result))
            else:
                record = result.record or read_details(station.store, result.receipt.number).record
                outcome.boards.append(StoredBoard(**record.to_dict()))
        return outcome


@router.post("/regrade", summary="What other rules would change in a search's boards; nothing is stored")
def try_rules(
    station: ThisStation,
    search: Selection,
    rules: Annotated[str | None, Form()] = None,
    rule_file: Annotated[UploadFile | None, File()] = None,
) -> Regrading:
    with receiving() as uploads:
        chosen = uploads.rules(rules, rule_file, stored_kinds(station.store)) or station.setup.inspector.rules
    return regrade(station.store, search, chosen, most=MOST_REGRADED)


@router.get("/models", summary="The classifiers in the models folder")
def list_models(station: ThisStation) -> list[Model]:
    models = []
    for path in sorted(station.models.glob("[!.]*")):
        with suppress(UsageError):
            manifest = load_model(path, task="classifier", with_graphs=False, with_arrays=False).manifest
            models.append(Model(name=path.name, method=manifest.method, classes=manifest.classes))
    return models


@router.post("/identify", summary="Name the wood in photos or spectra; nothing is stored")
def identify_uploads(
    station: ThisStation,
    files: list[UploadFile],
    model: Annotated[str, Form(description="A name from /api/models.")],
    *,
    together: Annotated[bool, Form(description="The files are of one tree or specimen.")] = False,
    declared: Annotated[str | None, Form(description="A species to check each answer against.")] = None,
) -> Identified:
    if model not in {each.name for each in list_models(station)}:
        raise NotFoundError("the models folder has no such classifier")
    errors: list[InputError] = []
    with station.heavy_work, receiving() as uploads:
        identifier = _load(station.models / model, (station.models / model).stat().st_mtime_ns)
        samples = []
        for file in files:
            try:
                # Given the path itself, `identify` would take a table for a list of the station's own files.
                samples += samples_in(uploads.save(file, IMAGE_SUFFIXES | SPECTRUM_SUFFIXES), identifier.inputs)
            except InputError as error:
                errors.append(error)
        answers = identify(
            samples, identifier, by="all" if together else "photo", declared=declared, on_error=errors.append
        )
        return Identified(
            answers=[_renamed(answer.to_dict(), uploads) for answer in answers],
            errors=list(map(uploads.named, errors)),
        )


@contextmanager
def receiving() -> Iterator[Uploads]:
    with TemporaryDirectory(prefix="woodlens-") as folder:
        uploads = Uploads(Path(folder))
        try:
            yield uploads
        except (UsageError, InputError) as error:
            raise UsageError(uploads.named(error)) from error


def shown_name(upload: UploadFile) -> str:
    return storable(re.split(r"[/\\]", upload.filename or "")[-1])[-200:] or "upload"


def _scans(setup: Setup, paths: list[Path], uploads: Uploads, together: Together) -> Iterator[Board | InputError]:
    for result in setup.inspector.scan_many([paths] if together == "frames" else paths):
        if isinstance(result, Board):
            yield replace(result, source=uploads.named(paths[0] if together == "frames" else result.source))
        else:
            yield result


def _pairing_names(files: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    """The words by which these faces are paired. Without any, the files must be all the faces of one board."""
    if len(files) == 1:
        raise UsageError(f"{files[0]} is only one face: send all the faces of a board together")
    words = names or USUAL_FACES
    if all(split_face_name(file, words) for file in files):
        return words
    if len(files) != (len(names) or min(len(files), _MOST_FACES)):
        way_out = f"send one board at a time, or put {' or '.join(words)} in each name"
        raise UsageError(f"{len(files)} files are not the faces of one board: {way_out}")
    return ()


def _joined(faces: list[Board | InputError], names: Sequence[str], mirror: Mirror) -> Iterator[Board | InputError]:
    if names:
        yield from pair_faces(faces, names, mirror)
    elif failures := [face for face in faces if isinstance(face, InputError)]:
        yield from failures
    else:
        try:
            yield join_faces([face for face in faces if isinstance(face, Board)], mirror=mirror)
        except InputError as error:
            yield error


def _renamed(value: Any, uploads: Uploads) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each, uploads) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, uploads) for each in value]
    return uploads.named(value) if isinstance(value, str) else value


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int) -> Identifier:
    return Identifier.load(path)
