"""Loading a detector of any architecture, and running it over a straightened board."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from woodlens.boards.detector import centres, faster_rcnn, grid
from woodlens.boards.detector.proposals import Detection, Finder, Network, Weights
from woodlens.core import AREA_KINDS, UNKNOWN, Picture, Scale, UsageError, is_knot
from woodlens.io import Manifest, ModelFile, PathLike, load_model
from woodlens.ml import OnnxNetwork

SHIPPED_MODEL = Path(__file__).with_name("detector.woodlens")
PERCENTILE_BLOCKS = "percentile-blocks-1"
# For each `calibration_group`, the slope and offset that turn the logit of a score into that of a probability.
Calibration = Mapping[str, Sequence[float]]
UNCALIBRATED = (1.0, 0.0)
# A find between this score and the threshold is not reported as a defect, but kept as doubtful.
LEAST_DOUBTFUL = 0.2
# An area defect with this score is reported at any threshold. Otherwise a threshold raised for knots would hide rot.
_ALWAYS_REPORTED = 0.6


@dataclass(frozen=True)
class Detector:
    """A loaded defect detector, to pass as `model` to `inspect` or `evaluate`. Several threads may use one at once.

    >>> detector = Detector.load()
    >>> "dead_knot" in detector.kinds_assessed
    True

    Attributes:
        kinds: The kinds of defect that it was trained on.
        kinds_assessed: The kinds that it finds reliably enough for their absence to count.
        min_score: The score threshold that was chosen when it was trained.
        manifest: How it was trained, and what it scored.
    """

    finder: Finder = field(repr=False)
    kinds: tuple[str, ...]
    kinds_assessed: tuple[str, ...] = ()
    min_score: float = 0.5
    scale: Scale = grid.WORKING_SCALE
    calibration: Calibration = field(default_factory=dict, repr=False)
    manifest: Manifest | None = field(default=None, repr=False)

    @staticmethod
    def load(path: PathLike | None = None) -> Detector:
        """The detector in a model file, or the shipped one. A file is read again only when it has changed."""
        if path is None:
            return _load(SHIPPED_MODEL, 0)
        file = Path(path)
        return _load(file.absolute(), file.stat().st_mtime_ns) if file.is_file() else _load(file, 0)

    def detect(self, picture: Picture, *, min_score: float) -> list[Detection]:
        """The defects of a straightened board that runs down `picture` at this model's scale."""
        found = self.finder(picture, min_score)
        return [each._replace(probability=probability(self.calibration, each.kind, each.score)) for each in found]

    def detect_with_doubtful(self, picture: Picture, *, min_score: float) -> tuple[list[Detection], list[Detection]]:
        """The defects to report, and the finds that score under `min_score` but may still be real."""
        reported, doubtful = [], []
        for each in self.detect(picture, min_score=min(min_score, LEAST_DOUBTFUL)):
            is_area = each.kind == UNKNOWN or each.kind in AREA_KINDS
            if each.score >= (min(min_score, _ALWAYS_REPORTED) if is_area else min_score):
                reported.append(each)
            else:
                doubtful.append(each)
        return reported, doubtful


def calibration_group(kind: str) -> str:
    return "knot" if is_knot(kind) else "other"


def probability(calibration: Calibration, kind: str, score: float) -> float:
    """The chance that a find is a real defect, by Platt scaling. Without a calibration, it is the score.

    >>> round(probability({"knot": (2.0, 0.0)}, "dead_knot", 0.75), 3)
    0.9
    """
    slope, offset = calibration.get(calibration_group(kind), UNCALIBRATED)
    return 1 / (1 + math.exp(-slope * score_logit(score) - offset))


def score_logit(score: float) -> float:
    score = min(max(score, 0.001), 0.999)
    return math.log(score / (1 - score))


def load_detector(model: PathLike | Detector | None = None) -> Detector:
    return model if isinstance(model, Detector) else Detector.load(model)


def detector_of(model: ModelFile, *, network: Network | None = None) -> Detector:
    """`network` stands in for the model's own graph, to compare another runtime with it."""
    manifest, settings = model.manifest, model.manifest.settings
    try:
        finder = finder_of(Weights(tuple(manifest.classes), settings, model.graphs, model.arrays), network=network)
        kinds_assessed, min_score = tuple(settings["kinds_assessed"]), float(settings["min_score"])
    except KeyError as error:
        raise UsageError(f"the detector's file is damaged, and lacks {error}: train it again") from error
    scale = Scale(*manifest.working_scale_mm or grid.WORKING_SCALE)
    return Detector(
        finder, tuple(manifest.classes), kinds_assessed, min_score, scale, settings.get("calibration", {}), manifest
    )


def finder_of(weights: Weights, *, network: Network | None = None) -> Finder:
    architecture = weights.settings.get("architecture")
    if architecture in grid.ARCHITECTURES:
        return centres.finder(weights, network or OnnxNetwork(weights.graphs["network"]))
    if architecture == faster_rcnn.ARCHITECTURE:
        return faster_rcnn.finder(weights, network or OnnxNetwork(weights.graphs["network"]))
    if architecture == PERCENTILE_BLOCKS:
        # It imports Numba, which would slow every start.
        from woodlens.boards.detector import percentile_blocks

        return percentile_blocks.finder(weights)
    raise UsageError(f'this woodlens cannot run a "{architecture}" detector: upgrade it')


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int) -> Detector:
    # A model with graphs needs its arrays only for further training.
    model = load_model(path, task="detector", with_arrays=False)
    return detector_of(model if model.graphs else load_model(path))
