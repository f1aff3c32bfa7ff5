"""How detector.woodlens was made: python -m tests.released.make_detector

It has the default detector's inputs and outputs, with far smaller networks. Never remake a released file.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from tests.labelled_boards import PIXEL_MM, write_boards
from tests.released.test_detector import ANSWERS, FILE, defects_of, weight_shapes
from woodlens.boards import grid, second_look
from woodlens.boards.detect import Detector
from woodlens.io.model_file import save_model
from woodlens.methods.detector_job import DetectorJob
from woodlens.training.detector.close_ups import close_up_lesson
from woodlens.training.detector.course import Course
from woodlens.training.detector.lesson import detector_lesson
from woodlens.training.detector.train import fit_course, frozen_graph

KINDS = ["dead_knot", "paint"]


class Small(nn.Sequential):
    def __init__(self, inputs, strides, head):
        layers = []
        for stride in strides:
            layers += [nn.Conv2d(inputs, 16, 5, stride, 2), nn.BatchNorm2d(16), nn.ReLU()]
            inputs = 16
        super().__init__(*layers, head)

    def forward(self, pixels):
        outputs = super().forward(pixels.permute(0, 3, 1, 2)).float()
        return outputs.permute(0, 2, 3, 1) if self[-1].kernel_size == (1, 1) else outputs.flatten(1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        job = DetectorJob(scale=PIXEL_MM)
        examples = job.load(job.read(write_boards(Path(folder), range(24))).pictures, [])
        course = Course("default", examples, KINDS, None, [], 60, 0, Path(folder, "first"), lambda _: None, print)

        def trained(network, lesson, part, free_axes):
            fit_course(network, lesson, part)
            return frozen_graph(network, lesson, part, free_axes)

        first = Small(12, [2, (2, 1), 1, 1], nn.Conv2d(16, grid.FIRST_KIND + len(KINDS), 1))
        graph = trained(first, detector_lesson(examples, KINDS, 0, rate=5), course.part(0, 0.8), (0, 1, 2))
        settings = {"architecture": grid.ARCHITECTURE, "kinds_assessed": KINDS, "min_score": 0.5}
        model = course.model(settings, {}, graph, {})
        second = Small(4, [2, 2, 2, 2], nn.Conv2d(16, second_look.FIRST_KIND + len(KINDS), 4))
        graph = trained(second, close_up_lesson(examples, Detector(model), 0, rate=3), course.part(0.8, 1), (0,))
    save_model(FILE, replace(model, graphs={**model.graphs, second_look.GRAPH: graph}))
    answers = {"defects": [[kind, np.round(figures, 2).tolist()] for kind, figures in defects_of(FILE)]}
    ANSWERS.write_text(json.dumps(answers | {"weights": weight_shapes()}) + "\n", "utf-8")


if __name__ == "__main__":
    main()
