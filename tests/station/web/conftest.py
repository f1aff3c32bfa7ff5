import os
import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from benchmarks.station_rig import drawn_board
from tests.drawn_bark import write_forest
from tests.drawn_specimens import spectrum, write_spectrum
from woodlens import train_classifier
from woodlens.io.images import encode_picture
from woodlens.station.setup import Setup
from woodlens.station.web import create_app, serving
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access

CHROMIUM = os.environ.get("WOODLENS_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
WAIT_MS = 120_000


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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium: apt-get install chromium, or set WOODLENS_CHROMIUM")
    camera = tmp_path_factory.mktemp("camera") / "board.mjpeg"
    camera.write_bytes(encode_picture(np.ascontiguousarray(np.rot90(drawn_board())), ".jpg") * 2)
    switches = ["--disable-gpu", "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=[*switches, f"--use-file-for-fake-video-capture={camera}"],
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def faults():
    """Console errors, dialogs and requests to other addresses. Any that a test does not take out fail it."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, make_app, models, faults):
    """Opens the station in a browser of its own, as another person would."""
    with ExitStack() as stack:
        address = stack.enter_context(serving(make_app(models=models), "127.0.0.1", 0))

        def open_page(width=1280):
            viewport = {"width": width, "height": 1000 if width > 600 else 750}
            context = stack.enter_context(browser.new_context(base_url=address, viewport=viewport))
            context.set_default_timeout(WAIT_MS)
            opened = context.new_page()
            opened.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
            opened.on("pageerror", lambda error: faults.append(error))
            opened.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.dismiss()))
            opened.on("request", lambda sent: faults.append(sent.url) if address not in sent.url else None)
            return opened

        yield open_page


@pytest.fixture
def page(request, new_page):
    return new_page(getattr(request, "param", 1280))
