import csv

import numpy as np
import pytest
from PIL import Image, ImageFilter

from woodlens.io import load_model, read_picture, write_picture
from woodlens.pores.training.drawing import draw_end_grain

CLEAR_SPECIES = 100_002


@pytest.fixture
def masked(tmp_path):
    for specimen in range(4):
        picture, pores = draw_end_grain(CLEAR_SPECIES, specimen, side=256, porous=True)
        write_picture(tmp_path / f"images/{specimen}.png", picture)
        write_picture(tmp_path / f"masks/{specimen}.png", np.dstack([pores > 0] * 3).astype(np.uint8) * 255)
    return tmp_path


def test_writes_an_overlay_and_a_table(cli, masked):
    photo = masked / "images/0.png"
    run = cli("pores", photo, "--scale", 0.01, "--out", masked / "out", "--json", "--csv", masked / "all.csv")
    (record,) = run.records
    rows = list(csv.DictReader((masked / "out/0.pores.csv").read_text("utf-8-sig").splitlines()))
    assert (run.status, run.err, record["porous"], record["count"]) == (0, "", True, len(rows))
    whole = [float(row["diameter_um"]) for row in rows if row["at_edge"] == "False"]
    assert record["mean_diameter_um"] == pytest.approx(np.mean(whole), abs=0.1)
    assert (abs(read_picture(masked / "out/0.pores.jpg") - read_picture(photo).astype(int)) > 60).mean() > 0.005
    assert str(record["per_mm2"]) in (masked / "all.csv").read_text("utf-8-sig")


def test_without_a_scale_and_with_a_bad_file(cli, masked):
    (masked / "images/bad.jpg").write_text("no")
    run = cli("pores", masked / "images", "--json")
    assert (run.status, len(run.records)) == (1, 4)
    assert (run.records[0]["per_mm2"], run.records[0]["mean_diameter_um"]) == (None, None)
    assert "bad.jpg" in run.err
    assert "Give --scale" in run.err
    assert "diameter, px" in cli("pores", masked / "images/0.png").out


def test_a_blurred_photo_is_refused_unless_forced(cli, masked):
    Image.open(masked / "images/0.png").filter(ImageFilter.GaussianBlur(3)).save(blurred := masked / "blurred.png")
    run = cli("pores", blurred)
    assert (run.status, run.out, "too blurred" in run.err) == (1, "", True)
    assert cli("pores", blurred, "--force").status == 0


def test_training_scores_on_a_photo_kept_back_and_the_model_runs(cli, masked):
    (masked / "masks/3.png").unlink()
    run = cli("train", "pores", masked, "--out", masked / "m.woodlens", "--minutes", 0.01)
    assert (run.status, "3.png: it has no mask" in run.err) == (1, True)
    manifest = load_model(masked / "m.woodlens").manifest
    assert (manifest.training["photos"], manifest.scores["photos"]) == (2, 1)
    assert manifest.scores["f1"] > 0.7
    assert cli("pores", masked / "images/3.png", "--model", masked / "m.woodlens", "--json").records[0]["porous"]


def test_segnet_keeps_the_papers_clean_up_at_its_resolution(cli, masked):
    options = ["--method", "segnet-narrow", "--set", "beta=3", "--minutes", 0.002]
    assert cli("train", "pores", masked, "--out", masked / "m.woodlens", *options).status == 0
    settings = load_model(masked / "m.woodlens").manifest.settings
    step = settings["working_side"] / np.sqrt(1600 * 1200)
    assert (settings["least_area"], settings["erosion"]) == pytest.approx((100 * step**2, 3 * step), rel=0.02)


@pytest.mark.parametrize(
    ("mask", "message"),
    [(np.zeros((256, 256)), "no usable mask"), (np.ones((256, 256)), "make the wood black"), (np.eye(9), "9 x 9")],
)
def test_useless_masks_stop_the_training(cli, masked, mask, message):
    for path in masked.glob("masks/*"):
        Image.fromarray(mask.astype(np.uint8)).save(path)
    run = cli("train", "pores", masked, "--out", masked / "m.woodlens")
    assert (run.status, message in run.err) == (2, True)


@pytest.mark.parametrize(
    ("out", "status", "message"),
    [("masks/0.png", 2, "is an input"), ("masks/0.png/m.woodlens", 2, "m.woodlens cannot be written")],
)
def test_a_wrong_output_stops_the_training_before_it_starts(cli, masked, out, status, message):
    before = (masked / "masks/0.png").read_bytes()
    run = cli("train", "pores", masked, "--out", masked / out, "--minutes", 0.002)
    assert (run.status, message in run.err, "Training" in run.err) == (status, True, False)
    assert (masked / "masks/0.png").read_bytes() == before


def test_methods_are_compared_on_the_same_photo_and_a_bad_one_is_named_once(cli, masked):
    (masked / "masks/3.png").unlink()
    run = cli("compare", masked, "--methods", "default,segnet-narrow", "--minutes", 0.002, "--json")
    assert [(record["method"], record["photos"]) for record in run.records] == [("default", 1), ("segnet-narrow", 1)]
    assert (run.status, run.err.count("it has no mask")) == (1, 1)
