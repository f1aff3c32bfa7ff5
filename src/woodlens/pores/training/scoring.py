"""`evaluate` and `compare` for pore models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from woodlens.core import InputError, UsageError
from woodlens.io import IMAGE_SUFFIXES, PathLike, files_under, refuse_overwriting
from woodlens.ml import Method, RunOptions, checked_settings, settings_of
from woodlens.pores.model import load_pore_model
from woodlens.pores.training.workflow import read_masked_photos, score_pores, train
from woodlens.reports import FigureTable, decimal, write_page

_FIGURES = ("f1", "precision", "recall", "iou", "pixel_accuracy")


@dataclass(frozen=True, kw_only=True)
class PoreJob(RunOptions):
    # How long each method trains.
    minutes: float = 5


@dataclass
class PoreReport:
    data: PathLike
    job: PoreJob
    scores: list[dict[str, Any]] = field(default_factory=list)
    failures: list[InputError] = field(default_factory=list)

    def skip(self, error: InputError) -> None:
        if str(error) not in map(str, self.failures):
            self.failures.append(error)
            self.job.log(f"{error} (skipped)")

    def records(self) -> list[dict[str, Any]]:
        return self.scores

    def tables(self) -> list[FigureTable]:
        rows = [(each["method"], each["photos"], *(decimal(each[name]) for name in _FIGURES)) for each in self.scores]
        return [FigureTable("Pores against their masks", ("method", "photos", *_FIGURES), rows)]

    def write_page(self, path: PathLike) -> None:
        refuse_overwriting([path], files_under(Path(self.data), IMAGE_SUFFIXES))
        write_page(path, "figures.html", title=f"Pores in {self.data}", notes=self.failures, tables=self.tables())


def evaluate(data: PathLike, model: PathLike, job: PoreJob) -> PoreReport:
    report, loaded = PoreReport(data, job), load_pore_model(model)
    if not (photos := read_masked_photos(data, report.skip)):
        raise UsageError(f"{data}: no photo has a usable mask")
    report.scores.append({"method": loaded.file.manifest.method, **score_pores(loaded, photos)})
    return report


def compare(data: PathLike, rows: Sequence[Method], job: PoreJob) -> PoreReport:
    """With one seed, every method keeps back the same specimens."""
    report = PoreReport(data, job)
    settings = checked_settings(job.settings, [row.fit for row in rows])
    for row in rows:
        own = {name: value for name, value in settings.items() if name in settings_of(row.fit)}
        with job.progress(f"Training {row.name}") as advance:
            model = train(
                data, row, settings=own, minutes=job.minutes, seed=job.seed,
                on_progress=advance, on_skipped=report.skip,
            )  # fmt: skip
        if not model.manifest.scores:
            raise UsageError(f"{data}: comparing needs masks of at least 3 specimens with pores")
        report.scores.append({"method": row.name, **model.manifest.scores})
    return report
