"""Loading a detector of any architecture, and running it over a straightened board."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from woodlens.boards.detector import centres, faster_rcnn, grid
from woodlens.boards.detector.proposals import Detection, Finder, Network, Weights
from woodlens.core import Picture, Scale, UsageError
from woodlens.io import Manifest, ModelFile, PathLike, load_model
from woodlens.ml import OnnxNetwork

SHIPPED_MODEL = Path(__file__).with_name("detector.woodlens")
PERCENTILE_BLOCKS = "percentile-blocks-1"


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
        return self.finder(picture, min_score)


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
    return Detector(finder, tuple(manifest.classes), kinds_assessed, min_score, scale, manifest)


def finder_of(weights: Weights, *, network: Network | None = None) -> Finder:
    architecture = weights.settings.get("architecture")
    if architecture == grid.ARCHITECTURE:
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
