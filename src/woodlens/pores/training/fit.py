"""Teaching a pore network from masked photos and drawn end grain."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from woodlens.io import Manifest, MaskedPhoto, ModelFile, load_model
from woodlens.ml.training import Budget, export, loop
from woodlens.pores.maps import STRIDE, WORKING_DIAMETER, resized
from woodlens.pores.model import GRAPH, SHIPPED_MODEL, PoreSettings
from woodlens.pores.regions import typical_diameter
from woodlens.pores.training.batches import Example, make_example, pore_lesson
from woodlens.pores.training.drawing import SIDE, draw_end_grain
from woodlens.pores.training.networks import PoreNet, SegNet

# Each photo is also taught smaller and larger, since the resolution that it is measured at is only estimated.
_ZOOMS = (0.7, 1.0, 1.4)
# Of the photos' area: drawn softwood, so that a model taught only hardwoods still finds no pores in pine.
_SOFTWOOD_SHARE = 0.08
_PAPER_PIXELS = 1600 * 1200


@dataclass(frozen=True)
class Course:
    """What a pore method is given to learn from."""

    photos: Sequence[MaskedPhoto]
    # How many drawn pictures to add.
    drawn: int
    seconds: float
    seed: int
    on_progress: Callable[[float], None]

    @property
    def zoom(self) -> float:
        """What brings the photos' pores to the working diameter."""
        diameters = [typical_diameter(photo.pores) for photo in self.photos if photo.pores.any()]
        return min(WORKING_DIAMETER / float(np.median(diameters)), 2.0) if diameters else 1.0


def train_pore_net(course: Course, *, from_scratch: bool) -> ModelFile:
    torch.manual_seed(course.seed)
    network = PoreNet()
    if not from_scratch:
        export.load_weights(network, load_model(SHIPPED_MODEL, with_graphs=False).arrays)
    # A few photos alone don't teach a network what isn't a pore.
    settings = PoreSettings(calibrated=not from_scratch or not course.photos)
    model = _teach(network, "default", course, settings, rate=4e-3 if from_scratch else 7e-4)
    return ModelFile(model.manifest, model.graphs, export.half_weights(network))


def train_segnet(
    course: Course, method: str, *, narrowing: int, imagenet: bool, alpha: float, beta: float
) -> ModelFile:
    """`alpha` and `beta` are in pixels of a 1600 x 1200 photo, as the paper gives them."""
    torch.manual_seed(course.seed)
    network = SegNet(narrowing)
    if imagenet:
        network.start_from_imagenet()
    pixels = np.median([photo.pores.size for photo in course.photos]) * course.zoom**2 if course.photos else 512**2
    step = math.sqrt(pixels / _PAPER_PIXELS)
    settings = PoreSettings(least_area=alpha * step**2, erosion=beta * step, calibrated=False)
    return _teach(network, method, course, settings, rate=min(1e-3 * narrowing, 5e-3))


def _teach(network: nn.Module, method: str, course: Course, settings: PoreSettings, *, rate: float) -> ModelFile:
    plan = pore_lesson(_examples(course), rate=rate)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, "checkpoint")
        steps = loop.fit(
            network,
            plan,
            budget=Budget(course.seconds),
            seed=course.seed,
            checkpoint=checkpoint,
            on_progress=course.on_progress,
        )
    if course.photos:
        side = np.median([min(photo.pores.shape) for photo in course.photos]) * course.zoom
        settings = settings.model_copy(update={"working_side": round(side)})
    training = {"photos": len(course.photos), "drawn": course.drawn, "seconds": course.seconds, "seed": course.seed}
    manifest = Manifest(
        task="pores",
        method=method,
        classes=["pore"],
        settings=settings.model_dump(),
        training=training | {"steps": steps},
    )
    graph = export.export_graph(network, torch.zeros(1, 2 * STRIDE, 2 * STRIDE, 3), free_axes=(1, 2))
    return ModelFile(manifest, {GRAPH: graph})


def _examples(course: Course) -> list[Example]:
    examples, usual = [], course.zoom
    for photo in course.photos:
        for zoom in _ZOOMS:
            picture = resized(photo.picture, usual * zoom)
            pores = cv2.resize(photo.pores, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            examples.append(make_example(picture, pores))
    softwoods = round(_SOFTWOOD_SHARE * sum(example.targets.size for example in examples) / SIDE**2)
    examples += [make_example(*draw_end_grain(species, course.seed, porous=False)) for species in range(softwoods)]
    return examples + [make_example(*draw_end_grain(species, course.seed)) for species in range(course.drawn)]
