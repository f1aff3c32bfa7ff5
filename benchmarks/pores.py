"""The pore model on real end grain: against a collection's classes, softwood, and marked centres.
Then on pictures of other things.

Usage: python benchmarks/pores.py DATA [MODEL], where DATA holds endgrain-amazon and the others, beside ../boards.
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from woodlens.core import InputError
from woodlens.io import IMAGE_SUFFIXES, files_under, read_picture
from woodlens.pores.measurement import measure_pores
from woodlens.pores.model import load_pore_model
from woodlens.pores.segment import number_pores
from woodlens.pores.training.drawing import draw_end_grain
from woodlens.pores.training.workflow import Hits, count_hits

AMAZON_SCALE_MM = 0.0054
# Model-labelled: x and y, in each photo's pixels, of every pore that could be seen in one crop of it.
CENTRES = Path(__file__).with_name("pore_centres.jsonl")
# Of a crop's side. Whether a pore at the crop's edge has its centre inside is a toss-up, so it is not scored.
MARGIN = 0.03
OTSU_LEAST_AREAS = (10, 25, 50, 100, 200, 400)
NOT_END_GRAIN = ("bark101/test", "barkvn20", "../boards/vsb-frames/test/images", "../boards/oulu")


def print_classes(data, measurements):
    with (data / "endgrain-amazon/anatomy.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    found = [measurements[f"endgrain-amazon/{row['file']}"] for row in rows]
    print("| photo | size class | diameter, µm | count class | per mm² |\n| --- | --- | --- | --- | --- |")
    for row, each in zip(rows, found, strict=True):
        cells = (
            row["file"][:-4],
            row["pore_size"],
            f"{each.mean_diameter_um:.0f}",
            row["pore_count"],
            f"{each.per_mm2:.1f}",
        )
        print(f"| {' | '.join(cells)} |")
    large, many = (
        np.array([row[key] == top for row in rows]) for key, top in (("pore_size", "large"), ("pore_count", "many"))
    )
    density = np.array([each.per_mm2 for each in found])
    others = np.array([row["file"] != "Tamboril.jpg" for row in rows])
    areas = {
        "diameter": roc_auc_score(large, [each.mean_diameter_um for each in found]),
        "density": roc_auc_score(many, density),
        "density without Tamboril": roc_auc_score(many[others], density[others]),
        "density, a multiple as one": roc_auc_score(many, [len({pore.group for pore in each.pores}) for each in found]),
        "density of open pores only": roc_auc_score(many, [each.open_per_mm2 for each in found]),
        "area share": roc_auc_score(many, [each.area_share for each in found]),
    }
    print("\narea under ROC:", "; ".join(f"{name} {area:.3f}" for name, area in areas.items()))


def crops(data):
    """Each crop's name, its photo, and its marks and scored box as shares of the photo."""
    for line in CENTRES.read_text(encoding="utf-8").splitlines():
        crop = json.loads(line)
        picture = read_picture(data / crop["file"])
        size = np.array(picture.shape[1::-1])
        box = np.array(crop["crop"]) + np.array([1, 1, -1, -1]) * MARGIN * (crop["crop"][2] - crop["crop"][0])
        yield crop["file"], picture, np.array(crop["centres"]) / size, tuple(box / np.tile(size, 2))


def otsu(picture, least_area):
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV + cv2.THRESH_OTSU)[1]
    return number_pores(dark[..., None], least_area=least_area)


def some_pictures(folder, most=100):
    paths = files_under(folder, IMAGE_SUFFIXES)
    return paths[:: -(-len(paths) // most)]


def outcomes(pictures, model=None):
    counts = Counter()
    for picture in pictures:
        try:
            counts["porous" if measure_pores(picture, model=model).porous else "not porous"] += 1
        except InputError:
            counts["refused"] += 1
    return counts


def print_refusals(data, hardwoods, model):
    def blurred(picture):
        return cv2.GaussianBlur(picture, (0, 0), min(picture.shape[:2]) / 170)

    sets = {name.removeprefix("../"): some_pictures(data / name) for name in NOT_END_GRAIN}
    sets["hardwood end grain, blurred"] = (blurred(read_picture(data / name)) for name in hardwoods[::3])
    for name, porous in (("drawn hardwood", True), ("drawn softwood", False)):
        sets[name] = [draw_end_grain(200_000 + species, side=384, porous=porous)[0] for species in range(50)]
    print("\n| pictures | refused | not porous | porous |\n| --- | --- | --- | --- |")
    for name, pictures in sets.items():
        counts = outcomes(pictures, model)
        print(f"| {name} | {counts['refused']} | {counts['not porous']} | {counts['porous']} |")


def main(data, model_path=None):
    data, model = Path(data), load_pore_model(model_path)
    names = [path.relative_to(data).as_posix() for path in sorted(data.glob("endgrain-*/**/*.jpg"))]
    measurements = {
        name: measure_pores(data / name, model=model, scale=AMAZON_SCALE_MM if "amazon" in name else None)
        for name in names
    }
    print_classes(data, measurements)
    for wood in ("hardwood", "softwood"):
        own = [
            measurement for name, measurement in measurements.items() if ("softwood" in name) == (wood == "softwood")
        ]
        shares = [each.area_share for each in own]
        print(f"{wood}: {sum(each.porous for each in own)} of {len(own)} porous, least area share {min(shares):.2%}")

    print("\n| crop | marks | hits | false | F1 |\n| --- | --- | --- | --- | --- |")
    total, thresholded = Hits(), dict.fromkeys(OTSU_LEAST_AREAS, Hits())
    for name, picture, marks, box in crops(data):
        hits = count_hits(measurements[name].mask, marks, box)
        total += hits
        print(f"| {name.split('/')[1]} | {hits.hits + hits.missed} | {hits.hits} | {hits.false} | {hits.f1:.2f} |")
        for area in OTSU_LEAST_AREAS:
            thresholded[area] += count_hits(otsu(picture, area), marks, box)
    area = max(thresholded, key=lambda area: thresholded[area].f1)
    for name, hits in (("all", total), (f"all, by Otsu's threshold (regions from {area} px)", thresholded[area])):
        print(f"| {name} | {hits.hits + hits.missed} | {hits.hits} | {hits.false} | {hits.f1:.3f} |")
    print_refusals(data, [name for name in names if "softwood" not in name], model)


if __name__ == "__main__":
    main(*sys.argv[1:])
