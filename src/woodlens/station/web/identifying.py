"""Identifying uploads with a model from the models folder."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel

from woodlens.core.errors import UsageError
from woodlens.core.identification import Identification
from woodlens.io.model_file import load_model
from woodlens.species.identifier import Identifier
from woodlens.species.identify import identify
from woodlens.station.store.revisions import NotFoundError
from woodlens.station.web.context import This
from woodlens.station.web.uploads import receiving, shown_name

router = APIRouter(prefix="/api")


class Model(BaseModel):
    name: str
    method: str
    classes: list[str]


class Identified(BaseModel):
    answers: list[Identification]
    # A line for each file that could not be used.
    errors: list[str]


@router.get("/models", summary="The classifiers in the models folder")
def list_models(station: This) -> list[Model]:
    models = []
    for path in sorted(station.models.glob("[!.]*")):
        with suppress(UsageError):
            manifest = load_model(path, task="classifier", with_graphs=False, with_arrays=False).manifest
            models.append(Model(name=path.name, method=manifest.method, classes=manifest.classes))
    return models


@router.post("/identify", summary="Name the wood in photos or spectra; nothing is stored")
def identify_uploads(
    station: This,
    files: list[UploadFile],
    model: Annotated[str, Form(description="A name from /api/models.")],
    together: Annotated[bool, Form(description="The files are of one tree or specimen.")] = False,
) -> Identified:
    if model not in {each.name for each in list_models(station)}:
        raise NotFoundError("the models folder has no such classifier")
    outcome = Identified(answers=[], errors=[])
    with station.heavy_work, receiving() as uploads:
        identifier = _load(station.models / model, (station.models / model).stat().st_mtime_ns)
        paths = [uploads.save(file) for file in files]
        answers = identify(
            paths, identifier, by="folder" if together else "auto",
            on_error=lambda error: outcome.errors.append(uploads.named(error)),
        )  # fmt: skip
        for answer in answers:
            source = ", ".join(map(shown_name, files)) if together else uploads.named(answer.source)
            lists = {key: [uploads.named(text) for text in getattr(answer, key)] for key in ("photos", "warnings")}
            outcome.answers.append(answer.model_copy(update={"source": source, **lists}))
    return outcome


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int) -> Identifier:
    return Identifier.load(path)
