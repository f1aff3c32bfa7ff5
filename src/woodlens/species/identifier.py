"""A trained classifier, as it is saved, loaded and asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from woodlens.core import (
    Array,
    Candidate,
    Identification,
    Input,
    InputError,
    ModalityResult,
    Sample,
    SimilarPhoto,
    UsageError,
)
from woodlens.io import Manifest, ModelFile, PathLike, load_model, save_model, source_name
from woodlens.ml import softmax
from woodlens.species.features.base import picture_reader
from woodlens.species.fusion import FusedGallery, Fusion, mean_outputs
from woodlens.species.photo_checks import Magnification, photo_warnings
from woodlens.species.predictor import Evidence, Extracted, Gallery, Predictor
from woodlens.species.storage import pack, unpack

# These names are part of the file format.
_SAVED_FIELDS = (
    "predictor",
    "gallery",
    "temperature",
    "least_familiarity",
    "least_sharpness",
    "digests",
    "magnification",
)
_SIMILAR_PHOTOS = 3
_DIGITS = 4
# A modality calls a sample unfamiliar if it lies this many deviations from its usual familiarity.
_UNFAMILIAR_BELOW = -3


@dataclass(frozen=True, repr=False)
class Identifier:
    """A trained species classifier. `train_classifier` makes one, and `identify` uses it.

    Load it once with `Identifier.load` if you call `identify` many times.

    Attributes:
        method: The name of the method that it was trained with.
        predictor: The features, and the frozen steps from them to a score for each class.
        gallery: The training samples as points, which new samples are compared with.
        temperature: Scores are divided by this before they become probabilities.
        least_familiarity: Below this familiarity, the answer is "unknown".
        least_sharpness: Below this sharpness, a photo gets a warning that it is blurred.
        digests: Hashes of the training samples, so that `evaluate` can leave them out.
        magnification: The magnification of the training photos. None for a model of spectra alone.
        training: How it was trained: the number of samples, the seed and the settings.
        scores: Its cross-validated figures, such as `accuracy` and `kappa`.
    """

    method: str
    predictor: Predictor | Fusion
    gallery: Gallery | FusedGallery
    temperature: float
    least_familiarity: float
    least_sharpness: float
    digests: tuple[str, ...]
    magnification: Magnification | None = None
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Identifier: {self.method}, {len(self.classes)} classes>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the species that it was taught."""
        return self.predictor.classes

    @property
    def inputs(self) -> set[Input]:
        """What it reads: "photo", "spectrum" or both."""
        return {feature.reads for feature in self.predictor.features}

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        graphs: dict[str, bytes] = {}
        arrays: dict[str, Array] = {}
        manifest = Manifest(
            task="classifier",
            method=self.method,
            classes=list(self.classes),
            settings={name: pack(getattr(self, name), graphs, arrays, name) for name in _SAVED_FIELDS},
            training=self.training,
            scores=self.scores,
        )
        save_model(path, ModelFile(manifest, graphs, arrays))

    @classmethod
    def load(cls, path: PathLike) -> Identifier:
        """Read a model file. Raises UsageError if it is damaged, or is not a classifier."""
        model = load_model(path, task="classifier")
        manifest = model.manifest
        try:
            parts = {name: unpack(manifest.settings[name], model) for name in _SAVED_FIELDS}
        except (KeyError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path}: the model is damaged, or from a newer woodlens ({error!r}): train it again"
            ) from error
        return cls(method=manifest.method, training=manifest.training, scores=manifest.scores, **parts)

    def examine(self, sample: Sample) -> tuple[Evidence, list[str]]:
        """A sample's evidence, and what is wrong with its photo."""
        if not self.predictor.can_answer(sample.inputs):
            source = sample.name if sample.photo is None else source_name(sample.photo)
            raise InputError(source, f"the model needs a {' and a '.join(sorted(self.inputs))}")
        picture, features = picture_reader(sample.photo), self.predictor.features
        evidence = self.evidence([feature.extract_from(sample, picture) for feature in features])
        sides = [feature.least_side for feature in features if feature.reads == "photo" and sample.photo is not None]
        return evidence, photo_warnings(picture(sides[0]), self.least_sharpness) if sides else []

    def evidence(self, extracted: Extracted) -> Evidence:
        return self.gallery.evidence(self.predictor.predict(extracted))

    def probabilities(self, samples: Sequence[Evidence]) -> Array:
        return softmax(self.predictor.joint_scores(samples) / self.temperature)

    def answer(
        self, source: str, examined: Sequence[tuple[Sample, Evidence]], warnings: Sequence[str], *, top: int
    ) -> Identification:
        """One answer for the samples, with its `top` best candidates."""
        samples, evidence = zip(*examined, strict=True)
        probabilities, familiarity = self.probabilities(evidence), self.gallery.familiarity(evidence)
        photos = [source_name(each.photo) for each in samples if each.photo is not None and "photo" in self.inputs]
        spectra = [spectrum.source for each in samples for spectrum in each.spectra if "spectrum" in self.inputs]
        ranking = np.argsort(-probabilities, kind="stable")
        similarities = np.max([photo.similarities for photo in evidence], axis=0)
        dissent = sum(photo.scores.argmax() != ranking[0] for photo in evidence)
        # Where a photo and a spectrum differ, `evidence` shows it, so no warning is needed.
        if 2 * dissent >= len(evidence) and all(each.inputs == samples[0].inputs for each in samples):
            noun = "readings" if spectra else "photos"
            warnings = [*warnings, f"{dissent} of its {len(evidence)} {noun} point elsewhere: are they of one tree?"]
        return Identification(
            source=source,
            label=self.classes[ranking[0]] if familiarity >= self.least_familiarity else None,
            familiarity=round(familiarity, _DIGITS),
            candidates=[Candidate(label=self.classes[at], probability=probabilities[at]) for at in ranking[:top]],
            similar=[
                SimilarPhoto(
                    name=self.gallery.names[at],
                    label=self.classes[self.gallery.labels[at]],
                    similarity=round(float(similarities[at]), _DIGITS),
                )
                for at in np.argsort(-similarities, kind="stable")[:_SIMILAR_PHOTOS]
            ],
            warnings=list(warnings),
            photos=photos,
            spectra=spectra,
            evidence=self._modality_results(evidence, probabilities, familiar=familiarity >= self.least_familiarity),
        )

    def _modality_results(
        self, evidence: Sequence[Evidence], probabilities: Array, *, familiar: bool
    ) -> list[ModalityResult]:
        if isinstance(self.predictor, Fusion):
            outputs = zip(self.predictor.modalities, mean_outputs(evidence), strict=True)
            results = [
                (each.kind, softmax(own.scores), own.familiarity > _UNFAMILIAR_BELOW) for each, own in outputs if own
            ]
        else:
            results = [("+".join(feature.kind for feature in self.predictor.features), probabilities, familiar)]
        return [
            ModalityResult(
                kind=kind,
                label=self.classes[own.argmax()],
                probability=own.max(),
                support=own[probabilities.argmax()],
                familiar=bool(known),
            )
            for kind, own, known in results
        ]
