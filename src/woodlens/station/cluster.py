"""Scanning an archive on Dask workers. Grading and cutting stay here, in order, so the results are a local run's."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from woodlens.core import Axis, Board, InputError, ScaleLike, UsageError, needs_extra
from woodlens.station.setup import Setup

_WAIT_S = 30
_QUEUED_PER_THREAD = 3


class _Job(NamedTuple):
    """The settings that a worker needs to scan, and the version and model checksum that it must have."""

    scale: ScaleLike | None
    width_mm: float | None
    along: Axis | None
    frames: bool
    model: Path | None
    min_score: float | None
    identity: tuple[str, str]


def scan_on_cluster(
    address: str, sources: Iterable[Path], setup: Setup, *, with_pictures: bool
) -> Iterator[Board | InputError]:
    """Like `Inspector.scan_many`. The workers read the pictures and the model by the same absolute paths."""
    with needs_extra("cluster"):
        from distributed import Client, KilledWorker

    model = setup.model and setup.model.absolute()
    job = _Job(setup.scale, setup.width_mm, setup.along, setup.frames, model, setup.min_score, _identity(setup))

    def results(source: Path, future: Any) -> Iterator[Board | InputError]:
        try:
            scans = future.result()
        except KilledWorker:
            scans = [
                InputError(source, "every worker that tried it stopped: give them more memory, or inspect it here")
            ]
        for scan in scans:
            if isinstance(scan, InputError):
                yield InputError(scan.source.replace(str(source.absolute()), str(source), 1), scan.cause)
            else:
                yield replace(scan, source=str(source))

    try:
        client = Client(address, timeout=_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"{address}: no Dask scheduler answers there: start one with `dask scheduler`") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_S)
        except TimeoutError as error:
            raise UsageError(f"{address}: the cluster has no workers: start one with `dask worker`") from error
        ahead = _QUEUED_PER_THREAD * sum(client.nthreads().values())
        pending: deque[tuple[Path, Any]] = deque()
        for source in sources:
            pending.append((source, client.submit(_scan, str(source.absolute()), job, with_pictures, pure=False)))
            if len(pending) > ahead:
                yield from results(*pending.popleft())
        while pending:
            yield from results(*pending.popleft())


def _identity(setup: Setup) -> tuple[str, str]:
    return version("woodlens"), setup.provenance["model"]["sha256"]


@lru_cache(maxsize=4)
def _worker_setup(job: _Job) -> Setup:
    setup = Setup(job.scale, job.width_mm, job.along, job.frames, job.model, job.min_score)
    if _identity(setup) != job.identity:
        raise UsageError("a worker has another woodlens or another model than this machine: install the same on all")
    return setup


def _scan(source: str, job: _Job, with_pictures: bool) -> list[Board | InputError]:
    scans = list(_worker_setup(job).inspector.scan_many([source]))
    if isinstance(scans[0], InputError) and not Path(source).exists():
        return [InputError(source, "the worker finds no such file at this path")]
    return [scan if with_pictures or isinstance(scan, InputError) else replace(scan, picture=None) for scan in scans]
