"""Training pore models, and scoring them against masks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from woodlens.core import InputError, UsageError, needs_extra
from woodlens.io import MaskedPhoto, ModelFile, PathLike, pair_masks, read_masked_photo
from woodlens.ml import Method, Settings, call_with, checked_settings
from woodlens.pores.measurement import measure_pores
from woodlens.pores.model import PoreModel
from woodlens.pores.score import Hits, centres_of, count_hits

_HELD_OUT_SHARE = 0.2
# With fewer specimens than this, none can be spared for scoring.
_LEAST_GROUPS = 3


def _refuse(error: InputError) -> None:
    raise error


def train(
    data: PathLike | None,
    method: Method,
    *,
    settings: Settings | None = None,
    minutes: float = 5,
    seed: int = 0,
    drawn: int = 0,
    on_progress: Callable[[float], None] = lambda _: None,
    on_skipped: Callable[[InputError], None] = _refuse,
) -> ModelFile:
    """Teach a pore model from a folder of `images/` and `masks/`, from `drawn` pictures, or from both.

    A fifth of the specimens (subfolders, or else photos) is kept back, and its scores go in the manifest.
    """
    fit = method.fit
    settings = checked_settings(settings or {}, [fit])
    if not 0 < minutes < np.inf:
        raise UsageError(f"the training time is {minutes:g} minutes: give a number above zero")
    if data is None and not drawn:
        raise UsageError("there is nothing to learn from: name a folder with images/ and masks/, or give --drawn")
    with needs_extra("train"):
        from woodlens.pores.training.fit import Course

    taught, held_out = _split(read_masked_photos(data, on_skipped), Path(data), seed) if data else ([], [])
    if not drawn and not any(photo.pores.any() for photo in taught):
        raise UsageError(f"{data}: no usable mask marks a pore: paint pores white (or any value but 0) on black")
    model = call_with(fit, settings, Course(taught, drawn, minutes * 60, seed, on_progress))
    scores = score_pores(PoreModel(model), held_out) if held_out else {}
    return replace(model, manifest=model.manifest.model_copy(update={"scores": scores}))


def read_masked_photos(data: PathLike, on_skipped: Callable[[InputError], None] = _refuse) -> list[MaskedPhoto]:
    photos = []
    for picture, mask in pair_masks(Path(data)):
        try:
            photos.append(read_masked_photo(picture, mask))
        except InputError as error:
            on_skipped(error)
    return photos


def score_pores(model: PoreModel, photos: Sequence[MaskedPhoto]) -> dict[str, float]:
    """F1 of the masks' centres, the overlap of all pore pixels, and the paper's share of pixels that agree."""
    hits, both, either, pixels = Hits(), 0, 0, 0
    for photo in photos:
        found = measure_pores(photo.picture, model=model, name=str(photo.path), force=True).mask
        hits += count_hits(found, centres_of(photo.pores))
        marked = cv2.resize((found > 0).astype(np.float32), photo.pores.shape[::-1]) > 0.5
        both += int((marked & (photo.pores > 0)).sum())
        either += int((marked | (photo.pores > 0)).sum())
        pixels += marked.size
    scores = {"f1": hits.f1, "precision": hits.precision, "recall": hits.recall, "iou": both / max(either, 1)}
    return {"photos": len(photos), **scores, "pixel_accuracy": 1 - (either - both) / pixels}


def _split(photos: list[MaskedPhoto], data: Path, seed: int) -> tuple[list[MaskedPhoto], list[MaskedPhoto]]:
    groups = [photo.path.relative_to(data / "images").parts[0] for photo in photos]
    # Only specimens with pores are held out, and never all of them.
    porous = sorted({group for group, photo in zip(groups, photos, strict=True) if photo.pores.any()})
    count = max(round(len(porous) * _HELD_OUT_SHARE), 1) if len(porous) >= _LEAST_GROUPS else 0
    held = {porous[index] for index in np.random.default_rng(seed).permutation(len(porous))[:count]}
    pairs = list(zip(groups, photos, strict=True))
    return [photo for group, photo in pairs if group not in held], [photo for group, photo in pairs if group in held]
