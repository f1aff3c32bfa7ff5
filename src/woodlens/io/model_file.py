"""The model file: a zip archive of a JSON manifest, ONNX graphs and plain arrays. It holds no pickle."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from woodlens.core import OUT_OF_MEMORY, Array, UsageError
from woodlens.io.files import PathLike, describe_os_error, replacing

FORMAT_VERSION = 1
# Of all members together, unpacked. It is also the most that ONNX allows for one graph.
MAX_MODEL_BYTES = 2_000_000_000
Task = Literal["detector", "classifier", "pores"]
# The locator ships with woodlens, and users neither train it nor choose it.
_FileTask = Task | Literal["locator"]


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    task: _FileTask
    # Its name in `woodlens methods`.
    method: str
    classes: list[str]
    # Millimetres a pixel (x, y) that pictures are resampled to, for the models that have such a scale.
    working_scale_mm: tuple[float, float] | None = None
    # What the method needs to run the graphs and arrays.
    settings: dict[str, Any] = {}
    # How it was trained, and on what.
    training: dict[str, Any] = {}
    # What it scored on data that it was not fitted to.
    scores: dict[str, Any] = {}


@dataclass(frozen=True)
class ModelFile:
    manifest: Manifest
    graphs: dict[str, bytes] = field(default_factory=dict, repr=False)
    arrays: dict[str, Array] = field(default_factory=dict, repr=False)


def save_model(path: PathLike, model: ModelFile) -> None:
    # The archive is not compressed, because weights hardly shrink and unpacking them would slow every start.
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("manifest.json", model.manifest.model_dump_json(indent=1))
        for name, graph in model.graphs.items():
            archive.writestr(f"graphs/{name}.onnx", graph)
        for name, array in model.arrays.items():
            with archive.open(f"arrays/{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.save(member, array, allow_pickle=False)


def load_model(
    path: PathLike, *, task: _FileTask | None = None, with_graphs: bool = True, with_arrays: bool = True
) -> ModelFile:
    """Open a model file, which must be for `task` if that is given."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_MODEL_BYTES:
                sizes = f"{size / 1e9:,.1f} GB, and a model may have at most {MAX_MODEL_BYTES / 1e9:g} GB"
                raise UsageError(f"{path}: it unpacks to {sizes}: use a smaller model")
            manifest = _read_manifest(path, _read(archive, "manifest.json"))
            if task is not None and manifest.task != task:
                raise UsageError(f"{path}: this is a {manifest.task} model, and a {task} model is needed here")
            graphs = _members(archive, "graphs/", ".onnx", _read) if with_graphs else {}
            arrays = _members(archive, "arrays/", ".npy", _read_array) if with_arrays else {}
        return ModelFile(manifest, graphs, arrays)
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"{path}: {describe_os_error(error)}") from error
    except MemoryError as error:
        raise UsageError(f"{path}: {OUT_OF_MEMORY}") from error
    except Exception as error:  # Each way of packing, and each kind of member, has errors of its own.
        raise UsageError(f"{path}: not a woodlens model file, or a damaged one") from error


def _read_manifest(path: PathLike, text: bytes) -> Manifest:
    fields = json.loads(text)
    if fields["format_version"] > FORMAT_VERSION:
        raise UsageError(f"{path}: made by a newer woodlens (format {fields['format_version']}): upgrade to open it")
    return Manifest.model_validate(fields)


def _members[Content](
    archive: zipfile.ZipFile, folder: str, suffix: str, read: Callable[[zipfile.ZipFile, str], Content]
) -> dict[str, Content]:
    names = [name for name in archive.namelist() if name.startswith(folder) and name.endswith(suffix)]
    return {name[len(folder) : -len(suffix)]: read(archive, name) for name in names}


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    # Without a size, a compressed member that understates its own would be unpacked in full.
    info = archive.getinfo(name)
    with archive.open(info) as member:
        return member.read(-1 if info.compress_type == zipfile.ZIP_STORED else info.file_size)


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Read straight into the array, so that the member is not in memory twice."""
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is only compared at the member's end.
        if member.read(1):
            raise ValueError(f"{name} is longer than its array")
    return array
