"""From a photo of end grain to its pores."""

import cv2
import numpy as np

from woodlens.core import InputError, PoreMeasurement, ScaleLike, parse_scale
from woodlens.io import PathLike, PictureSource, read_picture, source_name
from woodlens.pores.measure import describe_pores
from woodlens.pores.model import PoreModel, load_pore_model
from woodlens.pores.segment import segment
from woodlens.pores.suitability import doubt
from woodlens.pores.wood import find_wood, thumbnail

_LEAST_SIDE = 32


def measure_pores(
    source: PictureSource,
    *,
    scale: ScaleLike | None = None,
    model: PoreModel | PathLike | None = None,
    name: str | None = None,
    force: bool = False,
) -> PoreMeasurement:
    """Find and measure the pores in a file or an array. `scale` is millimetres a pixel; `name` names an array.

    A picture that is not clear end grain raises InputError, unless `force` is set.
    """
    pixel = None if scale is None else parse_scale(scale)
    model = model if isinstance(model, PoreModel) else load_pore_model(model)
    picture, name = read_picture(source), name or source_name(source)
    height, width = picture.shape[:2]
    if pixel is not None and pixel.x_mm != pixel.y_mm:
        picture = cv2.resize(picture, (width, max(round(height * pixel.y_mm / pixel.x_mm), 1)))
    if min(picture.shape[:2]) < _LEAST_SIDE:
        raise InputError(name, f"the picture is under {_LEAST_SIDE} pixels a side, too small to show pores")
    small = thumbnail(picture)
    wood = find_wood(small)
    if not wood.any():
        raise InputError(name, "the picture is blank: no grain can be seen in it")

    view = segment(picture, wood, model)
    if not force and (cause := doubt(small, view, model.settings)):
        raise InputError(name, f"{cause} (--force measures it anyway)")
    pores = view.pores if view.is_porous(model.settings) else np.zeros_like(view.pores)
    grey = cv2.cvtColor(view.picture, cv2.COLOR_RGB2GRAY)
    return PoreMeasurement(
        source=name,
        pores=describe_pores(pores, grey, view.wood, (width, height)),
        wood_area_px=float(view.wood.mean()) * picture.shape[0] * picture.shape[1],
        wood_grey=float(grey[view.wood].mean()),
        scale_mm=pixel and pixel.x_mm,
        mask=pores,
    )
