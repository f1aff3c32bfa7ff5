import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.drawn_bark import bark, write_forest
from tests.labelled_boards import write_boards
from tests.manual import ROOT, run_examples
from tests.scenes import belt_picture
from tests.tiny_backbone import write_backbone
from woodlens.io.images import write_picture
from woodlens.ml.training import pretrained
from woodlens.pores.training.drawing import draw_end_grain


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return Path(write_backbone(tmp_path_factory.mktemp("stand-in") / "network", "test_resnet"))


@pytest.fixture(autouse=True)
def offline(stand_in, tmp_path, monkeypatch):
    """Every download is the stand-in, so it has a cache of its own."""
    monkeypatch.setattr(pretrained, "try_to_load_from_cache", lambda _, file, revision: str(stand_in / file))
    monkeypatch.setenv("WOODLENS_CACHE", str(stand_in.parent / "cache"))
    monkeypatch.chdir(tmp_path)


def test_the_foresters_job(cli):
    kinds = {"Quercus robur": "furrowed", "Betula pendula": "banded"}
    surveyed = iter(["furrowed", "banded", "grainy"])

    def write_table(text):
        rows = list(csv.DictReader(text.splitlines()))
        Path("known.csv" if "species" in rows[0] else "survey.csv").write_text(text)
        for row in rows:
            kind = kinds.get(row.get("species")) or next(surveyed)
            for name in (row[f"photo {number}"] for number in "123"):
                write_picture(Path("photos", name), bark(kind, int(name[4:8])))

    trained, _ = run_examples("docs/howto/forester.md", cli, csv=write_table)
    answers = csv.DictReader(Path("species.csv").read_text("utf-8-sig").splitlines())
    assert trained.out.endswith("on 12 of 12 photos, by group.\n")
    assert [(row["source"], row["label"]) for row in answers] == [
        ("plot C, tree 1", "Quercus robur"),
        ("plot C, tree 2", "Betula pendula"),
        ("plot D, tree 1", ""),
    ]


def test_the_readme(cli):
    shutil.copytree(ROOT / "examples", "examples")
    write_picture("board.jpg", belt_picture())
    for number, frame in enumerate(np.array_split(np.repeat(np.repeat(belt_picture(), 3, 0), 8, 1), 4)):
        write_picture(f"scans/{number}.jpg", frame)
    write_forest(Path("bark-photos"), trees=2, photos=2)
    write_forest(Path("new-photos"), trees=1, photos=1, first_seed=50)
    write_picture("end-grain.jpg", draw_end_grain(100_002, side=384, porous=True)[0])
    # The station's own tests start it.
    runs = run_examples("README.md", cli, adapt=lambda arguments: None if arguments == ["serve"] else arguments)
    assert (len(runs), len(runs[1].records[0]["defects"])) == (5, 3)


def test_the_reference(cli):
    photos = write_forest(Path("photos"), trees=2, photos=2).rglob("*.png")
    rows = [f"{photo},{photo.parts[1]},{photo.parts[2]}" for photo in photos]
    Path("samples.csv").write_text("\n".join(["file,species,tree", *rows]))
    for folder in ("new", "other-forest"):
        write_forest(Path(folder), trees=1, photos=2, first_seed=50)
    run_examples("docs/species.md", cli)
    assert "bark-fuzzy" in Path("compared.html").read_text("utf-8")


def test_the_bark_texture_page(cli):
    write_forest(Path("photos"))
    run_examples("docs/methods/bark-texture.md", cli)
    assert "THEN furrowed" in Path("rules.txt").read_text("utf-8")


def test_the_cross_layer_page(cli):
    labels = write_boards(Path("my-boards"), range(4)) / "labels.json"
    document = json.loads(labels.read_text())
    kinds = ("live_knot", "dead_knot", "cracked_knot", "missing_knot")
    document["categories"] = [{"id": number, "name": kind} for number, kind in enumerate(kinds)]
    for number, annotation in enumerate(document["annotations"]):
        annotation["category_id"] = number % len(kinds)
    labels.write_text(json.dumps(document))

    def shorten(arguments):
        return arguments if arguments[0] == "crops" else [*arguments, "--set", "epochs=2"]

    *_, compared = run_examples("docs/methods/cross-layer-cnn.md", cli, adapt=shorten)
    assert "cross-layer-cnn over default" in compared.out
