from dataclasses import dataclass

import numpy as np
import pytest

from tests.drawn_bark import bark
from woodlens.core.species import Sample
from woodlens.io.images import write_picture
from woodlens.ml.cache import Cache
from woodlens.species.features.base import Feature
from woodlens.species.training.data_set import FeatureStore

calls = []


@dataclass(frozen=True, kw_only=True, eq=False)
class Brightness(Feature):
    kind = "brightness"
    gain: int = 1

    def extract(self, picture):
        calls.append(self.gain)
        return np.array([[self.gain * picture.mean()]])


@pytest.fixture
def extract(tmp_path):
    calls.clear()
    write_picture(tmp_path / "a.png", bark("grainy", 0))

    def run(name="a.png", gain=1, folder=tmp_path / "cache"):
        return (
            FeatureStore(Cache(folder)).extracted([Brightness(gain=gain)], [Sample(tmp_path / name, "")])[0][0].item()
        )

    return run


def test_a_second_run_extracts_nothing_even_after_a_rename(extract, tmp_path):
    first = extract()
    (tmp_path / "a.png").rename(tmp_path / "b.png")
    assert extract("b.png") == first
    assert calls == [1]


def test_other_settings_or_content_are_extracted_afresh(extract, tmp_path):
    first = extract()
    assert extract(gain=2) == 2 * first
    write_picture(tmp_path / "a.png", bark("banded", 0))
    assert extract() != first


def test_a_damaged_entry_is_computed_again(extract, tmp_path):
    first = extract()
    (entry,) = (tmp_path / "cache").glob("*/*/*")
    entry.write_bytes(entry.read_bytes()[:-2] + b"xx")
    assert extract() == first
    assert calls == [1, 1]


def test_a_cache_that_cannot_be_written_is_done_without(extract, tmp_path):
    assert extract(folder=tmp_path / "a.png" / "cache") == extract(folder=None)
