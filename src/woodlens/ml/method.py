"""A named method, its settings, and the options that every training run has."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from pydantic import TypeAdapter, ValidationError

from woodlens.core import Log, Progress, UsageError, default_log, no_progress
from woodlens.io import Task

Settings = Mapping[str, Any]


@runtime_checkable
class Composed(Protocol):
    """A fit function that is put together from parts, and so lists its settings itself."""

    def offered_settings(self) -> dict[str, inspect.Parameter]: ...


@dataclass(frozen=True)
class Method:
    """One row of the table in `woodlens.methods`."""

    name: str
    task: Task
    description: str
    # Its first argument depends on the task. Its keyword-only parameters are the method's settings.
    fit: Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What training, evaluating and comparing take, whatever the task."""

    # The method's own settings, as `woodlens methods` lists them.
    settings: Settings = field(default_factory=dict)
    seed: int = 0
    log: Log = default_log
    progress: Progress = no_progress


def settings_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The settings that a function takes: its keyword-only parameters, unless it is `Composed`."""
    if isinstance(function, Composed):
        return function.offered_settings()
    parameters = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    return {name: parameter for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}


def call_with[Result](function: Callable[..., Result], settings: Settings, *arguments: Any) -> Result:
    """Call a function with those of the settings that it takes."""
    return function(*arguments, **{name: settings[name] for name in settings_of(function) if name in settings})


def checked_settings(given: Settings, functions: Iterable[Callable[..., Any]]) -> dict[str, Any]:
    """Convert the settings to their types. A setting that none of the functions takes raises UsageError."""
    offered = {name: parameter for function in functions for name, parameter in settings_of(function).items()}
    checked = {}
    for spelling, value in given.items():
        name = spelling.replace("-", "_")
        if name not in offered:
            raise UsageError(f"{spelling} is not a setting of the method: it has {', '.join(offered) or 'none'}")
        try:
            checked[name] = TypeAdapter(offered[name].annotation).validate_python(value)
        except ValidationError as error:
            raise UsageError(f'{spelling} is "{value}": {error.errors()[0]["msg"].lower()}') from error
    return checked
