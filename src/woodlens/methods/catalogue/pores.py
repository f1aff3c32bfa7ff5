"""Methods that mark pores. Each takes a `Course` and returns a model file."""

from typing import TYPE_CHECKING

from pydantic import NonNegativeFloat

from woodlens.io.model_file import ModelFile
from woodlens.methods.table import Method

if TYPE_CHECKING:
    from woodlens.training.pores.train import Course


def pore_net(course: "Course", *, from_scratch: bool = False) -> ModelFile:
    from woodlens.training.pores.train import train_pore_net

    return train_pore_net(course, from_scratch=from_scratch)


def segnet(
    course: "Course", *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0, from_scratch: bool = False
) -> ModelFile:
    from woodlens.training.pores.train import train_segnet

    return train_segnet(course, "segnet", narrowing=1, imagenet=not from_scratch, alpha=alpha, beta=beta)


def narrow_segnet(course: "Course", *, alpha: NonNegativeFloat = 100, beta: NonNegativeFloat = 0) -> ModelFile:
    from woodlens.training.pores.train import train_segnet

    return train_segnet(course, "segnet-narrow", narrowing=8, imagenet=False, alpha=alpha, beta=beta)


METHODS = (
    Method("default", "pores", "A small U-Net that keeps touching pores apart, from the shipped weights", pore_net),
    Method("segnet", "pores", "Wang and Zhao's SegNet on VGG-16, with their clean-up; it wants a GPU", segnet),
    Method("segnet-narrow", "pores", "The same at an eighth of the width, for a CPU", narrow_segnet),
)
