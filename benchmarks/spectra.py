"""Methods for spectra with folds by specimen, and the verdicts on true and false declarations.

Usage: python benchmarks/spectra.py DATA, where DATA holds aspen-poplar and eth-materials.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

import woodlens
from woodlens.io.samples import Columns, read_samples

METHODS = (
    ("default", {}),
    ("default", {"snv": True}),
    ("spectrum-svm", {}),
    ("spectrum-svm", {"range": "all"}),
    ("spectrum:kernel-pca:svm", {"snv": True}),
)
SEEDS = (0, 1, 2)
FOLDS = 5


def accuracy(samples, method, settings):
    runs = (woodlens.compare(samples, [method], settings=settings, seed=seed, tell=lambda _: None) for seed in SEEDS)
    return np.mean([run.records()[0]["accuracy"] for run in runs])


def verdicts(samples):
    """Each held-out spectrum is declared as its own species, and as the other."""
    specimens = sorted({sample.group for sample in samples})
    counts = {"true": Counter(), "false": Counter()}
    for fold in range(FOLDS):
        held = set(specimens[fold::FOLDS])
        model = woodlens.train_classifier(
            [each for each in samples if each.group not in held], tell=lambda _: None
        ).model
        asked = [each for each in samples if each.group in held]
        for declared in model.classes:
            for sample, answer in zip(asked, woodlens.identify(asked, model, declared=declared), strict=True):
                counts["true" if sample.label == declared else "false"][answer.declared.verdict] += 1
    return counts


def main(data):
    aspen = read_samples(Path(data, "aspen-poplar/samples.csv")).samples
    eth = read_samples(Path(data, "eth-materials/reflectance.csv"), Columns(label="Material subclass")).samples
    print("| method | aspen-poplar | eth-materials |\n| --- | --- | --- |")
    for method, settings in METHODS:
        name = " ".join([method, *(f"--set {key}={str(value).lower()}" for key, value in settings.items())])
        print(f"| `{name}` | {accuracy(aspen, method, settings):.1%} | {accuracy(eth, method, settings):.1%} |")
    print("\n| declaration | consistent | cannot tell | inconsistent |\n| --- | --- | --- | --- |")
    for truth, counts in verdicts(aspen).items():
        print(f"| {truth} | {counts['consistent']} | {counts['cannot tell']} | {counts['inconsistent']} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
