"""The embedding feature for a named backbone. Its graph is cached, so only the first use needs torch."""

import hashlib
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from woodlens.core import Array, needs_extra
from woodlens.species.features.base import Feature
from woodlens.species.features.embedding import VIEWS, Embedding
from woodlens.species.training.training_set import TrainingSet

DEFAULT_BACKBONE = "facebook/dinov2-small"
FAST_BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
# Further views help most when photos are few, and the head's memory grows with the square of the rows.
_MOST_ROWS = 8000


def embedding_views(
    training_set: TrainingSet,
    *,
    backbone: str = DEFAULT_BACKBONE,
    size: Annotated[int, Field(ge=32, le=1024)] = 224,
    views: Annotated[int, Field(ge=1, le=len(VIEWS))] = 2,
) -> list[Feature]:
    """The feature that photos are identified by, and then its other views, which are only learnt from."""

    def export() -> Array:
        with needs_extra("train"):
            from woodlens.species.training.backbone import export_backbone

        return np.frombuffer(export_backbone(backbone, size, training_set.log), np.uint8)

    graph = training_set.store.remembered(f"backbones/{_identity(backbone)}-{size}", export).tobytes()
    affordable = max(_MOST_ROWS // len(training_set.samples), 1)
    return [Embedding(graph=graph, size=size, view=view) for view in range(min(views, affordable))]


def _identity(backbone: str) -> str:
    """A folder's weights may be replaced under the same name, so its files' sizes and times count too."""
    folder = Path(backbone)
    files = sorted(folder.resolve().iterdir()) if folder.is_dir() else []
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((backbone, stamps)).encode()).hexdigest()[:16]
