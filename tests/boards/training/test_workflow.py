from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest
import timm
import torch

import woodlens
from tests.labelled_boards import PIXEL_MM, count_steps, marked_board, minutes_for, small_batches, write_boards
from woodlens.boards.detector.grid import Channels
from woodlens.boards.detector.model import detector_of
from woodlens.boards.training.networks import DefectNet, network_input
from woodlens.boards.training.validation import Finds, unreliable_kinds
from woodlens.core.kinds import AREA_KINDS
from woodlens.io.labels import read_labels, write_labels
from woodlens.io.model_file import load_model
from woodlens.methods import train_detector
from woodlens.ml.training.export import load_weights


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """The shipped model, taught from boxes round the paint alone."""
    folder = tmp_path_factory.mktemp("taught")
    data = write_boards(folder / "data", range(12), ("paint",))
    with pytest.MonkeyPatch.context() as patch:
        count_steps(patch)
        small_batches(patch, 4)
        training = train_detector(data, folder / "model", scale=PIXEL_MM, minutes=minutes_for(160))
    return folder / "model", training


def test_a_new_kind_is_learnt_and_unlabelled_knots_survive(taught):
    path, training = taught
    before, after = training.report.records()
    assert (before["map50"], after["map50"] > 0.8) == (0, True)
    board = woodlens.inspect(marked_board(50)[0], scale=PIXEL_MM, model=path)
    assert Counter(defect.kind.rpartition("_")[2] for defect in board.defects) == {"paint": 3, "knot": 1}
    assert set(board.kinds_assessed) == {"paint", *woodlens.Inspector().detector.kinds_assessed}
    assert [file.name for file in sorted(path.parent.iterdir())] == ["data", "model"]


def test_inspect_finds_what_torch_finds(taught):
    model = load_model(taught[0])
    network = DefectNet(Channels.of(model.manifest.classes, model.manifest.settings), pretrained=False).eval()
    load_weights(network, {name: model.arrays[name] for name in network.state_dict()})
    in_torch = detector_of(
        model, network=lambda packed: network(network_input(torch.from_numpy(packed))).detach().numpy()
    )
    ours, theirs = (
        sorted(
            woodlens.inspect(marked_board(51)[0], scale=PIXEL_MM, model=each).defects,
            key=lambda one: (one.kind, one.box_px),
        )
        for each in (taught[0], in_torch)
    )
    assert [defect.kind for defect in ours] == [defect.kind for defect in theirs] != []
    assert np.array([each.box_px for each in ours]) == pytest.approx(
        np.array([each.box_px for each in theirs]), abs=1.5
    )
    assert [each.score for each in ours] == pytest.approx([each.score for each in theirs], abs=0.06)


def test_evaluate_scores_new_boards_and_warns_of_seen_ones(taught, cli, tmp_path):
    data, page = write_boards(tmp_path / "data", [*range(12), 60, 61], ("paint", "<b>rot")), tmp_path / "page.html"
    (data / "labels.json").write_text(
        (data / "labels.json").read_text().replace('"category_id": 0', '"category_id": 1', 1)
    )
    run = cli("evaluate", data, "--model", taught[0], "--scale", PIXEL_MM, "--json", "--report", page)
    (record,) = run.records
    assert (run.status, record["method"], record["map50"] > 0.8) == (0, "default", True)
    assert record["kinds"]["paint"]["size_error_mm"] < 3
    assert f"trained on {taught[1].manifest.training['pictures']} of these" in run.err
    assert ("data:image/jpeg" in page.read_text(), "&lt;b&gt;rot" in page.read_text(), "<b>" in page.read_text()) == (
        True,
        True,
        False,
    )


def test_evaluate_counts_the_false_alarms_that_training_did(taught, tmp_path):
    path, training = taught
    held_out = write_boards(tmp_path, [int(each.path.stem) for each in training.report.pictures], ("paint",))
    for model, trained in zip((None, path), training.report.records(), strict=True):
        (record,) = woodlens.evaluate(held_out, model, scale=PIXEL_MM).records()
        assert record["false_alarms"] == trained["false_alarms"]
        assert sum(record["unlabelled_finds"].values()) >= record["pictures"]


def test_a_label_may_not_be_called_unknown(tmp_path):
    data = write_boards(tmp_path / "data", range(4))
    with pytest.raises(woodlens.UsageError, match="--rename"):
        train_detector(data, tmp_path / "model", scale=PIXEL_MM, rename={"paint": "unknown"})


def test_an_interrupted_run_on_masks_resumes(tmp_path, monkeypatch):
    count_steps(monkeypatch)
    monkeypatch.setattr("woodlens.ml.training.loop.CHECKPOINT_SECONDS", 0)
    small_batches(monkeypatch, 2)
    monkeypatch.setattr(
        "woodlens.boards.training.networks.timm_network", lambda name, pretrained: timm.create_model(name)
    )
    write_labels(read_labels(write_boards(tmp_path / "coco", range(4))), tmp_path / "masks", "masks")
    shares, told = [], []

    def advance(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    def run():
        progress = lambda what: nullcontext(advance if what.startswith("Training") else lambda _: None)  # noqa: E731
        options = {"scale": PIXEL_MM, "minutes": minutes_for(4), "progress": progress, "tell": told.append}
        return train_detector(tmp_path / "masks", tmp_path / "model", from_scratch=True, credit="A mill", **options)

    with pytest.raises(KeyboardInterrupt):
        run()
    assert not (tmp_path / "model").exists()
    manifest = run().manifest
    assert (len(shares), shares[3]) == (6, pytest.approx(shares[2]))
    assert any(line.startswith("resuming") for line in told)
    assert (manifest.classes, manifest.settings["kinds_assessed"], manifest.training["credit"]) == (
        ["dead_knot", "paint", "crack", "hole", "insect_hole", *AREA_KINDS],
        [],
        "A mill",
    )


@pytest.mark.parametrize(
    ("taught_count", "found", "of", "inherited", "assessed"),
    [
        (0, 0, 0, True, True),
        (0, 0, 0, False, False),
        (0, 2, 30, True, False),
        (100, 12, 15, False, True),
        (100, 1, 1, False, False),
        (100, 2, 15, False, False),
        (10, 9, 9, False, False),
        (3, 0, 1, True, True),
        (100, 1, 15, True, False),
    ],
)
def test_a_kind_is_assessed_only_on_evidence(taught_count, found, of, inherited, assessed):
    finds = Finds(Counter(rot=of), Counter(rot=found))
    assert (
        "rot" not in unreliable_kinds(["rot"], Counter(rot=taught_count), finds, finds, ["rot"] * inherited)
    ) == assessed
