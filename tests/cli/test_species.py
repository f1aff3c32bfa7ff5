import csv
import json
import re
import zipfile

import pytest

import woodlens
from tests.drawn_bark import bark, write_forest
from woodlens.io.images import write_picture
from woodlens.io.model_file import Manifest, ModelFile, load_model, save_model

NAMES = {"furrowed": "Дуб", "banded": "=白樺", "grainy": "beech & [b]"}


@pytest.fixture
def data(tmp_path):
    return write_forest(tmp_path / "лес", names=NAMES)


@pytest.fixture
def model(data, tmp_path):
    woodlens.train_classifier(data, tmp_path / "model.woodlens", method="glcm:linear")
    return tmp_path / "model.woodlens"


def test_train_prints_rules_and_ends_with_the_accuracy_that_it_stores(cli, data, tmp_path):
    run = cli("train", "classifier", data, "--out", tmp_path / "m", "--method", "bark-tree")
    accuracy = load_model(tmp_path / "m").manifest.scores["accuracy"]
    assert run.status == 0
    assert re.search(r"IF \w+ [<>]=? .* THEN Дуб", run.out)
    assert f"accuracy: {accuracy:.1%} on 27 of 27 photos, by group" in run.out.splitlines()[-1]


def test_train_with_a_pairing_and_settings(cli, data, tmp_path):
    pairing = ("--features", "first-order,lbp", "--reduction", "fisher", "--learner", "fuzzy", "--set", "terms=3")
    run = cli("train", "classifier", data, "--out", tmp_path / "m", *pairing, "--explain", tmp_path / "rules", "--json")
    assert [record["method"] for record in run.records] == ["first-order+lbp:fisher:fuzzy"]
    assert "(low, medium, high)" in (tmp_path / "rules").read_text(encoding="utf-8")


def test_an_unreadable_photo_is_named_and_skipped(cli, data, tmp_path):
    (data / "Дуб/torn.jpg").write_bytes(b"\xff\xd8 not the rest")
    trained = cli("train", "classifier", data, "--out", tmp_path / "m", "--method", "lbp")
    identified = cli("identify", data / "Дуб", "--model", tmp_path / "m", "--json")
    for run in (trained, identified):
        assert (run.status, run.err.count("torn.jpg")) == (1, 1)
    assert len(identified.records) == 9


def test_identify_prints_the_contracts_keys_and_safe_csv(cli, model, tmp_path):
    write_picture(tmp_path / "new.png", bark("banded", 50))
    (record,) = cli("identify", tmp_path / "new.png", "--model", model, "--json", "--csv", tmp_path / "out.csv").records
    probabilities = [candidate["probability"] for candidate in record["candidates"]]
    assert (record["source"], record["label"]) == (str(tmp_path / "new.png"), "=白樺")
    assert 0 < record["familiarity"] <= 1
    assert probabilities == sorted(probabilities, reverse=True)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["label"] == "'=白樺"
    assert "=白樺" in cli("identify", tmp_path / "new.png", "--model", model).out


def test_evaluate_writes_one_page_with_the_mistakes_and_names_as_text(cli, model, tmp_path):
    new = write_forest(tmp_path / "new", names=NAMES, trees=None, first_seed=50)
    rows = [f"{name}/{number}.png,{name}" for name in NAMES.values() for number in range(3)]
    rows[0], rows[-1] = "Дуб/0.png,=白樺", "beech & [b]/2.png,<script>alert(1)</script>"
    (new / "labels.csv").write_text("\n".join(["file,label", *rows]), encoding="utf-8")
    run = cli("evaluate", new / "labels.csv", "--model", model, "--json", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (run.records[0]["accuracy"], run.records[0]["strangers"]) == (7 / 8, 1)
    assert "<b>=白樺</b> taken for <b>Дуб</b>" in page
    assert ("&lt;script&gt;" in page, "<script" in page) == (True, False)
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_compare_tests_each_pair_on_the_same_photos(cli, data, tmp_path):
    methods = ("--methods", "glcm:linear, first-order:tree", "--set", "max-depth=1")
    good, stump = cli("compare", data, *methods, "--json", "--report", tmp_path / "page.html").records
    (versus,) = good["versus"]
    assert (good["accuracy"], good["kappa"], good["photos"], stump["photos"]) == (1, 1, 27, 27)
    assert versus["accuracy_gain"] == pytest.approx(1 - stump["accuracy"])
    assert versus["z"] == -stump["versus"][0]["z"] > 1.96
    assert "glcm:linear over first-order:tree" in cli("compare", data, *methods).out


def test_methods_lists_each_with_its_settings(cli):
    listed = {record["method"]: record for record in cli("methods", "--json").records if record["task"] == "classifier"}
    assert {"default", "fast", "bark-tree", "bark-fuzzy", "lbp"} <= set(listed)
    assert listed["bark-fuzzy"]["settings"]["components"] == 20
    assert listed["fast"]["settings"]["backbone"] != listed["default"]["settings"]["backbone"]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def for_another_task(path):
    save_model(path, ModelFile(Manifest(task="pores", method="default", classes=[])))


def without_its_arrays(path):
    manifest = load_model(path).manifest.model_dump()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))


@pytest.mark.parametrize("spoil", [cut_short, for_another_task, without_its_arrays])
@pytest.mark.parametrize("command", ["identify", "evaluate"])
def test_a_wrong_model_file_gets_one_line(cli, data, model, command, spoil):
    spoil(model)
    run = cli(command, data, "--model", model)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert model.name in run.err


def test_no_output_replaces_a_photo(cli, data, model, tmp_path):
    photo = data / "Дуб/furrowed 0/0.png"
    before = photo.read_bytes()
    train = ("train", "classifier", data, "--method", "lbp", "--out")
    for arguments in (
        (*train, photo),
        (*train, tmp_path / "m", "--explain", photo),
        ("identify", data, "--model", model, "--csv", photo),
        ("evaluate", data, "--model", model, "--report", photo),
    ):
        assert (cli(*arguments).status, photo.read_bytes()) == (2, before)


def test_a_run_without_an_answer_leaves_the_last_csv(cli, model, tmp_path):
    (tmp_path / "species.csv").write_text("earlier answers")
    run = cli("identify", tmp_path / "mistyped", "--model", model, "--csv", tmp_path / "species.csv")
    assert (run.status, (tmp_path / "species.csv").read_text()) == (1, "earlier answers")
