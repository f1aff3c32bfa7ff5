import subprocess
import sys

import numpy as np
import pytest
import torch

import woodlens
from tests.drawn_bark import KINDS, bark, write_forest
from tests.tiny_backbone import write_backbone
from woodlens.core.errors import UsageError
from woodlens.species.features.embedding import Embedding
from woodlens.species.training.backbone import TexturePooling, export_backbone, load_backbone


@pytest.mark.parametrize(("architecture", "tolerance"), [("test_resnet", 1e-4), ("test_vit", 0.03)])
def test_the_graph_gives_what_torch_gives(architecture, tolerance, tmp_path):
    folder, picture = write_backbone(tmp_path / "net", architecture), bark("banded", 0, side=64)
    with torch.no_grad():
        expected = TexturePooling(load_backbone(folder, 64, print))(torch.from_numpy(picture[None])).numpy()
    exported = Embedding(graph=export_backbone(folder, 64, print), size=64).extract(picture)
    assert np.linalg.norm(exported - expected) < tolerance * np.linalg.norm(expected)


def test_a_model_needs_neither_its_backbone_nor_torch(tmp_path):
    data, folder = write_forest(tmp_path / "data"), write_backbone(tmp_path / "net", "test_resnet")
    model = woodlens.train_classifier(data, tmp_path / "model", settings={"backbone": folder, "size": 64}).model
    (tmp_path / "net/model.safetensors").unlink()
    script = (
        "import sys, woodlens\n"
        "print(*(answer.candidates[0].label for answer in woodlens.identify(sys.argv[2:], sys.argv[1])))\n"
        "print(*{'torch', 'huggingface_hub', 'sklearn', 'numba'} & set(sys.modules))"
    )
    photos = [data / kind / f"{kind} 0/0.png" for kind in KINDS]
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "model", *photos], capture_output=True, text=True)
    assert run.stdout.split() == list(KINDS), run.stderr
    assert model.scores["accuracy"] > 0.9


def test_a_damaged_or_incomplete_backbone_gets_one_line(tmp_path):
    folder = write_backbone(tmp_path / "net", "test_resnet")
    (tmp_path / "net/model.safetensors").write_bytes(b"half a download")
    with pytest.raises(UsageError, match=r"damaged one \(.*\)$"):
        load_backbone(folder, 64, print)
    with pytest.raises(UsageError, match="must hold config"):
        load_backbone(str(tmp_path), 64, print)


@pytest.mark.slow
def test_the_default_on_real_bark(shared):
    """Downloads DINOv2."""
    assert woodlens.train_classifier(shared / "data/species/barkvn20/samples.csv").model.scores["accuracy"] >= 0.97
