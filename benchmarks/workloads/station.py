"""The station: uploads, a watched folder, and a large history."""

import io
import os
import shutil
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from itertools import count, cycle, islice
from unittest import mock

import cv2
import httpx2
import numpy as np
from PIL import Image
from station_history import A_DAY, FIRST_DAY, repeat_the_day, store_a_day

from woodlens import train_classifier
from woodlens.boards.demo_board import on_belt
from woodlens.io.images import encode_picture
from woodlens.station.records import Entry, Labels
from woodlens.station.setup import Setup
from woodlens.station.store import Store
from woodlens.station.store.writing import add_entries
from woodlens.station.web import create_app, serving
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access
from workloads import DATA, Workload, command

BARK = DATA / "species/barkvn20"
# Coarse enough along the board for 60 m to fit a JPEG.
SCAN_SCALE = (0.2, 1.0)


@cache
def real_board():
    """4.8 m long, with its picture and about a hundred defects."""
    return Setup(scale=(0.06, 0.15), frames=True).inspector.inspect(DATA / "boards/vsb-whole/images/board-c")


def real_wood(length_mm, x_mm, y_mm):
    board = real_board()
    wood = cv2.resize(board.picture, (round(board.width_mm / x_mm), round(board.length_mm / y_mm)))
    return np.resize(wood, (round(length_mm / y_mm), *wood.shape[1:]))


def workloads(scratch):
    numbers, setup, stack = count(), Setup(), ExitStack()

    def new_path(suffix=""):
        return scratch / f"{next(numbers)}{suffix}"

    @cache
    def client(db):
        app = create_app(Station(stack.enter_context(Store(db)), setup, scratch / "models"), Access())
        address = stack.enter_context(serving(app, "127.0.0.1", 0))
        return stack.enter_context(httpx2.Client(base_url=address, timeout=None, trust_env=False))

    def upload(route, pictures, **fields):
        station = client(scratch / "uploads.db")
        files = [("files", (f"{number}.jpg", picture)) for number, picture in enumerate(pictures)]

        def work():
            answer = station.post(route, files=files, data=fields).raise_for_status().json()
            assert not answer["errors"], answer["errors"]

        return work

    @cache
    def phone_photo():
        photo = on_belt(real_wood(720, 0.2, 0.2), 1200)[1000:5000]
        Image.fromarray(photo).resize((3000, 4000)).save(encoded := io.BytesIO(), "JPEG", quality=92)
        return encoded.getvalue()

    def inspect_photos(photos):
        return upload("/api/boards", [phone_photo()] * photos, width_mm=148)

    def inspect_scan(metres):
        scan = encode_picture(on_belt(real_wood(1000 * metres, *SCAN_SCALE), 40), ".jpg")
        return upload("/api/boards", [scan], scale="{},{}".format(*SCAN_SCALE))

    @cache
    def bark_model():
        for species in sorted(filter(lambda path: path.is_dir(), BARK.iterdir()))[:4]:
            shutil.copytree(species, scratch / "bark" / species.name)
        train_classifier(scratch / "bark", scratch / "models/bark.woodlens", method="fast")
        return "bark.woodlens"

    def identify(photos):
        pictures = [path.read_bytes() for path in sorted(BARK.glob("*/*"))[:photos]]
        return upload("/api/identify", pictures, model=bark_model())

    @cache
    def frames(files):
        (folder := new_path()).mkdir()
        originals = cycle(sorted((DATA / "boards/vsb-frames/val/images").iterdir()))
        for number, original in enumerate(islice(originals, files)):
            shutil.copyfile(original, folder / f"{number}{original.suffix}")
        return folder

    def watch(files):
        return command("watch", frames(files), "--once", "--scale", "0.275,0.686", "--db", new_path(".db"))

    @cache
    def long_history(boards):
        with Store(path := new_path(".db")) as store:
            store_a_day(store, setup)
            repeat_the_day(store, boards // A_DAY)
        return path

    def page(route):
        def prepare(boards):
            station = client(long_history(boards))
            return lambda: station.get(route).raise_for_status()

        return prepare

    def export(boards):
        return command("history", "--db", long_history(boards), "--csv", new_path(".csv"))

    @cache
    def real_history(boards):
        with Store(path := new_path(".db")) as store:
            for _ in range(boards // 100):
                add_entries(store, [Entry("board.jpg", real_board())] * 100, setup, labels=Labels())
        return path

    def regrade(boards):
        return command("history", "--db", real_history(boards), "--regrade", "example")

    month = f"since={FIRST_DAY}&until={FIRST_DAY + timedelta(30)}"
    search = "/history?species=spruce&grade=B&kind=crack"
    with stack, mock.patch.dict(os.environ, WOODLENS_HOME=str(scratch)):
        yield Workload("inspect and store 12 MP photos", "HTTP", 2, "photos", inspect_photos)
        yield Workload("inspect and store a long scan", "HTTP", 6, "m", inspect_scan)
        yield Workload("identify bark (`fast`)", "HTTP", 10, "photos", identify)
        yield Workload("watch a folder of frames", "command", 500, "files", watch)
        yield Workload("search the history", "HTTP", 10_000, "boards", page(search))
        yield Workload("report on the history", "HTTP", 10_000, "boards", page(f"/report?by=day&{month}"))
        yield Workload("export the history as CSV", "command", 10_000, "boards", export)
        yield Workload("regrade stored 4.8 m boards", "command", 100, "boards", regrade)
