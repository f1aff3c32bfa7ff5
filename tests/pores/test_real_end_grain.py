"""A part of benchmarks/pores.py, which has the whole."""

import pytest

from benchmarks import pores as benchmark
from woodlens.pores.measurement import measure_pores
from woodlens.pores.training.workflow import Hits, count_hits


@pytest.fixture
def data(shared):
    return shared / "data/species"


def test_marked_centres_are_found(data):
    hits = (count_hits(measure_pores(picture).mask, marks, box) for _, picture, marks, box in benchmark.crops(data))
    assert sum(hits, Hits()).f1 >= 0.85


def test_no_softwood_is_porous(data):
    assert [measure_pores(path).porous for path in data.glob("endgrain-softwood/*.jpg")] == [False] * 5


@pytest.mark.parametrize("folder", ["species/barkvn20", "boards/oulu", "boards/vsb-camera-jpegs"])
def test_bark_and_faces_get_no_count(shared, folder):
    assert benchmark.outcomes(benchmark.some_pictures(shared / "data" / folder, 6))["porous"] == 0
