"""Fitting one detector method to a split, and measuring what came of it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from woodlens.boards.detect import Detector
from woodlens.core.errors import InputError, UsageError
from woodlens.core.kinds import UNKNOWN, VOCABULARY
from woodlens.core.labels import LabelledPicture
from woodlens.core.sample import Sample
from woodlens.evaluation.detection import Scored
from woodlens.evaluation.detection_outcomes import DetectionOutcomes
from woodlens.evaluation.detection_splits import Holdout
from woodlens.io.model_file import Manifest, ModelFile
from woodlens.methods import detector_trust as trust
from woodlens.methods.detector_job import DetectorJob
from woodlens.methods.settings import call_with
from woodlens.methods.table import Method
from woodlens.training.detector.course import Course
from woodlens.training.detector.examples import Example
from woodlens.training.detector.rehearsal import old_finds, painted_examples

# Training pictures that are also searched for the old kinds, since the held-out ones have few of the rare.
_MOST_RECHECKED = 150
_MOST_PAINTED = 400
_DIGEST_LENGTH = 10
CHECKPOINT_SUFFIX = ".checkpoint"


@dataclass(frozen=True)
class Fit:
    model: ModelFile
    # On the held-out pictures, for the kinds that have labels. `before` is the starting model's.
    before: DetectionOutcomes | None
    after: DetectionOutcomes
    # The kinds that are not assessed, each with the reason.
    doubts: dict[str, str]


@dataclass(frozen=True)
class Trial:
    split: Holdout
    examples: Sequence[Example]
    job: DetectorJob
    failures: list[InputError]

    def fit(self, method: Method, start: ModelFile | None, *, keep_kinds: bool, checkpoints: Path) -> Fit:
        """A run with the same data and options as one in the folder `checkpoints` resumes from there."""
        job, counts = self.job, Counter(region.kind for example in self.examples for region in example.regions)
        if not counts:
            raise UsageError("no usable picture has a labelled defect: see the pictures named above")
        if UNKNOWN in counts:
            raise UsageError(f'"{UNKNOWN}" is what a detector calls all that it was not taught: --rename those labels')
        old = start.manifest.classes if start and keep_kinds else []
        kinds = list(dict.fromkeys([*old, *filter(counts.__contains__, VOCABULARY), *sorted(counts)]))
        kept = [kind for kind in old if kind not in counts]
        teacher = Detector(start) if start else None
        examples = self.examples
        if teacher and kept:
            job.tell(f"kept from the starting model, since no label mentions them: {', '.join(kept)}")
            finds = job.open_store().map(partial(old_finds, teacher, kept), examples, "Finding the old kinds")
            examples = [example._replace(remembered=own) for example, own in zip(examples, finds, strict=True)]
            examples += painted_examples(teacher, kept, examples, min(int(100 * job.minutes), _MOST_PAINTED), job.seed)

        digests = [picture_digest(picture) for picture in self.split.taught]
        labels = [[(region.kind, region.box) for region in example.regions] for example in self.examples]
        run = (
            method.name,
            job.settings,
            job.camera,
            job.minutes,
            job.seed,
            kinds,
            digests,
            labels,
            start and start.manifest,
        )
        checkpoint = checkpoints / f"{hashlib.sha256(repr(run).encode()).hexdigest()[:12]}{CHECKPOINT_SUFFIX}"
        if checkpoint.exists():
            job.tell(f"resuming from {checkpoint}")
        with job.progress(f"Training {method.name}") as advance:
            course = Course(
                method.name, examples, kinds, start, kept, 60 * job.minutes, job.seed, checkpoint, advance, job.tell
            )
            model: ModelFile = call_with(method.fit, job.settings, course)

        training = {
            "minutes": job.minutes,
            "seed": job.seed,
            "settings": dict(job.settings),
            "pictures": len(self.examples),
        }
        digests = sorted({*digests, *(_digests_of(start.manifest) if start else ())})
        training |= {"labels": dict(counts.most_common()), "kept": kept, "digests": " ".join(digests)}
        return self._measured(amended(model, training=training), teacher, counts, kept)

    def _measured(self, model: ModelFile, teacher: Detector | None, counts: Counter[str], kept: Sequence[str]) -> Fit:
        held_out = self.split.held_out
        rechecked = self.split.taught[:: len(self.split.taught) // _MOST_RECHECKED + 1] if kept else []
        pictures, scored = [*held_out, *rechecked], slice(len(held_out))
        pupil = Detector(amended(model, settings={"kinds_assessed": [], "min_score": trust.USUAL_SCORE}))
        after = self.job.detect(pictures, pupil, self.failures)
        before = self.job.detect(pictures, teacher, self.failures) if teacher else [Scored((), ())] * len(after)

        # Nobody labels what is foreign, so its finds say nothing about the threshold.
        min_score = trust.choose_threshold(
            [each.only(pupil.kinds) for each in after[scored]], before[scored], teacher, kept
        )
        remembered = trust.count_kept(after, before, kept, min_score)
        inherited = teacher.kinds_assessed if teacher else ()
        doubts = trust.doubts(pupil.kinds, counts, trust.count_finds(after[scored], min_score), remembered, inherited)
        doubts |= trust.doubt_unknown(pupil, min_score, self.examples)

        def outcomes(name: str, answers: Sequence[Scored], threshold: float, **extras: Any) -> DetectionOutcomes:
            labelled = set(counts) | {region.kind for picture in held_out for region in picture.regions}
            return DetectionOutcomes(name, [each.only(labelled) for each in answers[scored]], threshold, extras)

        still_found = round(remembered.found.total() / remembered.labels.total(), 4) if remembered.labels else None
        new = outcomes("after", after, min_score, still_found=still_found)
        old = outcomes("before", before, teacher.min_score) if teacher else None
        scores = {name: value for name, value in new.record.items() if name != "method"}
        scores |= {"before": {name: old.record[name] for name in ("map50", "ap50")}} if old else {}
        assessed = [kind for kind in dict.fromkeys([*pupil.kinds, UNKNOWN]) if kind not in doubts]
        settings = {"kinds_assessed": assessed, "min_score": min_score}
        return Fit(amended(model, settings=settings, scores=scores), old, new, doubts)


def picture_digest(picture: LabelledPicture) -> str:
    return Sample(picture.path, "").digest[:_DIGEST_LENGTH]


def seen_note(subject: str, manifest: Manifest, pictures: Sequence[LabelledPicture]) -> list[str]:
    digests = _digests_of(manifest)
    seen = sum(picture_digest(picture) in digests for picture in pictures) if digests else 0
    return [f"{subject} was trained on {seen} of these pictures, so the figures flatter it."] if seen else []


def _digests_of(manifest: Manifest) -> set[str]:
    return set(manifest.training.get("digests", "").split())


def amended(model: ModelFile, **additions: dict[str, Any]) -> ModelFile:
    merged = {name: getattr(model.manifest, name) | entries for name, entries in additions.items()}
    return replace(model, manifest=model.manifest.model_copy(update=merged))
