"""Training, evaluating and comparing pore models: read the masks, hold some specimens out, fit, and score.

A method imports torch only when it is called, so that the methods can be listed without the `train` extra.
"""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import NonNegativeFloat

from woodlens.core import Array, InputError, Log, ScaleLike, UsageError, attempt, needs_extra, parse_scale
from woodlens.io import (
    IMAGE_SUFFIXES,
    Manifest,
    MaskedPhoto,
    ModelFile,
    PathLike,
    files_under,
    load_model,
    pair_masks,
    read_masked_photo,
    refuse_overwriting,
    save_model,
)
from woodlens.ml import Method, RunOptions, call_with, checked_settings
from woodlens.pores.measurement import measure_pores
from woodlens.pores.model import GRAPH, PoreModel, load_pore_model
from woodlens.reports import FigureTable, decimal, write_page

_HELD_OUT_SHARE = 0.2
# With fewer specimens than this, none can be spared for scoring.
_LEAST_SPECIMENS = 3

_FIGURES = ("f1", "precision", "recall", "iou", "pixel_accuracy")


@dataclass(frozen=True, kw_only=True)
class PoreOptions(RunOptions):
    # How long each method trains.
    minutes: float = 5


@dataclass(frozen=True)
class PoreTraining:
    """What `train_pores` returns.

    Attributes:
        manifest: The manifest of the model file that was written.
        report: The scores on the held-out specimens, and the photos that were skipped.
    """

    manifest: Manifest
    report: PoreReport


@dataclass(frozen=True)
class PoreTrainingRun:
    photos: Sequence[MaskedPhoto]
    # How many drawn pictures to add to the photos.
    drawn: int
    seconds: float
    seed: int
    on_progress: Callable[[float], None]


@dataclass(frozen=True)
class FittedPoreModel:
    model: PoreModel
    steps: int
    # The weights that further training would start from. A SegNet keeps none.
    weights: dict[str, Array]


@dataclass(frozen=True)
class Hits:
    hits: int = 0
    missed: int = 0
    false: int = 0

    def __add__(self, other: Hits) -> Hits:
        return Hits(self.hits + other.hits, self.missed + other.missed, self.false + other.false)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.missed + self.false, 1)


@dataclass(frozen=True)
class PoreReport:
    # None for a model that was trained on drawn pictures only.
    data: PathLike | None
    # What `score_pores` gave, by the method's name.
    scores: dict[str, dict[str, float]]
    failures: list[InputError]

    def records(self) -> list[dict[str, Any]]:
        return [{"method": method, **scores} for method, scores in self.scores.items()]

    def tables(self) -> list[FigureTable]:
        rows = [(name, own["photos"], *(decimal(own[key]) for key in _FIGURES)) for name, own in self.scores.items()]
        return [FigureTable("Pores against their masks", ("method", "photos", *_FIGURES), rows)]

    def write_page(self, path: PathLike) -> None:
        refuse_overwriting([path], files_under(Path(self.data), IMAGE_SUFFIXES) if self.data else [])
        title = f"Pores in {self.data or 'drawn pictures'}"
        write_page(path, "figures.html", title=title, notes=self.failures, tables=self.tables())


def train(
    data: PathLike | None, out: PathLike, method: Method, options: PoreOptions, *, drawn: int, scale: ScaleLike | None
) -> PoreTraining:
    """Train on a folder of `images/` and `masks/`, on `drawn` pictures or on both, and save the model to `out`.

    A fifth of the specimens is held out and scored. `scale` is only noted in the manifest.
    """
    options = replace(options, settings=checked_settings(options.settings, [method.fit]))
    noted_scale = {} if scale is None else {"scale_mm": list(parse_scale(scale))}
    if data is None and not drawn:
        raise UsageError("there is nothing to learn from: name a folder with images/ and masks/, or give --drawn")
    refuse_overwriting([out], files_under(Path(data), IMAGE_SUFFIXES) if data else [])
    _check_writable(Path(out))
    photos, held_out, failures = _prepare(data, options, drawn)

    fitted = _fit(method, photos, options, drawn)
    scores = score_pores(fitted.model, held_out) if held_out else {}
    training = {"photos": len(photos), "drawn": drawn, "seconds": 60 * options.minutes, "seed": options.seed}
    manifest = Manifest(
        task="pores",
        method=method.name,
        classes=["pore"],
        settings=fitted.model.settings.model_dump(),
        training=training | {"steps": fitted.steps} | noted_scale,
        scores=scores,
    )
    save_model(out, ModelFile(manifest, {GRAPH: fitted.model.graph}, fitted.weights))
    return PoreTraining(manifest, PoreReport(data, {method.name: scores} if scores else {}, failures))


def evaluate(data: PathLike, model: PathLike, options: PoreOptions) -> PoreReport:
    """Score a model file on every photo in `data`."""
    method = load_model(model, with_graphs=False, with_arrays=False).manifest.method
    loaded = load_pore_model(model)
    photos, failures = _read_photos(Path(data), options.log)
    if not photos:
        raise UsageError(f"{data}: no photo has a usable mask")
    return PoreReport(data, {method: score_pores(loaded, photos)}, failures)


