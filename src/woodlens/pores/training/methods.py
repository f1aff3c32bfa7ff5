"""Methods that mark pores. Each takes a `Course` and returns a model file."""

from typing import TYPE_CHECKING

from pydantic import NonNegativeFloat

from woodlens.io import ModelFile

if TYPE_CHECKING:
    from woodlens.pores.training.fit import Course


def pore_net(course: Course, *, from_scratch: bool = False) -> ModelFile:
    from woodlens.pores.training.fit import train_pore_net

    return train_pore_net(course, from_scratch=from_scratch)


def segnet(
    course: Course, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0, from_scratch: bool = False
) -> ModelFile:
    from woodlens.pores.training.fit import train_segnet

    return train_segnet(course, "segnet", narrowing=1, imagenet=not from_scratch, alpha=alpha, beta=beta)


def narrow_segnet(course: Course, *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0) -> ModelFile:
    from woodlens.pores.training.fit import train_segnet

    return train_segnet(course, "segnet-narrow", narrowing=8, imagenet=False, alpha=alpha, beta=beta)
