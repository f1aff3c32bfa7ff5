"""Errors that a user can act on. Each message is one line: the file, the cause and the way out."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = "there is not enough memory for it: close other programs, or make it smaller"
# How OpenCV and ONNX Runtime report that, in errors of their own.
_NO_MEMORY = ("Insufficient memory", "Failed to allocate", "bad_alloc", "bad allocation")


class WoodlensError(Exception):
    """The base of every error that woodlens raises on purpose."""


class UsageError(WoodlensError, ValueError):
    """An option, model, rule file or cut bill is wrong, so no work can start. The exit status is 2.

    >>> import woodlens
    >>> woodlens.Board("17", length_mm=-1, width_mm=145)
    Traceback (most recent call last):
    woodlens.core.errors.UsageError: length_mm is -1, and must be above 0 and at most 100,000
    """


class FatalError(WoodlensError):
    """Every other input would meet the same error, so it ends a batch."""


class ModelError(UsageError, FatalError):
    """A model cannot run at all. That may show only when the first input reaches it."""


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


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY)


def attempt[Result](source: object, work: Callable[[], Result]) -> Result | InputError:
    """The result of the work on one input of a batch or, whatever goes wrong, an error that names that input.

    Only a `FatalError` is still raised.

    >>> print(attempt("17.jpg", lambda: 1 / 0))
    17.jpg: a fault in woodlens (ZeroDivisionError: division by zero): please report it
    """
    try:
        return work()
    except FatalError:
        raise
    except Exception as error:
        # The frames' variables would keep whole pictures in memory.
        traceback.clear_frames(error.__traceback__)
        if isinstance(error, InputError):
            return error
        failure = InputError(source, _cause(error))
        failure.__cause__ = error
        return failure


def _cause(error: Exception) -> str:
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, WoodlensError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        file = error.filename2 or error.filename
        return f"{file}: " * bool(file) + error.strerror.lower()
    return f"a fault in woodlens ({type(error).__name__}: {' '.join(str(error).split())}): please report it"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that their absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f'this needs {error.name}: run pip install ".[{extra}]" in the woodlens checkout') from error
