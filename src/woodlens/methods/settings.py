"""A method's settings are the annotated keyword-only parameters of the functions that it is made of."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from woodlens.core.errors import UsageError

Result = TypeVar("Result")
Settings = Mapping[str, Any]


def settings_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}


def call_with(function: Callable[..., Result], settings: Settings, *arguments: Any) -> Result:
    """Call a function with those of the settings that it takes."""
    return function(*arguments, **{name: settings[name] for name in settings_of(function) if name in settings})


def checked_settings(given: Settings, functions: Iterable[Callable[..., Any]]) -> dict[str, Any]:
    """The settings as their proper types. One that none of the functions takes is an error, not ignored."""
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
