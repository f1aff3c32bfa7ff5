"""Spreading a batch over the cores. Threads suffice, because the decoders and networks release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this, threads only queue for the GIL while each holds a picture in memory.
_MOST_THREADS = 8
_WORKER = "woodlens-worker"
_TURN = threading.RLock()


def core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)


def in_worker() -> bool:
    """Whether this thread is one of `ordered_map`'s, so that the other cores are busy already."""
    return threading.current_thread().name.startswith(_WORKER)


def in_turn(*, brief: bool) -> AbstractContextManager[object]:
    """For a `brief` run of many small array calls, which two threads do sooner one after the other than together.

    Each such call hands the GIL over, and waking the other thread costs more than the call.
    """
    return _TURN if brief else nullcontext()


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
