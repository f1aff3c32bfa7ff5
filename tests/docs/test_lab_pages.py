import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import woodlens
from tests.drawn_specimens import photo, spectrum, write_spectrum
from tests.manual import run_examples
from woodlens.io.images import write_picture
from woodlens.pores.training.drawing import draw_end_grain

DRAWN_AS = {"Tectona grandis": "teak", "Milicia excelsa": "iroko"}
SIDE = 256
# In place of the pretrained network, which would have to be downloaded.
EVIDENCE = "lbp+spectrum"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nir").mkdir()


def draw_specimen(picture, readings, species, number):
    if picture:
        write_picture(picture, photo(species, number, SIDE))
    for repeat, reading in enumerate(readings):
        write_spectrum(reading, spectrum(species, number + 20 * repeat))


def test_the_how_to_ends_in_a_report(cli):
    def adapt(arguments):
        return arguments + ["--method", "fusion", "--set", f"evidence={EVIDENCE}"] * (arguments[0] == "train")

    def draw_collection(example):
        more = [
            f"photos/{kind}{n}.jpg,nir/{kind}{n}.txt,{name},{kind}{n}" for name, kind in DRAWN_AS.items() for n in "123"
        ]
        lines = [*example.splitlines(), *more]
        for number, row in enumerate(csv.DictReader(lines)):
            draw_specimen(row["image"], row["spectrum"].split("|"), DRAWN_AS[row["species"]], number)
        Path("collection.csv").write_text("\n".join(lines))

    draw_specimen("photos/w101.jpg", ["nir/w101a.txt"], "teak", 0)
    for piece, species in (("piece1", "teak"), ("piece2", "iroko")):
        draw_specimen(f"lot17/{piece}/end.jpg", [f"lot17/{piece}/nir.txt"], species, 50)
    run_examples("docs/howto/lab.md", cli, adapt=adapt, csv=draw_collection)
    rows = csv.DictReader(Path("lot17.csv").read_text("utf-8-sig").splitlines())
    assert [row["best_candidate"] for row in rows] == list(DRAWN_AS)
    assert Path("lot17.html").read_text("utf-8").count("Declared as <b>Tectona grandis") == 2


def test_the_reference_runs(cli):
    def adapt(arguments):
        if "--drawn" in arguments:
            return [*arguments, "--drawn", 4, "--minutes", 0.002]
        return arguments + ["--minutes", 0.002] * (arguments[0] == "train")

    picture, pores = draw_end_grain(100_002, side=SIDE, porous=True)
    write_picture("masked/images/a.png", picture)
    write_picture("masked/masks/a.png", np.dstack([pores > 0] * 3).astype(np.uint8) * 255)
    shutil.copytree("masked/images", "photos")
    draw_specimen("teak.jpg", ["teak.txt", "nir/a.txt"], "teak", 50)
    taught = [
        woodlens.Sample(photo(kind, n, SIDE), name, f"{kind}{n}", spectra=(spectrum(kind, n),))
        for name, kind in DRAWN_AS.items()
        for n in range(5)
    ]
    woodlens.train_classifier(taught, "lab.woodlens", method="fusion", settings={"evidence": EVIDENCE})
    for page in ("pores", "spectra", "lab"):
        run_examples(f"docs/{page}.md", cli, adapt=adapt)
    assert Path("measured/teak.pores.csv").exists()
    assert "Declared as <b>Tectona grandis" in Path("teak.html").read_text("utf-8")
    assert woodlens.read_spectra("all.csv")[0].y_unit == "absorbance"
