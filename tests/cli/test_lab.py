"""Photos and spectra together, end to end."""

import hashlib

import cv2
import numpy as np
import pytest

import woodlens
from tests.drawn_specimens import SPECIES, photo, spectrum, write_collection, write_specimen, write_spectrum
from woodlens.core.species import Sample
from woodlens.io.images import write_picture
from woodlens.io.model_file import load_model

QUICK = {"windows": 256, "centres": 8}
NEW = 50


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("collection"))


@pytest.fixture(scope="module")
def model(table):
    woodlens.train_classifier(table, table.with_name("m"), method="fusion", settings=QUICK, scale=0.01)
    return table.with_name("m")


@pytest.fixture(scope="module")
def vote(table):
    return woodlens.train_classifier(table, method="vote-fusion", settings=QUICK).model


def specimen(looks, reads=None, number=NEW):
    return Sample(looks and photo(looks, number), "", spectra=(spectrum(reads, number),) if reads else ())


def test_together_beats_each_alone(cli, table):
    methods = "fusion,bigd:linear,spectrum:linear,spectrum-svm"
    run = cli("compare", table, "--methods", methods, "--set", "windows=256", "--set", "centres=8", "--json")
    fused, *alone = (record["accuracy"] for record in run.records)
    assert "Left out, for lacking the photo or the spectrum" in run.err
    assert fused > 0.95
    assert 0.5 < min(alone) <= max(alone) < 0.9


def test_a_photo_and_a_spectrum_of_one_name_get_one_answer_that_shows_its_evidence(cli, model, tmp_path):
    write_specimen(tmp_path, "teak", NEW)
    (record,) = cli("identify", tmp_path, "--model", model, "--json").records
    assert (record["label"], len(record["photos"]), len(record["spectra"])) == ("teak", 1, 1)
    said = {each["kind"]: each["label"] for each in record["evidence"]}
    assert list(said) == ["pores", "bigd", "spectrum"]
    assert (said["bigd"] in ("teak", "iroko"), said["spectrum"] in ("teak", "ash")) == (True, True)
    assert "spectrum: " in cli("identify", tmp_path, "--model", model).out


@pytest.mark.parametrize(
    ("looks", "reads", "twins"), [("teak", None, {"teak", "iroko"}), (None, "teak", {"teak", "ash"})]
)
def test_with_one_input_missing_it_doubts_just_what_that_would_settle(model, looks, reads, twins):
    first, second = woodlens.identify(specimen(looks, reads), model)[0].candidates[:2]
    assert {first.label, second.label} == twins
    assert first.probability < 0.95
    assert first.probability + second.probability > 0.85


def test_a_refused_spectrum_is_named_and_the_photo_still_answers(cli, model, tmp_path):
    _, reading = write_specimen(tmp_path, "ash", NEW, "a")
    reading.write_text("\n".join(reading.read_text().splitlines()[:90]))
    (tmp_path / "t.csv").write_text("image,spectrum\na.png,a.csv")
    run = cli("identify", tmp_path / "t.csv", "--model", model, "--json", "--declared", "ash")
    (record,) = run.records
    assert (run.status, record["candidates"][0]["label"], record["spectra"]) == (1, "ash", [])
    assert record["declared"]["verdict"] == "cannot tell"
    assert "a.csv: it covers 340 to 692 nm, and 340 to 1096 nm is needed" in run.err


@pytest.mark.parametrize("by", ["auto", "folder", "all"])
@pytest.mark.parametrize("lines", [90, 0], ids=["too short", "unreadable"])
def test_a_refused_file_beside_the_photo_leaves_a_declaration_open(model, tmp_path, by, lines):
    picture, reading = write_specimen(tmp_path, "ash", NEW)
    reading.write_text("\n".join(reading.read_text().splitlines()[:lines]))
    (answer,) = woodlens.identify([picture, reading], model, by=by, declared="ash", on_error=lambda _: None)
    assert answer.declared.verdict == "cannot tell"
    assert f"{reading} could not be used" in answer.declared.reasons


def test_a_missing_file_in_a_table_is_held_against_its_own_specimen_alone(model, tmp_path):
    write_specimen(tmp_path, "ash", NEW, "a")
    rows = ["a.png,gone.spc,NA", "a.png,NA,NA", "a.png,a.csv,W1", "gone.png,,W1", "a.png,a.csv,W2"]
    (tmp_path / "t.csv").write_text("\n".join(["image,spectrum,specimen", *rows]))
    answers = woodlens.identify(tmp_path / "t.csv", model, on_error=lambda _: None)
    assert [answer.warnings for answer in answers] == [
        ["gone.spc could not be used"],
        [],
        ["gone.png could not be used"],
        [],
    ]


