"""A pore model: its network, what goes into and comes out of it, and the settings that turn its output into pores."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, ValidationError

from woodlens.core import Array, Picture, UsageError
from woodlens.io import PathLike, load_model
from woodlens.ml import OnnxNetwork, Tile, tiles

SHIPPED_MODEL = Path(__file__).with_name("pores.woodlens")
# The network's name in a model file.
GRAPH = "network"
# The output's channels, as logits. A core is the middle of a pore, and keeps touching pores apart. SegNet has no cores.
PORE, CORE = 0, 1
# The sides of the network's input must be multiples of this.
STRIDE = 32
# Pictures are resampled so that their pores have this diameter, in pixels.
WORKING_DIAMETER = 18.0
_TILE_SIZE, _TILE_CONTEXT = 1152, 64
# Keeps the noise of a blank picture from being raised to the contrast of wood.
_LEAST_CONTRAST = 0.04


class PoreSettings(BaseModel, frozen=True):
    """Lengths are in pixels at the working resolution."""

    # A photo is first tried with its shorter side reduced to this length.
    working_side: int = 512
    # Wang and Zhao's alpha and beta: regions under this area are dropped, before and after an erosion by this radius.
    least_area: float = 6.0
    erosion: float = 0.0
    # Their gamma: a wood is not porous if pores cover less than this share of it.
    least_share: float = 0.005
    # Whether the network's confidence can be trusted to distinguish end grain from other pictures.
    calibrated: bool = True


class PoreModel:
    """A network that marks pores, with its settings. `load_pore_model` opens one, and `measure_pores` uses it."""

    def __init__(self, graph: bytes, settings: PoreSettings) -> None:
        self.graph, self.settings = graph, settings
        self._network = OnnxNetwork(graph)

    def logits(self, inputs: Array) -> Array:
        """The network's output for a `normalised` picture of any size."""
        rows, columns = (tiles(side, size=_TILE_SIZE, context=_TILE_CONTEXT, step=STRIDE) for side in inputs.shape[:2])

        def run(row: Tile, column: Tile) -> Array:
            tile = inputs[row.shown, column.shown]
            padded = np.pad(tile, [*((0, -side % STRIDE) for side in tile.shape[:2]), (0, 0)])
            return self._network(padded[None])[0, row.kept_in_tile, column.kept_in_tile]

        return np.vstack([np.hstack([run(row, column) for column in columns]) for row in rows])


def load_pore_model(path: PathLike | None = None) -> PoreModel:
    """Open a pore model once, to measure many photos with it.

    Args:
        path: A file that `train_pores` wrote. If it is left out, the shipped model is opened.

    Raises:
        UsageError: The file is missing, damaged or not a pore model.

    Example:
        >>> import woodlens
        >>> model = woodlens.load_pore_model()
        >>> model.settings.least_share  # A wood is porous when pores cover at least 0.5% of it.
        0.005
    """
    if path is None:
        return _shipped_model()
    file = load_model(path, task="pores", with_arrays=False)
    try:
        return PoreModel(file.graphs[GRAPH], PoreSettings.model_validate(file.manifest.settings))
    except (ValidationError, KeyError) as error:
        raise UsageError(f"{path}: a damaged pore model: train it again") from error


def normalised(picture: Picture, wood: Array | None = None) -> Array:
    """The network's input: the picture with the lamp's colour and brightness removed, at a standard contrast.

    If the mask `wood` is given, only its pixels are used to measure those.
    """
    mean, spread = cv2.meanStdDev(picture, mask=None if wood is None else wood.view(np.uint8))
    level = mean.ravel() + 8
    contrast = float((spread.ravel() / level).mean()) + _LEAST_CONTRAST
    gain = 1 / (level * contrast)
    return cv2.transform(picture.astype(np.float32), np.column_stack([np.diag(gain), -mean.ravel() * gain]))


def zoomed(picture: Array, zoom: float) -> Array:
    size = (max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


@cache
def _shipped_model() -> PoreModel:
    return load_pore_model(SHIPPED_MODEL)
