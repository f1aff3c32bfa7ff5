import woodlens
from woodlens.io import load_model


def test_train_pores_saves_the_manifest_that_it_returns(tmp_path):
    out = tmp_path / "new/pores.woodlens"
    training = woodlens.train_pores(None, out, drawn=2, minutes=0.002, scale=0.01)
    assert load_model(out).manifest == training.manifest
    assert (training.manifest.training["drawn"], training.manifest.training["scale_mm"]) == (2, [0.01, 0.01])
    assert (training.report.records(), training.report.failures) == ([], [])
