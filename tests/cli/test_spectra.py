import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

X = np.arange(400.0, 601, 2)


@pytest.fixture
def folder(tmp_path):
    for name, gain in (("a$1$", 0.001), ("木", 0.0005)):
        np.savetxt(tmp_path / f"{name}.csv", np.c_[X, gain * X], delimiter=",", header="nm,reflectance", comments="")
    (tmp_path / "samples.csv").write_text("file,species\na.csv,oak\n")
    return tmp_path


def test_lists_converts_and_plots(cli, folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    run = cli("spectra", folder, "--to", "absorbance", "--csv", out / "all.csv", "--plot", out / "all.png")
    assert (run.status, len(run.out.splitlines())) == (0, 3)
    assert "samples.csv: passed over" in run.err
    first, _ = cli("spectra", out / "all.csv", "--json").records
    assert (first["x_unit"], first["y_unit"], first["x"]) == ("nm", "absorbance", X.tolist())
    assert_allclose(first["y"], -np.log10(0.001 * X))
    with Image.open(out / "all.png") as plot:
        assert np.asarray(plot).std() > 5


def test_preprocessing(cli, folder):
    (mean,) = cli(
        "spectra", folder, "--range", "450-500", "--step", 5, "--derivative", 1, "--average", "--json"
    ).records
    assert mean["x"] == list(range(450, 501, 5))
    assert_allclose(mean["y"], 0.00075)
    first, second = cli("spectra", folder, "--snv", "--json").records
    assert_allclose(first["y"], second["y"], atol=1e-9)


def test_a_bad_file_is_named_and_the_rest_are_read(cli, folder):
    (folder / "bad.spc").write_bytes(b"\0\1\2")
    run = cli("spectra", folder, "--json")
    assert (run.status, len(run.records)) == (1, 2)
    assert "bad.spc: not an SPC file" in run.err


def test_a_range_that_is_not_covered_is_refused(cli, folder):
    run = cli("spectra", folder / "木.csv", "--range", "350-1000")
    assert (run.status, run.out) == (1, "")
    assert "covers 400 to 600 nm, not 350 to 1000" in run.err


@pytest.mark.parametrize("options", [["--to", "feet"], ["--range", "5"], ["--step", "0"], ["--plot", "a.doc"]])
def test_wrong_usage(cli, folder, options):
    assert cli("spectra", folder, *options).status == 2


def test_an_input_is_not_overwritten(cli, folder):
    assert "would be overwritten" in cli("spectra", folder, "--csv", folder / "木.csv").err


@pytest.mark.parametrize("options", [["--range", "450-500"], ["--average"], ["--snv"]])
def test_percentages_are_divided_only_once(cli, tmp_path, options):
    np.savetxt(tmp_path / "a.txt", np.c_[X, X / 10], delimiter=",", header="nm,reflectance [%]", comments="")
    (printed,) = cli("spectra", tmp_path / "a.txt", *options, "--json", "--csv", tmp_path / "out.csv").records
    assert_allclose(cli("spectra", tmp_path / "out.csv", "--json").records[0]["y"], printed["y"])


def test_a_converted_table_keeps_its_source_column(cli, tmp_path):
    (tmp_path / "a.csv").write_text("source,400,410,420,430,440\nPará,1,2,3,4,5\n", "utf-8")
    cli("spectra", tmp_path / "a.csv", "--csv", tmp_path / "out.csv")
    assert cli("spectra", tmp_path / "out.csv", "--json").records[0]["details"] == {"source": "Pará"}
