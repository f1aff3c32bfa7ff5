"""Training a detector: read the labels, hold some out, fit, then score and choose the threshold on those."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from woodlens.boards.detect import Detector
from woodlens.boards.inspection import Inspector
from woodlens.boards.view import Camera, describe_camera
from woodlens.core.board import Board
from woodlens.core.errors import InputError, UsageError
from woodlens.core.kinds import VOCABULARY
from woodlens.core.labels import LabelledPicture
from woodlens.core.parallel import ordered_map
from woodlens.core.scale import Axis, ScaleLike
from woodlens.evaluation.detection import Scored, best_min_score, detection_scores
from woodlens.io.files import PathLike, refuse_overwriting
from woodlens.io.labels.folder import read_labelled
from woodlens.io.model_file import Manifest, ModelFile, save_model
from woodlens.methods.table import find_method
from woodlens.training.detector.examples import Example, load_example

# With fewer labels of a kind, a board without it proves nothing, so rules about it count as not assessed.
LEAST_TO_ASSESS = 50
HELD_OUT_SHARE = 0.15
LOWEST_SCORE, USUAL_SCORE = 0.02, 0.3


def train_detector(
    data: PathLike,
    out: PathLike,
    *,
    method: str = "default",
    scale: ScaleLike | None = None,
    width_mm: float | None = None,
    along: Axis | None = None,
    minutes: float = 30,
    seed: int = 0,
    credit: str = "",
    report: Callable[[str], None] = lambda _: None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Manifest:
    """Train on the labelled pictures in `data`, and write the model to `out`. An interrupted run resumes."""
    camera, fit, out = describe_camera(scale, width_mm, along), find_method(method, "detector").fit, Path(out)
    if not camera.gives_mm:
        raise UsageError("training needs the pictures' scale, or the boards' width")
    if not 0 < minutes < float("inf"):
        raise UsageError(f"the time is {minutes:g} minutes: give more than 0")
    taught, held_out = _split(Path(data), report)
    refuse_overwriting([out], [picture.path for picture in (*taught, *held_out)])
    examples = _load(taught, camera, report)
    counts = Counter(region.kind for example in examples for region in example.regions)
    if not counts:
        raise UsageError(f"{data}: no usable picture has a labelled defect")
    kinds = [kind for kind in VOCABULARY if kind in counts] + sorted(counts.keys() - set(VOCABULARY))
    report(
        f"training on {len(examples)} pictures, {len(held_out)} held out: "
        + ", ".join(f"{counts[kind]} {kind}" for kind in kinds)
    )

    run = repr(
        (method, camera, minutes, seed, [(picture.path.name, len(picture.regions)) for picture in taught], kinds)
    )
    checkpoint = out.with_name(f"{out.name}.{hashlib.sha256(run.encode()).hexdigest()[:8]}.checkpoint")
    model = fit(examples, kinds, minutes=minutes, seed=seed, checkpoint=checkpoint, on_progress=on_progress)

    assessed = [kind for kind in kinds if counts[kind] >= LEAST_TO_ASSESS]
    training = {"pictures": len(examples), "labels": {kind: counts[kind] for kind in kinds}, "credit": credit}
    model = _with(model, settings={"kinds_assessed": assessed, "min_score": LOWEST_SCORE}, training=training)
    scored = detect_in(held_out, Detector(model), camera)
    scores = {**detection_scores(scored), "pictures": len(held_out)}
    model = _with(model, settings={"min_score": best_min_score(scored) or USUAL_SCORE}, scores=scores)
    save_model(out, model)
    checkpoint.unlink(missing_ok=True)
    return model.manifest


def detect_in(pictures: Sequence[LabelledPicture], detector: Detector, camera: Camera) -> list[Scored]:
    """Labels beside detections down to the lowest score. A picture that is refused counts as all missed."""
    inspector = Inspector(
        scale=camera.scale, width_mm=camera.width_mm, along=camera.along, model=detector, min_score=LOWEST_SCORE
    )
    results = inspector.scan_many(picture.path for picture in pictures)
    return [
        Scored(picture.regions, result.defects if isinstance(result, Board) else ())
        for picture, result in zip(pictures, results, strict=True)
    ]


def _split(data: Path, report: Callable[[str], None]) -> tuple[list[LabelledPicture], list[LabelledPicture]]:
    """The data's own `train` and `val` folders; without `val`, the last boards by name are held out."""
    pictures = read_labelled(data / "train" if (data / "train").is_dir() else data, report=report)
    if (data / "val").is_dir():
        return pictures, read_labelled(data / "val", report=report)
    groups = list(dict.fromkeys(picture.group for picture in pictures))
    if len(groups) < 2:
        raise UsageError(f"{data}: training needs at least two labelled boards, so that one can be held out")
    last = set(groups[-max(round(HELD_OUT_SHARE * len(groups)), 1) :])
    return [each for each in pictures if each.group not in last], [each for each in pictures if each.group in last]


def _load(pictures: Sequence[LabelledPicture], camera: Camera, report: Callable[[str], None]) -> list[Example]:
    def load(picture: LabelledPicture) -> Example | None:
        try:
            return load_example(picture, camera)
        except InputError as error:
            report(f"{error} (left out)")
            return None

    return [example for example in ordered_map(load, pictures) if example is not None]


def _with(model: ModelFile, **additions: dict[str, object]) -> ModelFile:
    merged = {name: getattr(model.manifest, name) | entries for name, entries in additions.items()}
    return replace(model, manifest=model.manifest.model_copy(update=merged))
