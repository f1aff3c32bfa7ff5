import pytest
from fastapi.testclient import TestClient

from tests.drawn_bark import write_forest
from tests.drawn_specimens import spectrum, write_spectrum
from woodlens import train_classifier
from woodlens.station.setup import Setup
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A models folder, beside the `photos` and `spectra` that its classifiers were taught from."""
    folder = tmp_path_factory.mktemp("taught")
    for kind in ("teak", "iroko"):
        (folder / "spectra" / kind).mkdir(parents=True)
        for number in range(8):
            write_spectrum(folder / "spectra" / kind / f"{number}.csv", spectrum(kind, number))
    train_classifier(folder / "spectra", folder / "models" / "spectra.woodlens")
    train_classifier(write_forest(folder / "photos"), folder / "models" / "bark.woodlens", method="lbp")
    (folder / "models" / "notes.txt").write_text("not a model")
    return folder / "models"


@pytest.fixture
def make_app(store, tmp_path):
    return lambda access=None, models=tmp_path: create_app(Station(store, Setup(), models), access or Access())


@pytest.fixture
def client(make_app):
    with TestClient(make_app(), "http://127.0.0.1:8000") as opened:
        yield opened
