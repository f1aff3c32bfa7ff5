import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.manual import ROOT, run_examples
from woodlens.boards.grading.rule_file import parse_rules


@pytest.mark.parametrize("page", ["grading", "cutting"])
def test_examples_run(page, cli, tmp_path, monkeypatch):
    def grade(result):
        Path("example.json").write_text(result)
        assert "grade C" in cli("grade", "example.json").out

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    run_examples(f"docs/{page}.md", cli, toml=partial(parse_rules, source=page), json=grade)
