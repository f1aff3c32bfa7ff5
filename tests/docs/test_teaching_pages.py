import shutil

import pytest

from tests.labelled_boards import count_steps, small_batches, write_boards
from tests.manual import run_examples

QUICK_NETWORK = ("--set", "restarts=1", "--set", "iterations=30")


def shorten(arguments):
    """The pretrained networks would have to be downloaded."""
    words = [word.removesuffix(",default") for word in arguments]
    if "faster-rcnn" in words:
        return [*words, "--set", "backbone=zf-net"]
    return [*words, *QUICK_NETWORK] if any(word.startswith("percentile-mlp") for word in words) else words


@pytest.mark.parametrize("page", ["teaching", "methods/faster-rcnn", "methods/percentile-mlp"])
def test_examples_run(page, cli, tmp_path, monkeypatch):
    # A clock that ends each training after two steps.
    count_steps(monkeypatch)
    monkeypatch.setattr("tests.labelled_boards.STEP_SECONDS", 1000 if "rcnn" in page else 200)
    monkeypatch.setattr("woodlens.boards.training.workflow._MOST_PAINTED", 2)
    small_batches(monkeypatch, 2)
    monkeypatch.chdir(tmp_path)
    write_boards(tmp_path / "my-boards", range(8))
    write_boards(tmp_path / "other-boards", [60])
    shutil.copytree("other-boards/images", "new-boards")
    assert run_examples(f"docs/{page}.md", cli, adapt=shorten)
