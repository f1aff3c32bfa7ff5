"""The named methods that mark pores, and what each is given and returns.

A method imports torch only when it is called, so that the methods can be listed without the `train` extra.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import NonNegativeFloat

from woodlens.core import Array
from woodlens.io import MaskedPhoto
from woodlens.pores.model import PoreModel


@dataclass(frozen=True)
class PoreTrainingRun:
    photos: Sequence[MaskedPhoto]
    # How many drawn pictures to add to the photos.
    drawn: int
    seconds: float
    seed: int
    on_progress: Callable[[float], None]


@dataclass(frozen=True)
class FittedPoreModel:
    model: PoreModel
    steps: int
    # What further training would start from. A SegNet keeps none.
    weights: dict[str, Array]


def pore_net(run: PoreTrainingRun, *, from_scratch: bool = False) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_pore_net

    return fit_pore_net(run, from_scratch=from_scratch)


def segnet(
    run: PoreTrainingRun, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0, from_scratch: bool = False
) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_segnet

    return fit_segnet(run, narrowing=1, imagenet=not from_scratch, alpha=alpha, beta=beta)


def narrow_segnet(
    run: PoreTrainingRun, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0
) -> FittedPoreModel:
    from woodlens.pores.training.fit import fit_segnet

    return fit_segnet(run, narrowing=8, imagenet=False, alpha=alpha, beta=beta)
