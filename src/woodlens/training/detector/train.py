"""Training the default detector, and freezing it into a model file."""

import numpy as np
import torch
from torch import nn

from woodlens.boards.grid import ARCHITECTURE, NEUTRAL
from woodlens.io.model_file import ModelFile
from woodlens.training.detector.course import Course
from woodlens.training.detector.lesson import BATCH, detector_lesson
from woodlens.training.detector.network import INPUT_SPREAD, PRETRAINED, DefectNet
from woodlens.training.detector.teaching import Classroom, teaching_lesson
from woodlens.training.export import export_graph, half_weights, quantise
from woodlens.training.loop import Lesson, fit

_CALIBRATION_BATCHES = 12


def train_default(course: Course, *, rate: float) -> ModelFile:
    torch.manual_seed(course.seed)
    start = course.start_of(ARCHITECTURE)
    network = DefectNet(len(course.kinds), pretrained=start is None)
    if start is None:
        lesson = detector_lesson(course.examples, course.kinds, course.seed, rate)
        training = {"started_from": f"timm/{PRETRAINED}", "crops": BATCH * fit_course(network, lesson, course)}
    else:
        classroom = Classroom(start, course.kinds, with_teacher=bool(course.kept))
        lesson = teaching_lesson(course, start.manifest.classes, rate)
        training = {"crops": BATCH * fit_course(classroom, lesson, course)}
        network.load_state_dict(classroom.pupil.state_dict())

    rng = np.random.default_rng(course.seed)
    # A run of seconds is a trial, and should not wait longer for this than it trained.
    samples = [lesson.make_batch(rng)[0] for _ in range(min(int(course.seconds / 10) + 1, _CALIBRATION_BATCHES))]
    graph = export_graph(network, samples[0][:1], free_axes=(0, 1, 2))
    graph = quantise(graph, (sample.numpy() for sample in samples), byte_input=(1 / INPUT_SPREAD, NEUTRAL))
    return course.model({"architecture": ARCHITECTURE}, training, graph, half_weights(network))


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
