import numpy as np

import woodlens
from tests.pores.discs import discs
from woodlens.io import load_model
from woodlens.pores.training.workflow import Hits, count_hits


def test_train_pores_saves_the_manifest_that_it_returns(tmp_path):
    out = tmp_path / "new/pores.woodlens"
    training = woodlens.train_pores(None, out, drawn=2, minutes=0.002, scale=0.01)
    assert load_model(out).manifest == training.manifest
    assert (training.manifest.training["drawn"], training.manifest.training["scale_mm"]) == (2, [0.01, 0.01])
    assert (training.report.records(), training.report.failures) == ([], [])


def test_hits_are_one_to_one():
    marks = np.array([[38, 50], [42, 50], [10, 10]]) / (200, 100)
    assert count_hits(discs((40, 50, 10), (150, 50, 10)), marks) == Hits(hits=1, missed=2, false=1)
