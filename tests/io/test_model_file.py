import zipfile

import numpy as np
import pytest

from woodlens import UsageError
from woodlens.io.model_file import Manifest, ModelFile, load_model, save_model


@pytest.fixture
def saved(tmp_path):
    manifest = Manifest(task="classifier", method="m", classes=["дуб"], scores={"accuracy": 0.5})
    save_model(tmp_path / "m.woodlens", ModelFile(manifest, {"g": b"graph"}, {"a.b": np.arange(3, dtype=np.float16)}))
    return tmp_path / "m.woodlens"


def test_round_trip(saved):
    model = load_model(saved, task="classifier")
    assert (model.manifest.classes, model.graphs, model.arrays["a.b"].tolist()) == (["дуб"], {"g": b"graph"}, [0, 1, 2])


def test_another_task(saved):
    with pytest.raises(UsageError, match="a classifier model, and a detector model is needed"):
        load_model(saved, task="detector")


def test_damage(saved):
    saved.write_bytes(saved.read_bytes().replace(b"graphs/g.onnxgraph", b"graphs/g.onnxgrape"))
    with pytest.raises(UsageError, match="damaged"):
        load_model(saved)


def test_newer_format(saved):
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 99}')
    with pytest.raises(UsageError, match="newer woodlens"):
        load_model(saved)


def test_pickled_arrays_are_refused(saved):
    with zipfile.ZipFile(saved, "a") as archive, archive.open("arrays/object.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(UsageError, match="damaged"):
        load_model(saved)


def test_a_model_that_unpacks_past_the_limit_is_refused_unread(saved):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("arrays/huge.npy", b"")
        archive.getinfo("arrays/huge.npy").file_size = 3 * 10**9
    with pytest.raises(UsageError, match=r"unpacks to 3\.0 GB, and a model may have at most 2 GB"):
        load_model(saved)


def test_a_changed_weight_is_noticed(saved):
    weights = np.arange(3, dtype=np.float16).tobytes()
    saved.write_bytes(saved.read_bytes().replace(b"\n" + weights, b"\n" + weights[::-1]))
    with pytest.raises(UsageError, match="damaged"):
        load_model(saved)


def test_an_array_that_no_memory_could_hold(saved):
    with zipfile.ZipFile(saved, "a") as archive, archive.open("arrays/huge.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**55,)})
    with pytest.raises(UsageError, match="not enough memory"):
        load_model(saved)
