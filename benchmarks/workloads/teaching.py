"""Reading, converting and scoring labelled boards."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from woodlens.io.labels import read_labels
from workloads import DATA, Workload, command

FRAMES = DATA / "boards" / "vsb-frames" / "train"
SCALE = ("--scale", "0.275,0.686")
FRAMES_A_BOARD = 20


def labelled(folder: Path, count: float, label_format: str) -> Path:
    """As a line camera names them: a folder a board, and the same frame numbers in each."""
    document = json.loads((FRAMES / "boxes.json").read_text())
    images = {image["id"]: image for image in document["images"][: int(count)]}
    lines: dict[int, list[str]] = {number: [] for number in images}
    kinds = [category["id"] for category in document["categories"]]
    annotations = [each for each in document["annotations"] if each["image_id"] in images]
    for annotation in annotations:
        image, (x, y, width, height) = images[annotation["image_id"]], annotation["bbox"]
        values = zip((x + width / 2, y + height / 2, width, height), ("width", "height") * 2, strict=True)
        shares = " ".join(f"{value / image[side]:.6f}" for value, side in values)
        lines[image["id"]].append(f"{kinds.index(annotation['category_id'])} {shares}\n")
    for place, image in enumerate(images.values()):
        source = Path(image["file_name"])
        image["file_name"] = f"board-{place // FRAMES_A_BOARD}/{place % FRAMES_A_BOARD}{source.suffix}"
        picture = folder / image["file_name"]
        picture.parent.mkdir(exist_ok=True)
        shutil.copyfile(FRAMES / "images" / source.name, picture)
        if label_format == "yolo":
            picture.with_suffix(".txt").write_text("".join(lines[image["id"]]))
    if label_format == "yolo":
        (folder / "classes.txt").write_text("\n".join(category["name"] for category in document["categories"]))
    else:
        chosen = document | {"images": list(images.values()), "annotations": annotations}
        (folder / "labels.json").write_text(json.dumps(chosen))
    return folder


def workloads(scratch: Path) -> Iterator[Workload]:
    sets: dict[tuple[float, str], Path] = {}

    def new_folder() -> Path:
        return Path(tempfile.mkdtemp(dir=scratch))

    def data(count: float, label_format: str = "coco") -> Path:
        if (count, label_format) not in sets:
            sets[count, label_format] = labelled(new_folder(), count, label_format)
        return sets[count, label_format]

    def read(count: float) -> Callable[[], object]:
        folder = data(count)
        return lambda: read_labels(folder)

    def convert(source: str, target: str) -> Callable[[float], Callable[[], object]]:
        return lambda count: command("labels", data(count, source), "--to", target, "--out", new_folder())

    def evaluate(count: float) -> Callable[[], object]:
        return command("evaluate", data(count), *SCALE, "--report", scratch / "report.html")

    def crops(count: float) -> Callable[[], object]:
        return command("crops", data(count), *SCALE, "--out", new_folder())

    yield Workload("read COCO labels", "Python", 400, "pictures", read)
    yield Workload("convert YOLO labels to COCO", "command", 400, "pictures", convert("yolo", "coco"))
    yield Workload("convert COCO labels to masks", "command", 400, "pictures", convert("coco", "masks"))
    yield Workload("evaluate the detector, with a report", "command", 100, "pictures", evaluate)
    yield Workload("cut out labelled defects", "command", 100, "pictures", crops)
