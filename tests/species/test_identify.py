import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper

import woodlens
from tests.drawn_bark import KINDS, bark, write_forest
from woodlens.core.errors import InputError
from woodlens.io.model_file import Manifest, ModelFile
from woodlens.ml.steps import Graph
from woodlens.species.features.embedding import Embedding
from woodlens.species.predictor import Gallery, Prediction
from woodlens.species.storage import pack, unpack


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return woodlens.train_classifier(write_forest(tmp_path_factory.mktemp("taught")), method="glcm:linear").model


def test_a_training_photo_is_most_like_itself(model):
    (answer,) = woodlens.identify(bark("banded", 4), model)
    assert (answer.label, answer.warnings) == ("banded", [])
    assert (answer.similar[0].name, answer.similar[0].similarity) == ("banded/banded 1/4.png", 1)


@pytest.mark.parametrize("picture", [np.full((1, 1), 128), np.indices((72, 72)).sum(axis=0) % 2 * 200])
def test_what_is_unlike_anything_taught_is_unknown(model, picture):
    assert woodlens.identify(picture.astype(np.uint8), model)[0].label is None


def test_a_point_off_the_cloud_is_like_no_photo_though_one_lies_in_its_direction():
    generator = np.random.default_rng(0)
    # As with texture features, the columns rise and fall together.
    usual, *points = generator.normal(size=(101, 1)) + generator.normal(0, 0.1, (101, 20))
    gallery = Gallery.of(points, [0, 1] * 50, [])
    on, off = (gallery.evidence(Prediction(np.zeros(2), at)) for at in (usual, 2 + np.resize([0.7, -0.7], 20)))
    assert on.similarities.max() > 0.5
    assert off.similarities.max() < 0.01


def test_an_embedding_beyond_those_taught_is_not_typical():
    new, *taught = np.random.default_rng(0).normal(5, 2, (13, 1, 10_000))
    plain = Embedding(graph=b"", size=32)
    fitted = plain.fit(taught, seed=0)
    assert (fitted.typicality(new), fitted.cache_key) == (1, plain.cache_key)
    assert fitted.typicality(5 + 2 * (new - 5)) < 0.01


@pytest.mark.parametrize("method", ["bigd:linear", "fusion"])
def test_bigd_names_no_picture_that_is_not_wood(method, tmp_path):
    settings = {"windows": 256, "centres": 8}
    taught = [woodlens.Sample(bark(kind, seed), kind, f"{kind}{seed // 3}") for kind in KINDS for seed in range(12)]
    rows, columns = np.indices((72, 72))
    chessboard, stripes = (rows // 9 + columns // 9) % 2, columns // 4 % 2
    disc, bands = np.hypot(rows - 36, columns - 36) < 20, rows // 2 % 2
    shapes = [(60 + 120 * shape).astype(np.uint8) for shape in (chessboard, stripes, disc, bands)]
    new, named = [bark(kind, seed) for kind in KINDS for seed in range(50, 55)], []
    # The threshold for "unknown" depends on the folds, so one seed alone says little.
    for seed in range(5):
        woodlens.train_classifier(taught, tmp_path / "m", method=method, settings=settings, seed=seed)
        assert [answer.label for answer in woodlens.identify(shapes, tmp_path / "m")] == [None] * 4
        named.append(sum(answer.label is not None for answer in woodlens.identify(new, tmp_path / "m")))
    assert np.mean(named) >= 11


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda photo: cv2.GaussianBlur(photo, (0, 0), 2), "blurred"),
        (lambda photo: photo // 6, "underexposed"),
        (lambda photo: cv2.convertScaleAbs(photo, alpha=3), "overexposed"),
    ],
)
def test_a_poor_photo_gets_a_warning(model, spoil, warning):
    assert woodlens.identify(spoil(bark("grainy", 50)), model)[0].warnings[0].startswith(warning)


def test_one_answer_a_folder(model, tmp_path):
    write_forest(tmp_path, trees=2, names={"banded": "plot"}, first_seed=50)
    answers = woodlens.identify(tmp_path, model, by="folder")
    assert [(answer.source, len(answer.photos), answer.label) for answer in answers] == [
        (str(tmp_path / "plot" / f"banded {tree}"), 3, "banded") for tree in (0, 1)
    ]


def test_one_answer_a_group_of_a_table_and_a_warning_where_its_photos_disagree(model, tmp_path):
    table = write_forest(tmp_path, trees=None, first_seed=50) / "trees.csv"
    rows = ["banded/0.png;7", "grainy/0.png;8", "banded/1.png;7", "furrowed/0.png;8", "grainy/1.png;"]
    table.write_text("\n".join(["photo;tree", *rows]))
    agreed, mixed, alone = woodlens.identify(table, model)
    assert (agreed.source, agreed.label, agreed.warnings) == ("7", "banded", [])
    assert "1 of its 2 photos point elsewhere" in mixed.warnings[-1]
    assert alone.source == str(tmp_path / "grainy/1.png")
    assert len(woodlens.identify(table, model, by="photo")) == 5


def test_tree_1_of_two_plots_gets_two_answers(model, tmp_path):
    table = write_forest(tmp_path, trees=None, first_seed=50) / "trees.csv"
    table.write_text("plot,tree,photos\nA,1,banded/0; banded/1\nB,1,grainy/0; grainy/9")
    first, second = woodlens.identify(table, model, on_error=lambda _: None)
    assert (first.source, first.label, len(first.photos)) == ("plot A, tree 1", "banded", 2)
    assert (second.candidates[0].label, second.warnings) == ("grainy", ["grainy/9 could not be used"])


def test_an_unreadable_photo_raises_unless_it_is_handled(model, tmp_path):
    sources, errors = [tmp_path / "gone.jpg", bark("banded", 50)], []
    with pytest.raises(InputError, match=r"gone\.jpg"):
        woodlens.identify(sources, model)
    assert (len(woodlens.identify(sources, model, on_error=errors.append)), len(errors)) == (1, 1)


def test_folding_wide_points_keeps_their_similarity():
    shared, *own = np.random.default_rng(0).normal(size=(3, 30_000))
    gallery = Gallery.of([shared + own[0], own[0]], [0, 1], ["half alike", "unlike"])
    similarities = gallery.evidence(Prediction(np.zeros(2), shared + own[1])).similarities
    assert gallery.points.shape == (2, 2048)
    np.testing.assert_allclose(similarities, [0.5, 0], atol=0.06)


def test_a_learner_may_be_an_onnx_graph():
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 2])] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", *ends)
    content = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    file = ModelFile(Manifest(task="classifier", method="", classes=[]))
    step = unpack(pack(Graph(content), file.graphs, file.arrays, "step"), file)
    assert step(np.array([[1.0, -2]])).tolist() == [[-1, 2]]
