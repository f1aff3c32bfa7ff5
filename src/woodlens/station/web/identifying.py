"""Identifying uploads with a model from the models folder."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel

from woodlens.core import Identification, InputError, UsageError
from woodlens.io import IMAGE_SUFFIXES, SPECTRUM_SUFFIXES, load_model
from woodlens.species import Identifier, identify, samples_in
from woodlens.station.store.revisions import NotFoundError
from woodlens.station.web.context import This
from woodlens.station.web.uploads import Uploads, receiving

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
                # Not the path itself: `identify` would take a table for a list of the station's own files.
                samples += samples_in(uploads.save(file, IMAGE_SUFFIXES | SPECTRUM_SUFFIXES), identifier.inputs)
            except InputError as error:
                errors.append(error)
        answers = identify(
            samples, identifier, by="all" if together else "photo", declared=declared, on_error=errors.append
        )
        return Identified(
            answers=[_renamed(answer.model_dump(), uploads) for answer in answers],
            errors=list(map(uploads.named, errors)),
        )


def _renamed(value: Any, uploads: Uploads) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each, uploads) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, uploads) for each in value]
    return uploads.named(value) if isinstance(value, str) else value


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int) -> Identifier:
    return Identifier.load(path)