def compare(data: PathLike, methods: Sequence[Method], options: PoreOptions) -> PoreReport:
    """Train each method on the same specimens, and score it on the others."""
    options = replace(options, settings=checked_settings(options.settings, [method.fit for method in methods]))
    photos, held_out, failures = _prepare(data, options, drawn=0)
    if not held_out:
        raise UsageError(f"{data}: comparing needs masks of at least {_LEAST_SPECIMENS} specimens with pores")
    scores = {method.name: score_pores(_fit(method, photos, options, drawn=0).model, held_out) for method in methods}
    return PoreReport(data, scores, failures)


def pore_net(run: PoreTrainingRun, *, from_scratch: bool = False) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_pore_net

    return fit_pore_net(run, from_scratch=from_scratch)


def segnet(
    run: PoreTrainingRun, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0, from_scratch: bool = False
) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_segnet

    return fit_segnet(run, narrowing=1, imagenet=not from_scratch, alpha=alpha, beta=beta)


def narrow_segnet(
    run: PoreTrainingRun, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0
) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_segnet

    return fit_segnet(run, narrowing=8, imagenet=False, alpha=alpha, beta=beta)


def score_pores(model: PoreModel, photos: Sequence[MaskedPhoto]) -> dict[str, float]:
    """F1 counts whole pores, and IoU their pixels. Pixel accuracy is the figure that Wang and Zhao report."""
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


def centres_of(pores: Array) -> Array:
    """Each numbered pore's x and y, as shares of the picture's width and height."""
    rows, columns = np.nonzero(pores)
    owner = pores[rows, columns] - 1
    sums = np.column_stack([np.bincount(owner, places + 0.5) for places in (columns, rows)])
    return sums / np.bincount(owner)[:, None] / pores.shape[::-1]


def count_hits(pores: Array, marks: Array, within: tuple[float, float, float, float] = (0, 0, 1, 1)) -> Hits:
    """Match marked centres to the pores that they lie in, one to one. Only the box `within` is scored.

    `marks` and the box are shares of the picture's sides. A pore is not false if its mark lies just outside the box.
    """

    def inside(points: Array) -> Array:
        return np.asarray(((points >= within[:2]) & (points <= within[2:])).all(axis=1))

    columns, rows = (marks * pores.shape[::-1]).astype(int).T
    under = pores[rows, columns]
    hits = len(set(under[inside(marks)].tolist()) - {0})
    found = np.flatnonzero(inside(centres_of(pores))) + 1
    return Hits(hits, int(inside(marks).sum()) - hits, len(set(found.tolist()) - set(under.tolist())))


def _check_writable(out: Path) -> None:
    """Fail now, and not after the training."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(out.parent)) from error


def _prepare(
    data: PathLike | None, options: PoreOptions, drawn: int
) -> tuple[list[MaskedPhoto], list[MaskedPhoto], list[InputError]]:
    """The photos to train on, those that are held out, and those that could not be used."""
    if not 0 < options.minutes < math.inf:
        raise UsageError(f"the training time is {options.minutes:g} minutes: give a number above zero")
    if data is None:
        return [], [], []
    photos, failures = _read_photos(Path(data), options.log)
    if not drawn and not any(photo.pores.any() for photo in photos):
        raise UsageError(f"{data}: no usable mask marks a pore: paint pores white (or any value but 0) on black")
    return *_hold_out(photos, Path(data), options.seed), failures


def _fit(method: Method, photos: Sequence[MaskedPhoto], options: PoreOptions, drawn: int) -> FittedPoreModel:
    with options.progress(f"Training {method.name}") as advance, needs_extra("train"):
        run = PoreTrainingRun(photos, drawn, 60 * options.minutes, options.seed, advance)
        return call_with(method.fit, options.settings, run)


def _read_photos(data: Path, log: Log) -> tuple[list[MaskedPhoto], list[InputError]]:
    photos, failures = [], []
    for picture, mask in pair_masks(data):
        photo = attempt(picture, partial(read_masked_photo, picture, mask))
        if isinstance(photo, InputError):
            failures.append(photo)
            log(f"{photo} (skipped)")
        else:
            photos.append(photo)
    return photos, failures


def _hold_out(photos: list[MaskedPhoto], data: Path, seed: int) -> tuple[list[MaskedPhoto], list[MaskedPhoto]]:
    """Split by specimen, which is a subfolder of `images/` or else a single photo."""
    pairs = [(photo.path.relative_to(data / "images").parts[0], photo) for photo in photos]
    # Only specimens with pores are held out, and never all of them.
    porous = sorted({specimen for specimen, photo in pairs if photo.pores.any()})
    count = max(round(len(porous) * _HELD_OUT_SHARE), 1) if len(porous) >= _LEAST_SPECIMENS else 0
    held = {porous[index] for index in np.random.default_rng(seed).permutation(len(porous))[:count]}
    return [photo for name, photo in pairs if name not in held], [photo for name, photo in pairs if name in held]
