"""Training the default detector's two networks, one after the other, and freezing them into a model file."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from woodlens.boards import second_look
from woodlens.boards.detect import Detector
from woodlens.boards.grid import ARCHITECTURE, NEUTRAL
from woodlens.io.model_file import ModelFile
from woodlens.training.detector.close_ups import close_up_lesson
from woodlens.training.detector.course import Course
from woodlens.training.detector.lesson import detector_lesson
from woodlens.training.detector.network import INPUT_SPREAD, PRETRAINED, DefectNet, SecondLookNet
from woodlens.training.detector.teaching import Classroom, second_pupil, teaching_lesson
from woodlens.training.export import export_graph, half_weights, quantise
from woodlens.training.loop import Lesson, fit

_CALIBRATION_BATCHES = 12
# The first network's share of the time.
_FIRST_SHARE = 0.87
_SECOND_TEACHING_RATE = 0.25


def train_default(course: Course, *, rate: float) -> ModelFile:
    torch.manual_seed(course.seed)
    first = _train_first(course.part(0, _FIRST_SHARE), rate)
    return add_second_look(first, course.part(_FIRST_SHARE, 1), rate)


def _train_first(course: Course, rate: float) -> ModelFile:
    start = course.start_of(ARCHITECTURE)
    network = DefectNet(len(course.kinds), pretrained=start is None)
    if start is None:
        lesson = detector_lesson(course.examples, course.kinds, course.seed, rate)
        training = {"started_from": f"timm/{PRETRAINED}", "steps": fit_course(network, lesson, course)}
    else:
        classroom = Classroom(start, course.kinds, with_teacher=bool(course.kept))
        lesson = teaching_lesson(course, start.manifest.classes, rate)
        training = {"steps": fit_course(classroom, lesson, course)}
        network.load_state_dict(classroom.pupil.state_dict())
    graph = frozen_graph(network, lesson, course, free_axes=(0, 1, 2))
    # The last two are chosen when the whole model has been scored.
    settings = {"architecture": ARCHITECTURE, "kinds_assessed": [], "min_score": 0}
    return course.model(settings, training, graph, half_weights(network))


def add_second_look(first: ModelFile, course: Course, rate: float) -> ModelFile:
    network = SecondLookNet(len(course.kinds), pretrained=course.start is None)
    pupil = second_pupil(course.start, course.kinds) if course.start else network
    rate *= _SECOND_TEACHING_RATE if course.start else 1
    lesson = close_up_lesson(course.examples, Detector(first), course.seed, rate)
    fit_course(pupil, lesson, course)
    network.load_state_dict(pupil.state_dict())
    graphs = {second_look.GRAPH: frozen_graph(network, lesson, course, free_axes=(0,))}
    weights = {f"{second_look.GRAPH}.{name}": values for name, values in half_weights(network).items()}
    return replace(first, graphs={**first.graphs, **graphs}, arrays={**first.arrays, **weights})


def frozen_graph(network: nn.Module, lesson: Lesson, course: Course, free_axes: tuple[int, ...]) -> bytes:
    rng = np.random.default_rng(course.seed)
    # A run of seconds is a trial, and should not wait longer for this than it trained.
    samples = [lesson.make_batch(rng)[0] for _ in range(min(int(course.seconds / 5) + 1, _CALIBRATION_BATCHES))]
    graph = export_graph(network, samples[0][:1], free_axes=free_axes)
    return quantise(graph, (sample.numpy() for sample in samples), byte_input=(1 / INPUT_SPREAD, NEUTRAL))


def fit_course(network: nn.Module, lesson: Lesson, course: Course) -> int:
    """Returns the steps taken."""
    return fit(
        network,
        lesson,
        seconds=course.seconds,
        seed=course.seed,
        checkpoint=course.checkpoint,
        on_progress=course.on_progress,
    )
