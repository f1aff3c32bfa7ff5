"""Downloads, from a stand-in for Hugging Face on this computer."""

import hashlib
import re
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import timm
import torch
from huggingface_hub import constants
from safetensors.torch import save

from tests.drawn_bark import write_forest
from woodlens import UsageError
from woodlens.boards.training import networks
from woodlens.boards.training.backbones import TIMM_NAMES, timm_network
from woodlens.boards.training.locator import network as locator
from woodlens.ml.training import pretrained
from woodlens.pores.training.fit import VGG16
from woodlens.species.training.recipe import DEFAULT_BACKBONE, FAST_BACKBONE


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.events.append(self.path)
        if self.server.content is None:
            self.server.finished.wait()
            return
        self.send_response(200 if self.server.content else 404)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2].replace("main", "a" * 40))
        self.send_header("ETag", hashlib.sha256(self.server.content).hexdigest())
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It never answers until it is given content."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.events, server.finished = None, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in ("hf_hub_url", "hf_hub_download"):
            monkeypatch.setattr(pretrained, name, partial(getattr(pretrained, name), endpoint=address))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("WOODLENS_CACHE", str(tmp_path / "cache"))
        yield server
        server.finished.set()
        server.shutdown()


@pytest.mark.parametrize("name", [DEFAULT_BACKBONE, "maker/net"])
def test_a_download_is_announced_first_and_happens_once(hub, name):
    hub.content = b"weights"
    (path,) = pretrained.download(name, ["model.safetensors"], hub.events.append)
    assert path.read_bytes() == b"weights"
    assert hub.events[0] == f"Downloading {name} from Hugging Face. This happens once."
    assert set(hub.events[1:]) == {f"/{name}/resolve/{pretrained.REVISIONS.get(name, 'main')}/model.safetensors"}
    hub.events.clear()
    assert (pretrained.download(name, ["model.safetensors"], hub.events.append), hub.events) == ([path], [])


def test_training_gives_up_after_one_request_that_is_never_answered(hub, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "PATIENCE_S", 1)
    run = cli("train", "classifier", write_forest(tmp_path / "data"), "--out", tmp_path / "model")
    assert (run.status, len(hub.events)) == (2, 1)
    assert re.search(r"Downloading facebook/dinov2-small.*\n.*no answer in 1 seconds.*--backbone", run.err)


def test_a_detector_s_network_comes_the_same_way(hub, caplog):
    hub.content = b""
    with pytest.raises(UsageError, match=r"^timm/test_resnet\.r160_in1k could not be downloaded.*or copy"):
        timm_network("test_resnet", pretrained=True)
    assert "Downloading timm/test_resnet" in caplog.text
    published = timm.create_model("test_resnet")
    hub.content = save(published.state_dict())
    assert torch.equal(timm_network("test_resnet", pretrained=True).conv1[0].weight, published.conv1[0].weight)


def test_the_networks_that_woodlens_names_are_pinned_and_in_the_manual():
    from_timm = (networks.PRETRAINED, locator.PRETRAINED, VGG16, *TIMM_NAMES.values())
    named = {DEFAULT_BACKBONE, FAST_BACKBONE, *(f"timm/{name}" for name in from_timm)}
    assert named - pretrained.REVISIONS.keys() == {"timm/resnetv2_50.a1h_in1k"}
    manual = Path(__file__).parents[2].joinpath("docs/downloads.md").read_text("utf-8")
    for name in named:
        assert re.search(rf"`{name}`.*{pretrained.REVISIONS.get(name, 'not pinned')[:7]}", manual)
