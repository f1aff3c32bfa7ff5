"""Loading a detector of any architecture, and running it over a straightened board."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

from woodlens.boards import grid
from woodlens.boards.architectures.base import Finder, Found, Network, OnnxNetwork
from woodlens.core.arrays import Picture
from woodlens.core.errors import UsageError
from woodlens.core.scale import Scale
from woodlens.io.files import PathLike
from woodlens.io.model_file import ModelFile, load_model

__all__ = ["SHIPPED_MODEL", "Detector", "Found", "load_detector"]

SHIPPED_MODEL = Path(__file__).with_name("detector.woodlens")
# Each one's module in `architectures`, imported when a model needs it: the blocks' would slow every start.
_ARCHITECTURES = {grid.ARCHITECTURE: "centres", "faster-rcnn-1": "windows", "percentile-blocks-1": "blocks"}


class Detector:
    """A loaded model. Several threads may use one at once.

    `network` stands in for the model's own graph, to compare another runtime with it.
    """

    def __init__(self, model: ModelFile, *, network: Network | None = None) -> None:
        self.manifest = manifest = model.manifest
        module = _ARCHITECTURES.get(str(manifest.settings.get("architecture")))
        if module is None:
            raise UsageError(f'this woodlens cannot run a "{manifest.method}" detector: upgrade it')
        self.kinds = tuple(manifest.classes)
        self.scale = Scale(*manifest.working_scale_mm or grid.WORKING_SCALE)
        network = network or OnnxNetwork(model.graphs.get("network", b""))
        try:
            self.kinds_assessed = tuple(manifest.settings["kinds_assessed"])
            self.min_score = float(manifest.settings["min_score"])
            self._find: Finder = import_module(f"woodlens.boards.architectures.{module}").finder(model, network)
        except KeyError as error:
            raise UsageError(f"the detector's file is damaged, and lacks {error}: train it again") from error

    def detect(self, picture: Picture, *, min_score: float) -> list[Found]:
        """The defects of a board that runs down `picture` at this model's scale."""
        return self._find(picture, min_score)


def load_detector(model: PathLike | Detector | None = None) -> Detector:
    """The shipped detector, or the one in a model file. A file is read again only when it has changed."""
    if isinstance(model, Detector):
        return model
    if model is None:
        return _load(SHIPPED_MODEL, 0)
    path = Path(model)
    return _load(path.absolute(), path.stat().st_mtime_ns) if path.is_file() else _load(path, 0)


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int) -> Detector:
    # Beside a graph, the arrays are only the weights to teach it further from.
    model = load_model(path, task="detector", with_arrays=False)
    return Detector(model if model.graphs else load_model(path))
