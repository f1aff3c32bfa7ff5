"""The one table of named methods, gathered from the modules of `catalogue`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from woodlens.core.errors import UsageError
from woodlens.io.model_file import Task
from woodlens.methods import catalogue


@dataclass(frozen=True)
class Method:
    name: str
    task: Task
    description: str
    # Its arguments depend on the task: a classifier's takes a `Lesson` and returns a `Predictor`.
    # Its keyword-only parameters are the method's settings (see `settings.py`).
    fit: Callable[..., Any]


@cache
def all_methods() -> tuple[Method, ...]:
    families = (import_module(f"{catalogue.__name__}.{each.name}") for each in pkgutil.iter_modules(catalogue.__path__))
    rows = [method for family in families for method in family.METHODS]
    return tuple(sorted(rows, key=lambda method: (method.task, method.name != "default")))


def find_method(name: str, task: Task) -> Method:
    """A name is unique within its task, and each task has a `default`."""
    offered = {method.name: method for method in all_methods() if method.task == task}
    if name not in offered:
        raise UsageError(f'there is no {task} method named "{name}": choose from {", ".join(offered)}')
    return offered[name]
