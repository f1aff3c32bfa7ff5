"""Labelled pictures as the crop sampler takes them."""

from typing import NamedTuple

import cv2
import numpy as np

from woodlens.boards.grid import WORKING_SCALE
from woodlens.boards.refusals import RefusedError
from woodlens.boards.view import Camera, view_board
from woodlens.core.arrays import Picture
from woodlens.core.errors import InputError
from woodlens.core.labels import LabelledPicture, Region
from woodlens.core.resample import resize
from woodlens.core.scale import Scale
from woodlens.io.images import read_picture

# Crops are enlarged by up to this much, so pictures are kept that much finer than the working scale.
_SPARE_RESOLUTION = 1.3


class Example(NamedTuple):
    """A labelled board that runs down its picture."""

    picture: Picture
    scale: Scale
    regions: tuple[Region, ...]


def load_example(labelled: LabelledPicture, camera: Camera) -> Example:
    """Raises `InputError` for a picture that `inspect` would refuse."""
    picture = read_picture(labelled.path)
    try:
        view = view_board(picture, camera, WORKING_SCALE)
    except RefusedError as refusal:
        raise InputError(labelled.path, str(refusal)) from None
    axes = slice(None, None, 1 if view.outline.along == "y" else -1)
    picture = picture if view.outline.along == "y" else cv2.transpose(picture)
    size, scale = np.array(picture.shape[1::-1]), np.array(view.scale[axes])
    kept = np.minimum(size, np.ceil(size * scale / WORKING_SCALE * _SPARE_RESOLUTION).astype(int))
    regions = tuple(
        Region(region.kind, (region.outline[:, axes] * kept / size).astype(np.float32)) for region in labelled.regions
    )
    return Example(resize(picture, *kept.tolist()), Scale(*(scale * size / kept).tolist()), regions)
