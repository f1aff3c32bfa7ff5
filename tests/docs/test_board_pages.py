import shutil

from tests.manual import ROOT, run_examples


def test_examples_run(cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    run_examples("docs/boards.md", cli)
