"""A trained classifier, as it is saved, loaded and asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from woodlens.core.arrays import Array
from woodlens.core.errors import UsageError
from woodlens.core.identification import Candidate, Identification, SimilarPhoto
from woodlens.features.store import picture_reader
from woodlens.io.files import PathLike
from woodlens.io.images import PictureSource
from woodlens.io.model_file import Manifest, ModelFile, load_model, save_model
from woodlens.species import steps
from woodlens.species.fuzzy import Rules
from woodlens.species.gallery import Evidence, Gallery
from woodlens.species.packing import pack, unpack
from woodlens.species.predictor import Predictor
from woodlens.species.quality import photo_warnings

_STEPS = (steps.Standardise, steps.Affine, steps.Activation, steps.Kernel, steps.Neighbours, steps.Trees, steps.Graph)
_PARTS: dict[str, type] = {part.__name__: part for part in (*_STEPS, Rules, Predictor, Gallery)}
_SAVED_FIELDS = ("predictor", "gallery", "temperature", "least_familiarity", "least_sharpness", "digests")
_SIMILAR_PHOTOS = 3
_DIGITS = 4


@dataclass(frozen=True, repr=False)
class Identifier:
    method: str
    predictor: Predictor
    gallery: Gallery
    # Scores are divided by this before they become probabilities.
    temperature: float
    # Under this, the answer is "unknown".
    least_familiarity: float
    least_sharpness: float
    # `Sample.digest` of each training photo, so that an evaluation can tell when it is shown one.
    digests: tuple[str, ...]
    training: dict[str, Any] = field(default_factory=dict)
    # Cross-validated.
    scores: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Identifier: {self.method}, {len(self.classes)} classes>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predictor.classes

    def save(self, path: PathLike) -> None:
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
    def load(cls, path: PathLike) -> "Identifier":
        model = load_model(path, task="classifier")
        manifest = model.manifest
        try:
            parts = {name: unpack(manifest.settings[name], model, _PARTS) for name in _SAVED_FIELDS}
        except (KeyError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path}: the model is damaged, or from a newer woodlens ({error!r}): train it again"
            ) from error
        return cls(method=manifest.method, training=manifest.training, scores=manifest.scores, **parts)

    def examine(self, photo: PictureSource) -> tuple[Evidence, list[str]]:
        """A photo's evidence, and what is wrong with it as a photo."""
        picture, features = picture_reader(photo), self.predictor.features
        evidence = self.evidence([feature.extract(picture(feature.least_side)) for feature in features])
        return evidence, photo_warnings(picture(features[0].least_side), self.least_sharpness)

    def evidence(self, extracted: Sequence[Array]) -> Evidence:
        return self.gallery.evidence(self.predictor.predict(extracted))

    def probabilities(self, photos: Sequence[Evidence]) -> Array:
        """Scores are averaged, not added: photos of one tree are far from independent witnesses."""
        return steps.softmax(np.mean([photo.scores for photo in photos], axis=0, dtype=float) / self.temperature)

    def answer(
        self, source: str, photos: Sequence[tuple[str, Evidence]], warnings: Sequence[str], *, top: int
    ) -> Identification:
        """One answer for the named photos, with its `top` best candidates."""
        names, evidence = zip(*photos, strict=True)
        probabilities, familiarity = self.probabilities(evidence), self.gallery.familiarity(evidence)
        ranking = np.argsort(-probabilities, kind="stable")
        similarities = np.max([photo.similarities for photo in evidence], axis=0)
        dissent = sum(photo.scores.argmax() != ranking[0] for photo in evidence)
        if 2 * dissent >= len(evidence):
            warnings = [*warnings, f"{dissent} of its {len(evidence)} photos point elsewhere: are they of one tree?"]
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
            photos=list(names),
        )