def test_the_vote_routes_by_porosity_and_survives_saving(vote, tmp_path):
    asked = [specimen("<b>pine", "<b>pine"), specimen("ash", "ash"), specimen(None, "iroko")]
    answers = woodlens.identify(asked, vote)
    assert [(each.candidates[0].label, len(each.evidence)) for each in answers] == [
        ("<b>pine", 2),
        ("ash", 3),
        ("iroko", 1),
    ]
    vote.save(tmp_path / "vote")
    assert woodlens.identify(asked, tmp_path / "vote") == answers


@pytest.mark.parametrize(
    ("sample", "options", "verdict", "reason"),
    [
        (specimen("iroko", "iroko"), {"declared": " IROKO"}, "consistent", "most like iroko"),
        (specimen("iroko", "iroko"), {"declared": "ash"}, "inconsistent", "more like iroko"),
        (specimen("iroko", "iroko"), {"declared": "oak"}, "cannot tell", "not taught"),
        (specimen("iroko", "iroko"), {"declared": "irokko"}, "cannot tell", "(it knows iroko)"),
        (specimen("iroko", "iroko"), {"declared": "iroko", "scale": 0.005}, "cannot tell", "another magnification"),
        (specimen("ash", "iroko"), {"declared": "ash"}, "cannot tell", "conflicts"),
        (specimen("wenge", "wenge"), {"declared": "ash"}, "cannot tell", "unlike anything"),
        (specimen("teak"), {"declared": "teak"}, "cannot tell", "decides nothing"),
    ],
)
def test_declared(model, sample, options, verdict, reason):
    check = woodlens.identify(sample, model, **options)[0].declared
    assert check.verdict == verdict
    assert reason in " ".join(check.reasons)


@pytest.mark.parametrize(("side", "shown"), [(96, 192), (384, 192), (192, 400)])
def test_another_magnification_is_noticed_without_a_scale(model, side, shown):
    picture = cv2.resize(photo("iroko", NEW, side), (shown, shown), interpolation=cv2.INTER_AREA)
    check = woodlens.identify(Sample(picture, "", spectra=(spectrum("iroko", NEW),)), model, declared="iroko")[
        0
    ].declared
    assert check.verdict == "cannot tell"
    assert "another magnification" in " ".join(check.reasons)


def test_a_species_that_was_taught_only_by_photo_is_not_ruled_out_by_a_spectrum():
    taught = [
        Sample(photo(name, at), name, spectra=() if name == "ash" else (spectrum(name, at),))
        for name in ("ash", "iroko", "<b>pine")
        for at in range(2)
    ]
    trained = woodlens.train_classifier(taught, method="vote-fusion", settings={"evidence": "lbp+spectrum"}).model
    check = woodlens.identify(spectrum("iroko", NEW), trained, declared="ash")[0].declared
    assert (check.verdict, check.reasons[-1]) == ("cannot tell", "the model was taught no spectrum of this species")


def test_the_report(cli, model, tmp_path):
    write_picture(picture := tmp_path / "photo.png", photo("iroko", NEW))
    reading = write_spectrum(tmp_path / "reading.txt", spectrum("iroko", NEW))
    options = ["--by", "all", "--declared", "ash", "--report", tmp_path / "r.html", "--csv", tmp_path / "r.csv"]
    assert "inconsistent" in cli("identify", picture, reading, "--model", model, *options).out
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for file in (picture, reading, model):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page
    assert (page.count("<section>"), page.count('src="data:image')) == (1, 3)
    assert f"{1 - load_model(model).manifest.scores['accuracy']:.1%}" in page
    assert ("&lt;b&gt;pine" in page, "<b>pine" in page) == (True, False)
    assert ",ash,inconsistent," in (tmp_path / "r.csv").read_text(encoding="utf-8-sig")


def test_the_default_fuses_a_table_of_both(table, monkeypatch):
    from woodlens.species.features.texture import LocalBinaryPatterns
    from woodlens.species.training import recipe

    # In place of the pretrained network, which would have to be downloaded.
    monkeypatch.setitem(recipe._MAKERS, "embedding", lambda training_set: [LocalBinaryPatterns()])
    trained = woodlens.train_classifier(table).model
    answers = woodlens.identify([specimen(name, name) for name in SPECIES], trained)
    assert [answer.candidates[0].label for answer in answers] == list(SPECIES)
    assert [each.kind for each in answers[0].evidence] == ["embedding", "spectrum"]


def test_evaluate_leaves_out_what_was_trained_on(cli, model, table):
    rows = [np.array([path.name for path in write_specimen(table.parent, name, NEW)] + [name]) for name in SPECIES]
    table.with_name("new.csv").write_text("\n".join(["image,spectrum,species", *map(",".join, rows), ",ash3.csv,ash"]))
    run = cli("evaluate", table.with_name("new.csv"), "--model", model, "--json")
    assert [run.records[0][key] for key in ("photos", "accuracy", "seen_in_training")] == [4, 1, 1]
