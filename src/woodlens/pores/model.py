"""A pore model: its network, and the settings that turn the network's output into pores."""

import itertools
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from woodlens.core import Array, UsageError
from woodlens.io import PathLike, load_model
from woodlens.ml import open_session
from woodlens.pores.maps import STRIDE

SHIPPED_MODEL = Path(__file__).with_name("pores.woodlens")
GRAPH = "network"
USUAL_SIDE = 512
# Tiles keep memory flat. The margin is the context that each one's neighbours lend it.
_TILE, _MARGIN = 1024, 64


class PoreSettings(BaseModel, frozen=True):
    """Lengths are in pixels at the working resolution."""

    # The shorter side that a photo is first tried at.
    working_side: int = USUAL_SIDE
    # The paper's alpha and beta: regions under this area are dropped, before and after an erosion by this radius.
    least_area: float = 6.0
    erosion: float = 0.0
    # The paper's gamma: wood with a smaller share of its area in pores has none.
    least_share: float = 0.005
    # Whether its logits are as sure as the shipped model's, so that they tell end grain from other things.
    calibrated: bool = True


class PoreModel:
    def __init__(self, graph: bytes, settings: PoreSettings) -> None:
        self.graph, self.settings = graph, settings
        # One thread a photo: a batch is spread over the cores by photo.
        self._session = open_session(graph, threads=1)

    def logits(self, levelled: Array) -> Array:
        """The network's output for a levelled picture of any size."""
        height, width = levelled.shape[:2]
        output = np.empty((height, width, 0), np.float32)
        for top, left in itertools.product(range(0, height, _TILE), range(0, width, _TILE)):
            above, before = min(top, _MARGIN), min(left, _MARGIN)
            tile = levelled[top - above : top + _TILE + _MARGIN, left - before : left + _TILE + _MARGIN]
            padded = np.pad(tile, [*((0, -size % STRIDE) for size in tile.shape[:2]), (0, 0)])
            (result,) = self._session.run(None, {"input": padded[None]})
            if not output.size:
                output = np.empty((height, width, result.shape[-1]), np.float32)
            part = output[top : top + _TILE, left : left + _TILE]
            part[:] = result[0, above : above + part.shape[0], before : before + part.shape[1]]
        return output


def load_pore_model(path: PathLike | None = None) -> PoreModel:
    """A model from `woodlens train pores`, or the shipped one."""
    if path is None:
        return _shipped()
    file = load_model(path, task="pores", with_arrays=False)
    try:
        return PoreModel(file.graphs[GRAPH], PoreSettings.model_validate(file.manifest.settings))
    except (ValidationError, KeyError) as error:
        raise UsageError(f"{path}: a damaged pore model: train it again") from error


@cache
def _shipped() -> PoreModel:
    return load_pore_model(SHIPPED_MODEL)
