"""`evaluate` and `compare`, which hand the work to the module for the model's or the methods' task."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

from woodlens.core.errors import InputError, UsageError
from woodlens.evaluation.page import FigureTable
from woodlens.io.files import PathLike
from woodlens.io.model_file import Task, load_model
from woodlens.methods.job import Job
from woodlens.methods.survey import Data
from woodlens.methods.table import all_methods
from woodlens.species.identifier import Identifier

# Each has `evaluate(data, model, job)` and `compare(data, methods, job)`, and both return a Report.
_SCORING_MODULES: dict[Task, str] = {"classifier": "woodlens.methods.classifier_scoring"}


class Report(Protocol):
    @property
    def failures(self) -> Sequence[InputError]:
        """The inputs that were skipped. Each has been told already."""

    def records(self) -> list[dict[str, Any]]:
        """One JSON object a method."""

    def tables(self) -> list[FigureTable]: ...

    def write_page(self, path: PathLike) -> None: ...


def evaluate(data: Data, model: Identifier | PathLike, **options: Any) -> Report:
    """Score a trained model on labelled data. The options are the fields of `Job`."""
    if isinstance(model, Identifier):
        return _scoring("classifier", "the model").evaluate(data, model, Job(**options))
    task = load_model(model, with_graphs=False, with_arrays=False).manifest.task
    return _scoring(task, model).evaluate(data, model, Job(**options))


def compare(data: Data, methods: Sequence[str] | str, *, task: Task | None = None, **options: Any) -> Report:
    """Train and score methods on the same splits. Their task is found from their names, unless it is given."""
    listed = methods.split(",") if isinstance(methods, str) else methods
    names = list(dict.fromkeys(filter(None, map(str.strip, listed))))
    if not names:
        raise UsageError("no method is named: `woodlens methods` lists them")
    return _scoring(task or _task_of(names), ", ".join(names)).compare(data, names, Job(**options))


def _task_of(names: Sequence[str]) -> Task:
    """The task that has the most of the names. Classifiers come first, and win a tie."""
    tasks = [method.task for method in all_methods() if method.name in names]
    return max(tasks, key=tasks.count, default="classifier")


def _scoring(task: Task, subject: object) -> ModuleType:
    if task not in _SCORING_MODULES:
        raise UsageError(
            f"{subject}: a {task} model can't be scored here: give a {' or '.join(_SCORING_MODULES)} model"
        )
    return import_module(_SCORING_MODULES[task])
