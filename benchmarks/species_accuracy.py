"""The accuracy figures of docs/results/species.md, as Markdown tables.

python benchmarks/species_accuracy.py SPECIES_FOLDER [methods] [strangers] [pairings]

SPECIES_FOLDER holds `bark101` (with `train` and `test`) and `barkvn20` (with `samples.csv`).
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from woodlens.io.samples import read_samples
from woodlens.methods import compare, evaluate, train_classifier
from woodlens.ml.statistics import roc_area
from woodlens.species.identification import identify
from woodlens.species.training.learners import LEARNERS
from woodlens.species.training.reductions import REDUCTIONS

BARKVN20 = "barkvn20/samples.csv"
NAMED = ("default", "fast", "bark-tree", "bark-fuzzy", "lbp")


def quiet(_note: str) -> None:
    pass


def table(*header: str) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def methods(folder: Path) -> None:
    """bark101 on its authors' split, and barkvn20 in folds by group. Times are processor time."""
    table(
        "data", "method", "accuracy", "95% interval", "kappa", "calibration error",
        "s to train", "s again", "ms a photo", "MB",
    )  # fmt: skip
    sets = {"bark101": (folder / "bark101/train", folder / "bark101/test"), "barkvn20": (folder / BARKVN20, None)}
    for name, (train, test) in sets.items():
        for method in NAMED:
            with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, WOODLENS_CACHE=scratch):
                row(name, f"`{method}`", *measure(method, train, test, Path(scratch, "model.woodlens")))


def measure(method: str, train: Path, test: Path | None, file: Path) -> list[str]:
    seconds = []
    for _cache in ("empty", "filled"):
        started = time.process_time()
        model = train_classifier(train, file, method=method, tell=quiet).model
        seconds.append(time.process_time() - started)
    photos = [sample.photo for sample in read_samples(test or train).samples][::20]
    started = time.process_time()
    answers = identify(photos, model)
    milliseconds = 1000 * (time.process_time() - started) / len(photos)
    if answers != identify(photos, file):
        sys.exit(f"{method} answers differently after saving and loading")
    scores = evaluate(test, file, tell=quiet).records()[0] if test else model.scores
    return [
        f"{scores['accuracy']:.1%}",
        " to ".join(f"{end:.1%}" for end in scores["accuracy_95"]),
        f"{scores['kappa']:.3f}",
        f"{scores['calibration_error']:.1%}",
        *(f"{each:.0f}" for each in seconds),
        f"{milliseconds:.1f}",
        f"{file.stat().st_size / 1e6:.1f}",
    ]


def strangers(folder: Path) -> None:
    """Teach three groups of 15 species, and ask about the fourth group of all 20. Each group takes a turn."""
    samples = read_samples(folder / BARKVN20).samples
    species = sorted({sample.label for sample in samples})
    table("species left out", "ROC area of familiarity", "strangers called unknown", "taught called unknown")
    for first in range(4):
        known, familiarity, unknown = [], [], []
        for turn in "1234":
            asked = [sample for sample in samples if str(sample.group).endswith(turn)]
            taught = [sample for sample in samples if sample not in asked and sample.label not in species[first::4]]
            model = train_classifier(taught, tell=quiet).model
            answers = evaluate(asked, model, tell=quiet).outcomes[0].answers
            known += [sample.label in model.classes for sample in answers.samples]
            familiarity += answers.familiarity.tolist()
            unknown += (answers.familiarity < model.least_familiarity).tolist()
        is_known, called_unknown = np.array(known), np.array(unknown)
        row(
            f"{first + 1}, {first + 5}, {first + 9}, ...", f"{roc_area(is_known, np.array(familiarity)):.3f}",
            f"{called_unknown[~is_known].mean():.1%}", f"{called_unknown[is_known].mean():.1%}",
        )  # fmt: skip


def pairings(folder: Path) -> None:
    """The thesis's 70 features with each reduction and learner, on barkvn20 in folds by group."""
    reductions = ("none", *REDUCTIONS)
    table("learner", *reductions)
    for learner in LEARNERS:
        names = [f"first-order+glcm:{reduction}:{learner}" for reduction in reductions]
        outcomes = compare(folder / BARKVN20, names, tell=quiet).outcomes
        row(f"`{learner}`", *(f"{each.matrix.accuracy:.1%}" for each in outcomes))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (methods, strangers, pairings)}
    for wanted in sys.argv[2:] or parts:
        parts[wanted](Path(sys.argv[1]))
