"""How long work reports to its caller: notes go to a log, and the share done to a progress bar."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from woodlens.core.parallel import ordered_map

Log = Callable[[str], None]
# Takes a description of the work, and yields a function that takes the share done.
Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


def default_log(message: str) -> None:
    logging.getLogger("woodlens").warning(message)


def no_progress(_description: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda _done: None)


def map_with_progress[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress: Progress, description: str
) -> list[Result]:
    """Apply `function` on every core, and report the share done."""
    results = []
    with progress(description) as advance:
        for result in ordered_map(function, items):
            results.append(result)
            advance(len(results) / len(items))
    return results
