"""`evaluate` and `compare`, which hand the work to the module for the model's or the methods' task."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

from woodlens.core.errors import InputError, UsageError
from woodlens.evaluation.page import FigureTable
from woodlens.io.files import PathLike
from woodlens.io.labels.folder import holds_labels
from woodlens.io.model_file import Task, load_model
from woodlens.methods.job import Job
from woodlens.methods.survey import Data
from woodlens.methods.table import all_methods
from woodlens.species.identifier import Identifier

# Each has `evaluate(data, model, job)` and `compare(data, methods, job)`, and both return a Report.
# One whose task has further options names its kind of Job in `JOB`.
_SCORING_MODULES: dict[Task, str] = {
    "classifier": "classifier_scoring",
    "detector": "detector_scoring",
    "pores": "pore_scoring",
}


class Report(Protocol):
    @property
    def failures(self) -> Sequence[InputError]:
        """The inputs that were skipped. Each has been told already."""

    def records(self) -> list[dict[str, Any]]:
        """One JSON object a method."""

    def tables(self) -> list[FigureTable]: ...

    def write_page(self, path: PathLike) -> None: ...


def evaluate(data: Data, model: Identifier | PathLike | None = None, **options: Any) -> Report:
    """Score a trained model, or the shipped detector, on labelled data.

    The options are the fields of `Job` or, for a detector, of `DetectorJob`.
    """
    if model is None or isinstance(model, Identifier):
        task: Task = "detector" if model is None else "classifier"
    else:
        task = load_model(model, with_graphs=False, with_arrays=False).manifest.task
    scoring, job = _scoring(task, options)
    return scoring.evaluate(data, model, job)


def compare(data: Data, methods: Sequence[str] | str, *, task: Task | None = None, **options: Any) -> Report:
    """Train and score methods on the same splits. Their task is found from their names and the data, unless given."""
    listed = methods.split(",") if isinstance(methods, str) else methods
    names = list(dict.fromkeys(filter(None, map(str.strip, listed))))
    if not names:
        raise UsageError("no method is named: `woodlens methods` lists them")
    scoring, job = _scoring(task or _task_of(names, data), options)
    return scoring.compare(data, names, job)


def _task_of(names: Sequence[str], data: Data) -> Task:
    """The task that has the most of the names. In a tie, labelled boards mean detectors."""
    counts = Counter(method.task for method in all_methods() if method.name in names)
    counts["classifier"] += sum(":" in name for name in names)
    likeliest = [task for task in _SCORING_MODULES if counts[task] == max(counts.values())]
    is_boards = "detector" in likeliest[1:] and isinstance(data, str | os.PathLike) and holds_labels(data)
    return "detector" if is_boards else likeliest[0]


def _scoring(task: Task, options: dict[str, Any]) -> tuple[ModuleType, Job]:
    scoring = import_module(f"woodlens.methods.{_SCORING_MODULES[task]}")
    job_type = getattr(scoring, "JOB", Job)
    offered = {field.name for field in fields(job_type)} - (set() if task == "classifier" else {"folds"})
    if unused := [name for name in options if name not in offered]:
        raise UsageError(f"{unused[0].replace('_', '-')} is not an option for a {task} model: leave it out")
    return scoring, job_type(**options)
