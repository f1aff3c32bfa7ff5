"""Running a batch on every core, and reporting its progress.

Threads are enough, because the decoders and the networks release the GIL.
"""

import logging
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

Log = Callable[[str], None]
# A progress bar takes a description of the work, and yields a function that is called with the share done.
Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]

# More threads than this only wait for the GIL, while each holds a picture in memory.
_MOST_THREADS = 8
_WORKER = "woodlens-worker"
_TURN = threading.RLock()
_WARNINGS = threading.RLock()


def core_count() -> int:
    return min(os.process_cpu_count() or 1, _MOST_THREADS)


def in_worker() -> bool:
    """Whether this thread is one of `ordered_map`'s, so that the other cores are busy already."""
    return threading.current_thread().name.startswith(_WORKER)


def in_turn(*, brief: bool) -> AbstractContextManager[object]:
    """Let only one thread at a time run the block, if it is a `brief` run of many small array calls.

    Each such call releases the GIL, and waking another thread costs more than the call. So taking turns is quicker.
    """
    return _TURN if brief else nullcontext()


@contextmanager
def ignoring_warning(pattern: str) -> Iterator[None]:
    """Ignore the warnings whose message matches. Threads take turns, or one could leave its filter in place."""
    with _WARNINGS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", pattern)
        yield


def ordered_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map` on every core, taking only a few items ahead so that memory stays flat."""
    if in_worker():
        yield from map(function, items)
        return
    threads = core_count()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, _WORKER) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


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
