from dataclasses import replace

import numpy as np
import pytest

import woodlens
from tests.drawn_specimens import X, photo, spectrum, write_spectrum
from woodlens.io.images import write_picture
from woodlens.io.samples import read_samples

KINDS = ("teak", "iroko", "<b>pine")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spectra")
    for kind in KINDS[:2]:
        (folder / kind).mkdir()
        for number in range(8):
            write_spectrum(folder / kind / f"{number}.txt", spectrum(kind, number))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    woodlens.train_classifier(folder, folder / "model")
    return folder / "model"


@pytest.mark.parametrize(
    "change",
    [
        lambda each: each.with_x_unit("cm-1").with_y_unit("absorbance"),
        lambda each: replace(each, y=each.y * 100),
        lambda each: replace(each, x=each.x[::-1], y=each.y[::-1] * 100, x_unit="x", y_unit="y"),
    ],
    ids=["converted", "percent", "percent without units"],
)
def test_the_same_reading_in_other_units_gets_the_same_answer(cli, model, tmp_path, change):
    reading = spectrum("iroko", 50)
    files = [write_spectrum(tmp_path / f"{at}.csv", each) for at, each in enumerate([reading, change(reading)])]
    plain, changed = cli("identify", *files, "--model", model, "--json").records
    assert plain["candidates"][0]["label"] == "iroko"
    assert changed["familiarity"] == pytest.approx(plain["familiarity"], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda each: replace(each, x=each.x + 100), "covers 440 to 1196 nm, and 340 to 1096 nm is needed"),
        (lambda each: replace(each, x_unit="cm-1"), "covers 9124.09 to 29411.8 nm"),
        (lambda each: replace(each, y_unit="counts"), "in counts, which cannot be converted"),
        (lambda each: replace(each.with_y_unit("absorbance"), y_unit="y"), "mirror image"),
    ],
)
def test_what_cannot_be_converted_is_refused(cli, model, tmp_path, change, message):
    run = cli("identify", write_spectrum(tmp_path / "s.csv", change(spectrum("teak", 50))), "--model", model)
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert message in run.err


def test_a_photo_is_refused_by_a_model_of_spectra(cli, model, tmp_path):
    write_picture(tmp_path / "a.png", photo("teak", 0))
    assert "a.png: the model needs a spectrum" in cli("identify", tmp_path / "a.png", "--model", model).err


def test_a_method_for_photos_refuses_spectra(cli, folder, tmp_path):
    run = cli("train", "classifier", folder, "--out", tmp_path / "m", "--method", "lbp")
    assert (run.status, "it has spectra" in run.err) == (2, True)


@pytest.mark.parametrize("method", ["default", "spectrum-svm", "spectrum:kernel-pca:svm"])
def test_a_wide_table_is_trained_on_and_identified(cli, tmp_path, method):
    lines = [",".join(["Wood species", "Tree", *map(str, X)])]
    lines += [
        ",".join([kind, f"{kind}{at // 2}", *map(str, spectrum(kind, at).y)]) for kind in KINDS for at in range(8)
    ]
    lines[5] = ",".join(lines[5].split(",")[:100] + [""] * (len(X) - 98))
    (table := tmp_path / "wide.csv").write_text("\n".join(lines))
    run = cli(
        "train", "classifier", table, "--out", tmp_path / "m", "--method", method, "--report", tmp_path / "r.html"
    )
    assert (run.status, "wide.csv, row 6: it covers 340 to 728 nm" in run.err) == (1, True)
    assert "100.0% on 23 of 23 spectra, by group" in run.out
    answers = cli("identify", table, "--model", tmp_path / "m", "--json").records
    assert [answer["candidates"][0]["label"] for answer in answers] == np.repeat(KINDS, 4).tolist()


def test_repeats_in_one_cell_are_averaged(folder, model):
    (folder / "repeats.tsv").write_text("spectrum\tspecies\nteak/0.txt; teak/1.txt\tteak\n")
    (sample,) = read_samples(folder / "repeats.tsv").samples
    mean = replace(sample.spectra[0], y=np.mean([spectrum("teak", at).y for at in (0, 1)], axis=0))
    both, averaged = woodlens.identify([sample, mean], model)
    assert (len(both.spectra), both.familiarity) == (2, averaged.familiarity)


def test_aspen_and_poplar_by_specimen(shared):
    model = woodlens.train_classifier(shared / "data/spectra/aspen-poplar/samples.csv").model
    scores = model.scores
    assert (scores["groups"], scores["photos"]) == (42, 282)
    assert scores["accuracy"] >= 0.98
    soil = woodlens.identify(shared / "data/spectra/formats/asd/soil.asd", model, declared=model.classes[0])[0]
    assert (soil.label, soil.declared.verdict) == (None, "cannot tell")
