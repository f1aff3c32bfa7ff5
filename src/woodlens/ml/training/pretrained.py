"""The one place that downloads pretrained networks. They come from Hugging Face, and stay in its cache."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

import timm
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from woodlens.core import Log, UsageError

# The revisions that woodlens was measured with. The manual lists their licences.
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/inception_resnet_v2.tf_in1k": "836b07d7d599da247de92f148c7a07fda18afced",
    "timm/inception_v3.tv_in1k": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": "331fb803779522b685cf942e15f914fb6741c1eb",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
PATIENCE_S = 15


def download(name: str, files: Sequence[str], log: Log, *, way_out: str = "") -> list[Path]:
    """The paths of a network's files. Nothing is asked of the network if the cache has them.

    `way_out` is another thing that the user can do if they cannot be had.
    """
    revision = REVISIONS.get(name)
    try:
        paths = {file: try_to_load_from_cache(name, file, revision=revision) for file in files}
        if missing := [file for file, path in paths.items() if not isinstance(path, str)]:
            log(f"Downloading {name} from Hugging Face. This happens once.")
        for file in missing:
            _await_answer(hf_hub_url(name, file, revision=revision))
            paths[file] = hf_hub_download(name, file, revision=revision)
    except Exception as error:  # Which errors it raises depends on its HTTP client.
        cause = f"no answer in {PATIENCE_S} seconds" if "Timeout" in type(error).__name__ else type(error).__name__
        folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
        raise UsageError(
            f"{name} could not be downloaded from Hugging Face ({cause}): check the name and the connection, "
            f"{way_out and way_out + ', '}or copy {folder} from a computer that has it"
        ) from error
    return [Path(str(path)) for path in paths.values()]


def timm_weights(name: str) -> dict[str, object]:
    """The `pretrained_cfg_overlay` that makes timm load a network's weights from `download`."""
    config = timm.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        raise UsageError(f"the network {name} has no weights on Hugging Face: choose another")
    log = logging.getLogger("woodlens").warning
    (file,) = download(config.hf_hub_id, [config.hf_hub_filename or "model.safetensors"], log)
    return {"file": str(file), "custom_load": False}


def _await_answer(url: str) -> None:
    """Ask about a file once. `hf_hub_download` itself would try again for minutes where nothing answers."""
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(get_hf_file_metadata(url, timeout=PATIENCE_S))
        except Exception as error:
            answer.set_exception(error)

    # The request's own timeout leaves out the name lookup, and starts afresh for each of the host's addresses.
    threading.Thread(target=ask, daemon=True).start()
    answer.result(PATIENCE_S)
