"""Teaching and identifying species from barkvn20's photos. The first run downloads the two pretrained networks."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

import numpy as np

import woodlens
from woodlens.io.images import read_picture, write_picture
from woodlens.io.samples import read_samples
from woodlens.io.tables import csv_writer
from workloads import DATA, Workload, command

Work = Callable[[], object]

PHONE_WIDTH, PHONE_HEIGHT = 4032, 3024
# One photo of each group of 15 species.
TAUGHT = 60


def workloads(scratch: Path) -> Iterator[Workload]:
    for job, interface, usual, unit, prepare in (
        ("identify 12 MP phone photos, `default`", "command", 1, "photo", phone_photos_by_command),
        ("identify 12 MP phone photos, `default` loaded", "Python", 1, "photo", phone_photos_in_python),
        ("identify small photos to a CSV, `default`", "command", 20, "files", partial(small_photos, "default")),
        ("identify small photos to a CSV, `fast`", "command", 100, "files", partial(small_photos, "fast")),
        ("identify small photos to a CSV, `bark-tree`", "command", 1000, "files", partial(small_photos, "bark-tree")),
        ("train a classifier, `default`, not its first use", "command", 25, "photos", train),
        ("evaluate a classifier with a report, `fast`", "Python", 50, "photos", evaluate),
        ("read a tree table with another computer's paths", "Python", 3000, "rows", read_tree_table),
    ):
        yield Workload(job, interface, usual, unit, partial(prepare, scratch))


@cache
def bark() -> list[woodlens.Sample]:
    """One photo of every group, then a second of each, and so on."""
    groups: dict[str | None, list[woodlens.Sample]] = {}
    for sample in read_samples(DATA / "species/barkvn20/samples.csv").samples:
        groups.setdefault(sample.group, []).append(sample)
    return [sample for turn in zip(*groups.values(), strict=True) for sample in turn]


@cache
def model(scratch: Path, method: str) -> Path:
    with mock.patch.dict(os.environ, WOODLENS_CACHE=str(scratch / "cache")):
        woodlens.train_classifier(bark()[:TAUGHT], scratch / method, method=method, tell=lambda _: None)
    return scratch / method


def copies(scratch: Path, photos: list[Path], count: float) -> Path:
    """`identify` keeps nothing between photos, so a repeated one costs as much as a new one."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, photo in enumerate(islice(cycle(photos), int(count))):
        shutil.copyfile(photo, folder / f"{number}.jpg")
    return folder


@cache
def phone_photo(scratch: Path) -> Path:
    """Tiled, since an enlarged photo would be quicker to decode than a real one."""
    tile = read_picture(bark()[0].photo)
    repeats = (PHONE_HEIGHT // tile.shape[0] + 1, PHONE_WIDTH // tile.shape[1] + 1, 1)
    write_picture(scratch / "phone.jpg", np.tile(tile, repeats)[:PHONE_HEIGHT, :PHONE_WIDTH])
    return scratch / "phone.jpg"


def phone_photos_by_command(scratch: Path, count: float) -> Work:
    return command("identify", copies(scratch, [phone_photo(scratch)], count), "--model", model(scratch, "default"))


def phone_photos_in_python(scratch: Path, count: float) -> Work:
    loaded = woodlens.Identifier.load(model(scratch, "default"))
    woodlens.identify(bark()[0], loaded)
    return partial(woodlens.identify, copies(scratch, [phone_photo(scratch)], count), loaded)


def small_photos(method: str, scratch: Path, count: float) -> Work:
    folder = copies(scratch, [sample.photo for sample in bark()], count)
    return command("identify", folder, "--model", model(scratch, method), "--csv", scratch / "species.csv")


def train(scratch: Path, count: float) -> Work:
    # The converted network is kept after the first use, and no photo's features are.
    model(scratch, "default")
    for networks in scratch.glob("cache/*/backbones"):
        shutil.copytree(networks, Path(os.environ["WOODLENS_CACHE"], networks.parent.name, networks.name))
    with csv_writer(scratch / "known.csv", ("photo", "species", "tree")) as write_row:
        for sample in bark()[: int(count)]:
            write_row((sample.photo, sample.label, sample.group))
    return command("train", "classifier", scratch / "known.csv", "--out", scratch / "trained")


def evaluate(scratch: Path, count: float) -> Work:
    # Afresh, since a sample remembers its photo's hash.
    samples = [woodlens.Sample(each.photo, each.label, each.group) for each in bark()[TAUGHT : TAUGHT + int(count)]]
    file = model(scratch, "fast")
    return lambda: woodlens.evaluate(samples, file, tell=lambda _: None).write_page(scratch / "report.html")


def read_tree_table(scratch: Path, count: float) -> Work:
    table = tree_table(scratch, int(count))

    def work() -> None:
        if failures := read_samples(table).failures:
            raise failures[0]

    return work


@cache
def tree_table(scratch: Path, rows: int) -> Path:
    """Each tree has a folder, in which its photos have the same five names."""
    table = scratch / f"survey-{rows}" / "trees.csv"
    with csv_writer(table, ("plot", "tree", "species", "photo")) as write_row:
        for row in range(rows):
            plot, tree, name = row // 200, row // 5 % 40, f"{row % 5}.jpg"
            (folder := table.parent / str(plot) / str(tree)).mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
            write_row((plot, tree, f"species {row // 5 % 23}", rf"D:\survey\{plot}\{tree}\{name}"))
    return table
