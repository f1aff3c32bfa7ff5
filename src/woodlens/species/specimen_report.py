"""A page to print for each identified specimen: the answer, what it rests on, and how often the model errs."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from woodlens.core import Identification, InputError, Sample, resize
from woodlens.io import PathLike, PictureSource, read_photo, source_name
from woodlens.reports import picture_address, plot_address, write_page
from woodlens.species.features.pores import PoreStatistics
from woodlens.species.identifier import Identifier

_PICTURE_SIDE = 640
_MOST_PICTURES = 4


def write_specimen_report(
    path: PathLike, answers: Sequence[tuple[Identification, Sequence[Sample]]], model: Identifier, model_path: Path
) -> None:
    """Each answer comes with the samples that it was asked about."""
    # Cached, since all rows of a wide table come from the same file.
    sha256 = cache(_sha256)
    write_page(
        path,
        "specimen.html",
        title="Wood identification",
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        pages=[_page(answer, samples, model, sha256) for answer, samples in answers],
        model=model,
        model_file=(model_path.name, _sha256(model_path)),
    )


def _page(
    answer: Identification, samples: Sequence[Sample], model: Identifier, sha256: Callable[[Path], str]
) -> dict[str, Any]:
    photos = [each.photo for each in samples if each.photo is not None and source_name(each.photo) in answer.photos]
    spectra = [spectrum for each in samples for spectrum in each.spectra if spectrum.source in answer.spectra]
    files = dict.fromkeys([*(photo for photo in photos if isinstance(photo, Path)), *(each.path for each in spectra)])
    pictures = [
        shown for photo in photos[:_MOST_PICTURES] for shown in _pictures(photo, model, with_pores=len(photos) == 1)
    ]
    if spectra:
        pictures.append(("spectrum", plot_address(spectra, inches=(5.2, 3.2))))
    species = answer.declared.species if answer.declared else answer.label
    return {
        "answer": answer,
        "pictures": pictures,
        "files": [(str(file), sha256(file)) for file in files if file],
        "own_scores": next((row for row in model.scores["classes"] if row["label"] == species and row["photos"]), None),
    }


def _pictures(photo: PictureSource, model: Identifier, *, with_pores: bool) -> list[tuple[str, str]]:
    pixels = read_photo(photo, least_side=_PICTURE_SIDE).pixels
    shrink = min(_PICTURE_SIDE / max(pixels.shape[:2]), 1)
    small = resize(pixels, max(round(pixels.shape[1] * shrink), 1), max(round(pixels.shape[0] * shrink), 1))
    shown = [(Path(source_name(photo)).name, picture_address(small))]
    finder = next((feature for feature in model.predictor.features if isinstance(feature, PoreStatistics)), None)
    if with_pores and finder:
        from woodlens.pores import draw_pores, measure_pores

        with suppress(InputError):
            measurement = measure_pores(photo, model=finder.model)
            shown.append((f"{measurement.count} pores found", picture_address(draw_pores(small, measurement))))
    return shown


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
