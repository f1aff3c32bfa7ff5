import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from pycocotools.coco import COCO

import woodlens
from tests.scenes import KNOTS, PIXEL_MM, belt_picture, two_boards
from woodlens.io.images import read_picture, write_picture

SCALE = ("--scale", PIXEL_MM)


@pytest.fixture
def picture(tmp_path):
    write_picture(tmp_path / "a" / "1.jpg", belt_picture())
    return tmp_path / "a" / "1.jpg"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_the_promised_keys_and_equals_the_python_result(cli, picture):
    (record,) = cli("inspect", picture, *SCALE, "--json").records
    assert record.keys() >= {"source", "length_mm", "width_mm", "complete", "kinds_assessed", "defects", "grade"}
    assert record["grade"].keys() >= {"name", "reasons", "not_assessed"}
    assert record["defects"][0].keys() >= {"kind", "score", "along_mm", "across_mm", "size_mm", "box_px"}
    assert record == woodlens.inspect(picture, scale=PIXEL_MM).to_dict()


def test_nothing_is_written_unasked(cli, picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("inspect", picture, *SCALE)
    assert (run.status, run.err) == (0, "")
    assert "700 x 140 mm" in run.out
    assert sorted(tmp_path.rglob("*")) == [picture.parent, picture]


def test_bad_files_are_named_and_the_rest_are_done(cli, picture):
    folder = picture.parent
    (folder / "0-empty.jpg").touch()
    (folder / "2-cut.jpg").write_bytes(picture.read_bytes()[:9000])
    write_picture(folder / "3-dark.jpg", belt_picture() // 12)
    (folder / "._1.jpg").touch()
    run = cli("inspect", folder, folder / "gone.jpg", *SCALE, "--json")
    assert (run.status, [record["source"] for record in run.records]) == (1, [str(picture)])
    named = [line.removeprefix(str(folder))[1:].split(":")[0] for line in run.err.splitlines()]
    assert named == ["0-empty.jpg", "2-cut.jpg", "3-dark.jpg", "gone.jpg"]


def test_outputs_of_namesakes_stay_apart(cli, picture, tmp_path):
    write_picture(tmp_path / "b" / "1.jpg", belt_picture(flaws=()))
    write_picture(tmp_path / "b" / "1.png", belt_picture())
    for _ in range(2):
        run = cli(
            "inspect", tmp_path, *SCALE, "--out", tmp_path, "--csv", tmp_path / "d.csv", "--coco", tmp_path / "c.json"
        )
        assert run.status == 0
    assert len(list(tmp_path.rglob("*.woodlens.jpg"))) == 3
    assert len({row["source"] for row in rows(tmp_path / "d.csv")}) == 3
    coco = COCO(tmp_path / "c.json")
    assert [image["file_name"] for image in coco.imgs.values()] == ["a/1.jpg", "b/1.jpg", "b/1.png"]
    largest = max(coco.imgToAnns[1], key=lambda annotation: annotation["area"])
    middle = 30 + np.array([KNOTS[1].across_mm, KNOTS[1].along_mm]) / PIXEL_MM
    assert np.reshape(largest["segmentation"], (-1, 2)).mean(axis=0) == pytest.approx(middle, abs=6)


def test_an_output_never_overwrites_an_input(cli, picture):
    before = picture.read_bytes()
    run = cli("inspect", picture.parent, *SCALE, "--csv", picture)
    assert (run.status, picture.read_bytes()) == (2, before)
    assert "would be overwritten" in run.err


@pytest.mark.parametrize(
    "options",
    [
        ["--scale", "0"], ["--scale", "a,b"], ["--scale", "1", "--width-mm", "100"], ["--min-score", "2"],
        ["--rules", "nothing"], ["--model", "nothing"], ["--scale", "1", "--cut-bill", "nothing"], ["--faces", "top"],
    ],
)  # fmt: skip
def test_wrong_usage_is_one_line_before_any_work(cli, picture, options):
    run = cli("inspect", picture, *options)
    assert (run.status, run.out, len(run.err.splitlines())) == (2, "", 1)


def test_faces_are_judged_and_cut_together(cli, tmp_path):
    write_picture(tmp_path / "in" / "7_top.png", belt_picture(flaws=()))
    write_picture(tmp_path / "in" / "7_Bottom.png", belt_picture())
    write_picture(tmp_path / "in" / "8_top.png", belt_picture(flaws=()))
    (tmp_path / "bill.csv").write_text("part,length_mm,value\nlong,600,9\n=short,150,1\n")
    outputs = ("--saw-csv", tmp_path / "saw.csv", "--out", tmp_path / "out", "--json")
    run = cli(
        "inspect", tmp_path / "in", *SCALE, "--faces", "top,bottom", "--cut-bill", tmp_path / "bill.csv", *outputs
    )
    (piece,) = run.records
    assert (run.status, piece["cuts"]["value"], len(piece["other_faces"])) == (1, 2, 1)
    assert "8_top.png: the piece has no usable bottom face" in run.err
    assert [row["part"] for row in rows(tmp_path / "saw.csv")] == ["'=short"] * 2
    assert (tmp_path / "out" / "7_top.woodlens.jpg").exists()


def test_demo(cli, tmp_path):
    run = cli("demo", "--out", tmp_path)
    assert run.status == 0
    assert "drawn" in run.out
    assert "dead_knot" in run.out
    assert read_picture(tmp_path / "drawn-board.woodlens.jpg").shape[1] > 1000


def test_inspect_loads_nothing_heavy(picture):
    script = "import atexit, json, sys; atexit.register(lambda: print(json.dumps(list(sys.modules))))\n"
    script += "from woodlens.cli import main; main()"
    printed = subprocess.check_output([sys.executable, "-c", script, "inspect", picture, "--scale", "0.5"])
    loaded = set(json.loads(printed.splitlines()[-1]))
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "sklearn", "scipy", "pandas", "numba", "matplotlib", "sqlalchemy"}


def test_each_board_of_a_picture_gets_its_line_its_rows_and_its_picture(cli, tmp_path):
    source, table, coco = tmp_path / "pair.jpg", tmp_path / "defects.csv", tmp_path / "coco.json"
    write_picture(source, two_boards("belt", 120))
    run = cli("inspect", source, *SCALE, "--json", "--csv", table, "--coco", coco, "--out", tmp_path / "out")
    assert [(each["source"], each["number_in_picture"]) for each in run.records] == [(str(source), 1), (str(source), 2)]
    assert {row["number_in_picture"] for row in rows(table)} == {"1", "2"}
    assert len(json.loads(coco.read_text())["images"]) == 1
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["pair.board-1.woodlens.jpg", "pair.board-2.woodlens.jpg"]


@pytest.mark.parametrize(("size", "is_in_doubt"), [("47x145", False), ("2x6", False), ("47x95", True)])
def test_the_width_is_checked_against_the_nominal_size(cli, picture, size, is_in_doubt):
    (record,) = cli("inspect", picture, *SCALE, "--size", size, "--json").records
    assert any("nominal" in doubt for doubt in record["grade"]["not_assessed"]) == is_in_doubt


def test_a_scale_that_makes_a_sliver_of_the_picture_is_refused(cli, picture):
    run = cli("inspect", picture, "--scale", "0.000001,1")
    assert (run.status, "times as long as it is wide: check the scale" in run.err) == (1, True)
