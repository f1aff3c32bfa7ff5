"""Classifiers of format version 1, taught drawn pictures and spectra. Every release must answer as they did."""

import json
import re
from pathlib import Path

import pytest

import woodlens
from woodlens.io.model_file import load_model
from woodlens.species.storage import STORED_PARTS

FOLDER = Path(__file__).parent
ANSWERS = FOLDER / "classifier-answers.json"
FILES = sorted(FOLDER.glob("classifier-*.woodlens"))
# Processors round differently, most of all in a network of 8 bits.
TOLERANCE = 0.01


def answers_of(file):
    """For each input: its label, its most similar training sample, and its figures."""
    return {
        Path(answer.source).stem: [
            answer.label,
            answer.similar[0].name,
            {"familiarity": answer.familiarity}
            | {each.label: round(each.probability, 4) for each in answer.candidates}
            | {f"by {each.kind}": round(each.support, 4) for each in answer.evidence},
        ]
        for answer in woodlens.identify(FOLDER / "inputs", file)
    }


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_released_classifier_gives_its_stored_answers(file):
    stored = json.loads(ANSWERS.read_text("utf-8"))[file.name]
    assert load_model(file).manifest.format_version == 1
    assert answers_of(file) == {
        name: [label, similar, pytest.approx(figures, abs=TOLERANCE)]
        for name, (label, similar, figures) in stored.items()
    }


def test_every_part_that_a_model_can_hold_is_in_one_of_them():
    settings = json.dumps([load_model(file).manifest.settings for file in FILES])
    # Only `bigd` saves a Cloud, which alone would take 200 kB.
    assert set(re.findall(r'"part": "(\w+)"', settings)) >= set(STORED_PARTS) - {"Cloud"}
