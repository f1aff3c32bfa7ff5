import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.labelled_boards import PIXEL_MM, marked_board, write_boards
from woodlens.io.images import read_picture, write_picture
from woodlens.io.samples import read_samples
from woodlens.pores.model import SHIPPED_MODEL as PORE_MODEL
from woodlens.pores.training.drawing import draw_end_grain
from woodlens.species.training.cross_layer import CrossLayerNet

SCALE = ("--scale", PIXEL_MM)
QUICK = ("--set", "restarts=1", "--set", "iterations=150")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_boards(tmp_path_factory.mktemp("boards") / "data", range(12))


def test_labels_reports_and_converts(cli, data, tmp_path):
    run = cli("labels", data, "--to", "voc", "--out", tmp_path / "voc")
    assert (run.status, "12 pictures" in run.out, "36 paint, 12 dead_knot" in run.out) == (0, True, True)
    assert "voc labels for 12 pictures, 0 of them clear wood, from 6 boards" in cli("labels", tmp_path / "voc").out
    assert "not empty" in cli("labels", data, "--to", "yolo", "--out", tmp_path / "voc").err


def test_the_percentile_detector_trains_and_inspects_without_torch(data, tmp_path):
    write_picture(tmp_path / "new.png", marked_board(70)[0])
    # SciPy fails on a None in sys.modules, so the import is refused instead.
    script = (
        "import sys\n"
        "class NoTorch:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name, name=name)\n"
        "sys.meta_path.insert(0, NoTorch)\n"
        "from woodlens.cli import main; main()"
    )

    def run(*arguments):
        command = [sys.executable, "-c", script, *map(str, arguments + SCALE), "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    scores = run("train", "detector", data, "--method", "percentile-mlp", "--out", tmp_path / "m", *QUICK)
    assert scores["kinds"]["paint"]["found"] > 0.5
    defects = run("inspect", tmp_path / "new.png", "--model", tmp_path / "m")["defects"]
    centres = [np.reshape(box, (2, 2)).mean(axis=0) for kind, box in marked_board(70)[1] if kind == "paint"]
    found = [np.reshape(each["box_px"], (2, 2)).mean(axis=0) for each in defects if each["kind"] == "paint"]
    assert np.abs(np.array(found)[:, None] - centres).max(axis=2).min(axis=0).max() < 16


def test_compare_takes_detectors_by_the_data(cli, data):
    run = cli("compare", data, "--methods", "percentile-mlp", *SCALE, *QUICK, "--json")
    assert [(record["method"], record["kinds"]["paint"]["found"] > 0.5) for record in run.records] == [
        ("percentile-mlp", True)
    ]


def test_a_bad_picture_is_named_and_the_rest_are_used(cli, tmp_path):
    data = write_boards(tmp_path / "data", range(6))
    (data / "images/board-0/0.png").write_bytes(b"no")
    run = cli("train", "detector", data, "--method", "percentile-mlp", "--out", tmp_path / "m", *SCALE, *QUICK)
    assert (run.status, "0.png" in run.err, (tmp_path / "m").is_file()) == (1, True, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--minutes", 0), "more than 0"),
        (("--method", "yolo"), "choose from"),
        (("--set", "depth=3"), "not a setting"),
        (("--rename", "oak=ash"), 'no label is named "oak"'),
        (("--start", "missing.woodlens"), "missing.woodlens"),
    ],
)
def test_wrong_usage_stops_before_training(options, words, cli, data, tmp_path):
    run = cli("train", "detector", data, "--out", tmp_path / "m", *SCALE, *options)
    assert (run.status, words in run.err.splitlines()[-1], list(tmp_path.iterdir())) == (2, True, [])


def test_the_labels_are_never_overwritten(cli, data):
    assert "is an input" in cli("train", "detector", data, "--out", data / "labels.json", *SCALE).err


