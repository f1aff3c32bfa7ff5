"""How often `identify --declared` notices another magnification from the pixels alone, with no scale given.

Usage: python benchmarks/fusion_magnification.py DATA, where DATA holds endgrain-fips.
"""

import sys
from pathlib import Path

import cv2

import woodlens
from woodlens.io.images import read_picture
from woodlens.io.samples import read_samples
from woodlens.species.features.base import central_square


def main(data):
    samples = read_samples(Path(data, "endgrain-fips")).samples
    asked = [last for first, last in zip(samples, samples[2:], strict=False) if first.label == last.label]
    taught = [sample for sample in samples if sample not in asked]
    model = woodlens.train_classifier(taught, method="lbp", tell=lambda _: None).model
    print("| enlarged | photos | doubted against their own species |\n| --- | --- | --- |")
    for zoom in (1, 1.5, 2, 3):
        doubted = 0
        for sample in asked:
            picture = read_picture(sample.photo)
            side = min(picture.shape[:2])
            picture = cv2.resize(central_square(picture, round(side / zoom)), (side, side))
            doubted += bool(model.magnification.doubt(picture, model.classes.index(sample.label), None))
        print(f"| {zoom}x | {len(asked)} | {doubted} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
