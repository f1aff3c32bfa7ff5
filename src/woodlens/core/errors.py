"""Errors that a user can act on. Each message is one line: the file, the cause and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager


class WoodlensError(Exception):
    """The base of every error that woodlens raises on purpose."""


class UsageError(WoodlensError, ValueError):
    """An option, model, rule file or cut bill is wrong, so no work can start. The exit status is 2.

    >>> import woodlens
    >>> woodlens.Board("17", length_mm=-1, width_mm=145)
    Traceback (most recent call last):
    woodlens.core.errors.UsageError: length_mm is -1, and must be above 0 and at most 100,000
    """


class InputError(WoodlensError):
    """One input could not be used. The others go on, and the exit status is 1.

    Attributes:
        source: The input's path or name.
        cause: What is wrong with it and, where there is one, the way out.
    """

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that their absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f'this needs {error.name}: run pip install ".[{extra}]" in the woodlens checkout') from error
