"""Converts the parts of a classifier to the JSON, arrays and graphs of a model file, and back."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from woodlens.core import Array
from woodlens.io import ModelFile
from woodlens.ml import Activation, Affine, FuzzyRules, Graph, Kernel, Neighbours, Standardise, Trees
from woodlens.species.features import FEATURES
from woodlens.species.features.base import Ball, Cloud, Feature
from woodlens.species.fusion import FusedGallery, Fusion, Modality, Vote, WeightedSum
from woodlens.species.photo_checks import Magnification
from woodlens.species.predictor import Gallery, Predictor

# The keys are part of the file format and must never change. The classes may be renamed freely.
STORED_PARTS: dict[str, type] = {
    "Activation": Activation,
    "Affine": Affine,
    "Ball": Ball,
    "Cloud": Cloud,
    "FusedGallery": FusedGallery,
    "Fusion": Fusion,
    "Gallery": Gallery,
    "Graph": Graph,
    "Kernel": Kernel,
    "Magnification": Magnification,
    "Neighbours": Neighbours,
    "Predictor": Predictor,
    "Rules": FuzzyRules,
    "Standardise": Standardise,
    "Trees": Trees,
    "Vote": Vote,
    "WeightedSum": WeightedSum,
    "Witness": Modality,
}
# A field is stored under its own name unless it is listed here. When you rename a field, add its stored name.
_STORED_FIELDS: dict[type, dict[str, str]] = {Fusion: {"modalities": "witnesses"}, Modality: {"has_class": "knows"}}
_PART_NAMES = {part: name for name, part in STORED_PARTS.items()}


def stored_fields(part: type) -> dict[str, str]:
    """Maps the name of each field in a model file to its name in the dataclass `part`."""
    return {_STORED_FIELDS.get(part, {}).get(each.name, each.name): each.name for each in fields(part)}


def pack(value: Any, graphs: dict[str, bytes], arrays: dict[str, Array], name: str) -> Any:
    """A value as JSON. Its bytes and arrays go into `graphs` and `arrays`, and their names take their place."""
    if isinstance(value, bytes):
        graphs[name] = value
        return {"graph": name}
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple | list):
        return [pack(item, graphs, arrays, f"{name}.{index}") for index, item in enumerate(value)]
    if is_dataclass(value):
        kind = {"feature": value.kind} if isinstance(value, Feature) else {"part": _PART_NAMES[type(value)]}
        parts = {key: getattr(value, field) for key, field in stored_fields(type(value)).items()}
        return kind | {"fields": {key: pack(part, graphs, arrays, f"{name}.{key}") for key, part in parts.items()}}
    return value


def unpack(packed: Any, model: ModelFile) -> Any:
    """The reverse of `pack`. Raises KeyError for a feature, part or field that is not in the tables."""
    match packed:
        case list():
            return tuple(unpack(item, model) for item in packed)
        case {"graph": name}:
            return model.graphs[name]
        case {"array": name}:
            return model.arrays[name]
        case {"fields": values}:
            part = FEATURES[packed["feature"]] if "feature" in packed else STORED_PARTS[packed["part"]]
            names = stored_fields(part)
            return part(**{names[key]: unpack(value, model) for key, value in values.items()})
    return packed
