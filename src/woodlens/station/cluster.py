"""Scanning an archive on Dask workers. Grading and cutting stay here, in order, so the results are a local run's."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from woodlens.core import Board, InputError, UsageError, needs_extra
from woodlens.station.setup import Setup

_SCAN_SETTINGS = ("scale", "width_mm", "along", "frames", "model", "min_score")
_WAIT_S = 30
_AHEAD_A_THREAD = 3


def scan_on_cluster(
    address: str, sources: Iterable[Path], setup: Setup, *, with_pictures: bool
) -> Iterator[Board | InputError]:
    """Like `Inspector.scan_many`. The workers read the pictures and the model by the same absolute paths."""
    with needs_extra("cluster"):
        from distributed import Client, KilledWorker

    settings = {name: setup.settings[name] for name in _SCAN_SETTINGS if setup.settings.get(name) is not None}
    if "model" in settings:
        settings["model"] = str(Path(settings["model"]).absolute())
    job = (tuple(settings.items()), _identity(setup))

    def result(source: Path, future: Any) -> Board | InputError:
        try:
            scan = future.result()
        except KilledWorker:
            return InputError(source, "every worker that tried it stopped: give them more memory, or inspect it here")
        if isinstance(scan, InputError):
            return InputError(scan.source.replace(str(source.absolute()), str(source), 1), scan.cause)
        return replace(scan, source=str(source))

    try:
        client = Client(address, timeout=_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"{address}: no Dask scheduler answers there: start one with `dask scheduler`") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_S)
        except TimeoutError as error:
            raise UsageError(f"{address}: the cluster has no workers: start one with `dask worker`") from error
        ahead = _AHEAD_A_THREAD * sum(client.nthreads().values())
        pending: deque[tuple[Path, Any]] = deque()
        for source in sources:
            pending.append((source, client.submit(_scan, str(source.absolute()), job, with_pictures, pure=False)))
            if len(pending) > ahead:
                yield result(*pending.popleft())
        while pending:
            yield result(*pending.popleft())


def _identity(setup: Setup) -> tuple[str, str]:
    return version("woodlens"), setup.account["model"]["sha256"]


@lru_cache(maxsize=4)
def _worker_setup(settings: tuple[tuple[str, Any], ...], identity: tuple[str, str]) -> Setup:
    setup = Setup(**dict(settings))
    if _identity(setup) != identity:
        raise UsageError("a worker has another woodlens or another model than this machine: install the same on all")
    return setup


def _scan(source: str, job: tuple[Any, Any], with_pictures: bool) -> Board | InputError:
    (scan,) = _worker_setup(*job).inspector.scan_many([source])
    if isinstance(scan, InputError):
        return scan if Path(source).exists() else InputError(source, "the worker finds no such file at this path")
    return scan if with_pictures else replace(scan, picture=None)
