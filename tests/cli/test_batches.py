"""No failure of one input, or of the terminal, costs a batch its other results."""

import csv
import itertools
import os
import pkgutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import woodlens
from tests.scenes import PIXEL_MM, belt_picture
from woodlens.io import write_picture
from woodlens.pores.training.drawing import draw_end_grain


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    noise = np.random.default_rng(0).integers(0, 60, (6, 48, 48, 3), np.uint8)
    samples = [woodlens.Sample(each + grey, name) for each in noise for name, grey in [("ash", 160), ("walnut", 40)]]
    path = tmp_path_factory.mktemp("model") / "m.woodlens"
    woodlens.train_classifier(samples, method="first-order:linear", cache=False).model.save(path)
    return path


@pytest.fixture
def batch(tmp_path, request):
    """Writes pictures that suit a command, and gives the arguments that run it on them."""

    def make(command, names=("1", "2", "3"), folder="in"):
        picture = belt_picture() if command == "inspect" else draw_end_grain(100_002, 0, side=256, porous=True)[0]
        for name in names:
            write_picture(tmp_path / folder / f"{name}.jpg", picture)
        options = ["--model", request.getfixturevalue("classifier")] if command == "identify" else ["--scale", PIXEL_MM]
        return [command, tmp_path / folder, *options, "--csv", tmp_path / "all.csv"]

    return make


def sources_in(table):
    return {Path(row["source"]).stem for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())}


def start(arguments, **streams):
    return subprocess.Popen([sys.executable, "-m", "woodlens", *map(str, arguments)], **streams)


@pytest.mark.parametrize("fault", [IndexError("odd"), MemoryError(), woodlens.UsageError("score is 2")])
@pytest.mark.parametrize(
    ("command", "step", "rows"),
    [
        ("inspect", "woodlens.boards.inspection:view_boards", 2),
        ("inspect", "woodlens.boards.inspection:judge", 2),
        ("inspect", "woodlens.boards:draw", 3),
        ("inspect --db", "woodlens.station.store.writing:_with_cut_plan", 2),
        ("pores", "woodlens.pores:measure_pores", 2),
        ("pores", "woodlens.pores.outputs:draw_pores", 3),
        ("identify", "woodlens.species.identifier:Identifier.examine", 2),
        ("identify", "woodlens.species.identifier:Identifier.answer", 2),
    ],
)
def test_an_unexpected_error_costs_only_its_input(cli, batch, tmp_path, monkeypatch, command, step, rows, fault):
    arguments = batch(command.split()[0]) + ["--out", tmp_path / "out"] * (command != "identify")
    real, calls = pkgutil.resolve_name(step), itertools.count()

    def fail_once(*given, **keywords):
        if next(calls) == 1:
            raise fault
        return real(*given, **keywords)

    monkeypatch.setattr(step.replace(":", "."), fail_once)
    run = cli(*arguments, *["--db", tmp_path / "h.db"] * ("--db" in command))
    assert (run.status, len(sources_in(tmp_path / "all.csv"))) == (1, rows)
    (line,) = (line for line in run.err.splitlines() if not line.startswith("Wrote"))
    assert line.startswith(str(tmp_path / "in"))
    assert ("not enough memory" if isinstance(fault, MemoryError) else str(fault)) in line


@pytest.mark.parametrize("command", ["inspect", "pores"])
def test_the_longest_names_get_their_pictures(cli, batch, tmp_path, command):
    names = ["a" * 250 + "1", "a" * 250 + "2", "木" * 83]
    assert cli(*batch(command, names), "--out", tmp_path / "out").status == 0
    assert (sources_in(tmp_path / "all.csv"), len(list(tmp_path.glob("out/*.jpg")))) == (set(names), 3)


@pytest.mark.parametrize(("command", "endings"), [("inspect", ["woodlens.jpg"]), ("pores", ["pores.jpg", "pores.csv"])])
def test_runs_share_a_folder_and_replace_only_their_own_pictures(cli, batch, tmp_path, command, endings):
    for folder in ("monday", "tuesday", "tuesday", "monday"):
        run = cli(*batch(command, ["1"], folder), "--out", tmp_path / "out")
        assert (run.status, "1-2." in run.err) == (0, folder == "tuesday")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {f"{stem}.{ending}" for stem in ("1", "1-2") for ending in endings}


@pytest.mark.parametrize("command", ["inspect", "pores", "identify"])
def test_a_table_that_cannot_be_written_stops_the_run_before_any_work(cli, batch, tmp_path, command):
    run = cli(*batch(command)[:-1], tmp_path / ("a" * 300), "--json")
    assert (run.status, run.out, "cannot be written" in run.err) == (2, "", True)


@pytest.mark.parametrize(
    ("command", "options"), [("inspect", ["--json"]), ("inspect", []), ("pores", ["--json"]), ("identify", ["--json"])]
)
def test_a_closed_pipe_does_not_cost_the_table(batch, tmp_path, command, options):
    arguments = batch(command) + options
    reading, writing = os.pipe()
    os.close(reading)
    with start(arguments, stdout=writing, stderr=writing) as process:
        os.close(writing)
    assert (process.returncode, sources_in(tmp_path / "all.csv")) == (0, {"1", "2", "3"})


def test_a_closed_pipe_quietly_ends_a_run_that_writes_no_file(batch, tmp_path):
    arguments = batch("inspect")[:-2]
    (tmp_path / "in" / "4-never-reached.jpg").touch()
    with start([*arguments, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_reported_after_the_table_is_written(batch, tmp_path):
    with Path("/dev/full").open("wb") as full, start(batch("inspect"), stdout=full, stderr=subprocess.PIPE) as process:
        assert (process.stderr.read().startswith(b"standard output: "), process.wait()) == (True, 1)
    assert sources_in(tmp_path / "all.csv") == {"1", "2", "3"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_a_request_to_stop_leaves_no_partial_file_and_keeps_the_old_table(batch, tmp_path):
    (tmp_path / "all.csv").write_text("old")
    arguments = [*batch("inspect", range(100)), "--coco", tmp_path / "c.json", "--out", tmp_path / "out", "--json"]
    with start(arguments, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        process.stdout.read()
    assert process.returncode == 128 + signal.SIGTERM
    assert (list(tmp_path.rglob(".*")), (tmp_path / "all.csv").read_text()) == ([], "old")


def test_an_unexpected_error_costs_only_its_spectrum_or_its_plan(cli, tmp_path, monkeypatch):
    def failing_on_odd(real):
        return lambda first, *more, **keywords: 1 / 0 if "odd" in first.source else real(first, *more, **keywords)

    for name in ("odd", "sound"):
        (tmp_path / f"{name}.txt").write_text("".join(f"{400 + x},0.{x}\n" for x in range(1, 9)))
        with (tmp_path / "saved.jsonl").open("a") as file:
            print(f'{{"source": "{name}", "length_mm": 900, "width_mm": 90, "defects": []}}', file=file)
    (tmp_path / "bill.csv").write_text("part,length_mm,value\nrail,400,1\n")
    monkeypatch.chdir(tmp_path)
    for step, arguments in (
        ("woodlens.species.preprocess_spectrum", ["spectra", "odd.txt", "sound.txt"]),
        ("woodlens.boards.judge", ["cut", "saved.jsonl", "--cut-bill", "bill.csv"]),
    ):
        monkeypatch.setattr(step, failing_on_odd(pkgutil.resolve_name(step)))
        run = cli(*arguments, "--json")
        assert (run.status, [Path(record["source"]).stem for record in run.records]) == (1, ["sound"])
        assert "ZeroDivisionError" in run.err