def test_blocks_keep_their_boards_and_train_both_classifiers(cli, data, tmp_path):
    assert cli("crops", data, "--out", tmp_path / "blocks", "--block", 64, *SCALE).status == 0
    samples = read_samples(tmp_path / "blocks").samples
    assert {sample.group for sample in samples} == {f"board-{number}" for number in range(6)}
    assert 0.3 < np.mean([sample.label == "clear" for sample in samples]) <= 0.4
    for sample in samples:
        block = read_picture(sample.photo)
        assert (block.shape, (block[..., 2] > block[..., 0].astype(int) + 60).any()) == (
            (64, 64, 3),
            sample.label == "paint",
        )
    for method, options in {"percentile-mlp": QUICK, "cross-layer-cnn": ("--set", "epochs=15")}.items():
        (record,) = cli("compare", tmp_path / "blocks", "--methods", method, "--folds", 4, *options, "--json").records
        assert (record["folds"], record["accuracy"] > 0.85) == (4, True)


def test_a_class_name_never_becomes_a_path(cli, data, tmp_path):
    run = cli("crops", data, "--out", tmp_path / "a/b", *SCALE, "--rename", "paint=../../x", "--clear-share", 0)
    folders = {file.parent.parent for file in tmp_path.rglob("*.png")}
    assert (run.status, len(folders), {folder.parent for folder in folders}) == (0, 2, {tmp_path / "a/b"})


@pytest.mark.parametrize(("link", "inputs"), [(False, 300), (True, 1476)])
@pytest.mark.parametrize("dropout", [False, True])
def test_the_link_and_the_dropout_switch(link, inputs, dropout):
    network, rows = CrossLayerNet(4, link=link, dropout=dropout), torch.ones(1, 3072)
    assert (network.output.in_features, torch.equal(network(rows), network(rows))) == (inputs, not dropout)


def test_evaluate_without_a_model_scores_the_shipped_detector(cli, data):
    (record,) = cli("evaluate", data, *SCALE, "--json").records
    assert (record["kinds"]["dead_knot"]["found"], record["ap50"]["paint"]) == (1, 0)


def test_evaluate_takes_pore_models_and_refuses_another_tasks_options(cli, tmp_path):
    picture, pores = draw_end_grain(100_002, 0, porous=True)
    write_picture(tmp_path / "images/a.png", picture)
    write_picture(tmp_path / "masks/a.png", np.dstack([pores > 0] * 3).astype(np.uint8) * 255)
    (record,) = cli("evaluate", tmp_path, "--model", PORE_MODEL, "--json", "--report", tmp_path / "a.html").records
    assert (record["f1"] > 0.6, f"{record['f1']:.3f}" in (tmp_path / "a.html").read_text()) == (True, True)
    assert "min-score is not an option" in cli("evaluate", tmp_path, "--model", PORE_MODEL, "--min-score", 0.5).err


def test_leave_one_out_holds_out_each_board(cli, data, tmp_path):
    cli("crops", data, "--out", tmp_path / "blocks", "--block", 128, *SCALE)
    run = cli(
        "compare", tmp_path / "blocks", "--methods", "percentiles:stepwise:secant-mlp", "--folds", 0, *QUICK, "--json"
    )
    assert (run.records[0]["folds"], run.records[0]["accuracy"] > 0.8) == (6, True)


def test_a_missing_extra_is_named_before_the_data_is_read(cli, data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    run = cli("train", "detector", data, "--out", tmp_path / "m", *SCALE)
    (line,) = run.err.splitlines()
    assert (run.status, "[train]" in line) == (2, True)


def test_a_report_is_written_although_a_picture_is_cut_short(cli, tmp_path):
    data = write_boards(tmp_path / "data", range(2))
    picture = data / "images/board-0/0.png"
    picture.write_bytes(picture.read_bytes()[:3000])
    run = cli("evaluate", data, *SCALE, "--report", tmp_path / "page.html")
    assert (run.status, "0.png" in (tmp_path / "page.html").read_text()) == (1, True)
