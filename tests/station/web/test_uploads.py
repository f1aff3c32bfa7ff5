import pytest
from fastapi.testclient import TestClient


@pytest.fixture
def client(make_app, models):
    with TestClient(make_app(models=models), "http://localhost") as opened:
        yield opened


def ask(client, model, *files, **fields):
    return client.post("/api/identify", files=[("files", file) for file in files], data={"model": model, **fields})


def test_only_the_folders_classifiers_can_be_chosen(client, models):
    assert [model["name"] for model in client.get("/api/models").json()] == ["bark.woodlens", "spectra.woodlens"]
    for name in ("notes.txt", "../models/bark.woodlens", str(models / "bark.woodlens")):
        assert ask(client, name, ("1.png", b"")).status_code == 404


def test_files_are_answered_apart_or_together_under_their_own_names(client, models):
    photos = [(path.name, path.read_bytes()) for path in sorted(models.with_name("photos").glob("grainy/*/*"))[:2]]
    apart = ask(client, "bark.woodlens", *photos, ("empty.png", b"")).json()
    assert [(answer["source"], answer["label"]) for answer in apart["answers"]] == [
        ("0.png", "grainy"),
        ("1.png", "grainy"),
    ]
    assert apart["errors"] == ["empty.png: the file is empty"]
    (joined,) = ask(client, "bark.woodlens", *photos, together=True).json()["answers"]
    assert joined["photos"] == ["0.png", "1.png"]


def test_the_wrong_kind_of_file_for_a_model_is_named(client, models):
    photo, reading = min(models.with_name("photos").glob("*/*/*")), models.with_name("spectra") / "teak" / "0.csv"
    for model, file in (("spectra.woodlens", photo), ("bark.woodlens", reading)):
        outcome = ask(client, model, (file.name, file.read_bytes())).json()
        assert (outcome["answers"], [error.split(":")[0] for error in outcome["errors"]]) == ([], [file.name])


def test_an_uploaded_table_does_not_reach_the_stations_files(client, models):
    table = f"file\n{min(models.with_name('photos').glob('*/*/*'))}\n"
    assert ask(client, "bark.woodlens", ("list.csv", table)).json()["answers"] == []
