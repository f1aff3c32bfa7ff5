"""Frozen dataclasses to the parts of a model file, and back."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from woodlens.core import Array
from woodlens.io import ModelFile
from woodlens.species.features.base import Feature, feature_class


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
        kind = {"feature": value.kind} if isinstance(value, Feature) else {"part": type(value).__name__}
        parts = {each.name: getattr(value, each.name) for each in fields(value)}
        return kind | {"fields": {key: pack(part, graphs, arrays, f"{name}.{key}") for key, part in parts.items()}}
    return value


def unpack(packed: Any, model: ModelFile, parts: dict[str, type]) -> Any:
    """The reverse of `pack`. A file can name only woodlens's features and the classes in `parts`."""
    match packed:
        case list():
            return tuple(unpack(item, model, parts) for item in packed)
        case {"graph": name}:
            return model.graphs[name]
        case {"array": name}:
            return model.arrays[name]
        case {"fields": values}:
            kind = feature_class(packed["feature"]) if "feature" in packed else parts.get(packed["part"])
            if kind is None:
                raise KeyError(packed.get("feature") or packed["part"])
            return kind(**{key: unpack(value, model, parts) for key, value in values.items()})
    return packed
