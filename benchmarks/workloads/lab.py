"""Pores in real end grain, and real spectra with added noise, so that no two are alike."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import woodlens
from woodlens.io.images import read_picture, write_picture
from woodlens.io.samples import read_samples

from . import DATA, Workload, command

Work = Callable[[], object]


def workloads(scratch: Path) -> Iterator[Workload]:
    model, collection = scratch / "poplars.woodlens", DATA / "spectra/aspen-poplar/samples.csv"

    @cache
    def photo(megapixels: float) -> Path:
        picture = read_picture(DATA / "species/endgrain-amazon/Marinheiro.jpg")
        zoom = np.sqrt(megapixels * 1e6 / picture[..., 0].size)
        write_picture(path := scratch / f"{megapixels}.jpg", cv2.resize(picture, None, fx=zoom, fy=zoom))
        return path

    def batch(count: float) -> Work:
        photos = sorted((DATA / "species/endgrain-fips").rglob("*.jpg"))
        return command("pores", *photos[: int(count)], "--scale", 0.01, "--out", scratch / "marked")

    def readings(count: float) -> Iterator[tuple[woodlens.Sample, str, np.ndarray]]:
        rng, samples = np.random.default_rng(0), read_samples(collection).samples
        for number, sample in enumerate(islice(cycle(samples), int(count))):
            y = sample.spectra[0].y
            yield sample, f"{sample.group}-{number // len(samples)}", y + rng.normal(0, 1e-4, len(y))

    @cache
    def files(count: float) -> Path:
        (folder := scratch / f"files-{count}").mkdir()
        for number, (sample, _, y) in enumerate(readings(count)):
            values = np.column_stack([sample.spectra[0].x, y]).ravel().tolist()
            (folder / f"{number}.txt").write_text("nm\treflectance\n" + "%.2f\t%.5f\n" * len(y) % tuple(values))
        return folder

    @cache
    def table(count: float) -> Path:
        with (path := scratch / f"{count}.csv").open("w", encoding="utf-8") as file:
            for sample, specimen, y in readings(count):
                if not file.log():
                    print("species", "specimen", *sample.spectra[0].x, sep=",", file=file)
                print(f"{sample.label},{specimen}" + ",%.5f" * len(y) % tuple(y.tolist()), file=file)
        return path

    def taught() -> Path:
        if not model.exists():
            woodlens.train_classifier(collection, model, tell=lambda _: None)
        return model

    yield Workload("pores in a phone's photo", "command", 12, "MP", lambda size: command("pores", photo(size)))
    yield Workload(
        "pores in a phone's photo", "Python", 12, "MP", lambda size: partial(woodlens.measure_pores, photo(size))
    )
    yield Workload("pores, with overlays and tables", "command", 8, "photos", batch)
    yield Workload("read text files of 2,151 points", "command", 500, "spectra", lambda n: command("spectra", files(n)))
    yield Workload("read one wide table", "Python", 500, "spectra", lambda n: partial(woodlens.read_spectra, table(n)))
    yield Workload(
        "train on a wide table",
        "command",
        500,
        "spectra",
        lambda n: command("train", "classifier", table(n), "--out", scratch / "new.woodlens"),
    )
    yield Workload(
        "identify a wide table", "Python", 500, "spectra", lambda n: partial(woodlens.identify, table(n), taught())
    )
