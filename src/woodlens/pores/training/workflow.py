"""Training, evaluating and comparing pore models: read the masks, hold some specimens out, fit, and score."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from woodlens.core import InputError, Log, ScaleLike, UsageError, needs_extra, parse_scale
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
from woodlens.pores.model import GRAPH, load_pore_model
from woodlens.pores.training.methods import FittedPoreModel, PoreTrainingRun
from woodlens.pores.training.scoring import PoreReport, score_pores

_HELD_OUT_SHARE = 0.2
# With fewer specimens than this, none can be spared for scoring.
_LEAST_SPECIMENS = 3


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
        try:
            photos.append(read_masked_photo(picture, mask))
        except InputError as error:
            failures.append(error)
            log(f"{error} (skipped)")
    return photos, failures


def _hold_out(photos: list[MaskedPhoto], data: Path, seed: int) -> tuple[list[MaskedPhoto], list[MaskedPhoto]]:
    """Split by specimen, which is a subfolder of `images/` or else a single photo."""
    pairs = [(photo.path.relative_to(data / "images").parts[0], photo) for photo in photos]
    # Only specimens with pores are held out, and never all of them.
    porous = sorted({specimen for specimen, photo in pairs if photo.pores.any()})
    count = max(round(len(porous) * _HELD_OUT_SHARE), 1) if len(porous) >= _LEAST_SPECIMENS else 0
    held = {porous[index] for index in np.random.default_rng(seed).permutation(len(porous))[:count]}
    return [photo for name, photo in pairs if name not in held], [photo for name, photo in pairs if name in held]
