"""The board manual's examples run as written, and every link in the docs leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import woodlens
from woodlens.boards.grading.rule_file import parse_rules

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["boards", "grading", "cutting"])
def test_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        elif language == "toml":
            parse_rules(code, source=page)
        elif language == "json":
            Path("example.json").write_text(code)
            assert cli("grade", "example.json").status == 0
        else:
            for command, _, target in (line.partition(" > ") for line in code.splitlines()):
                run = cli(*shlex.split(command)[1:])
                assert run.status == 0, run.err
                Path(target or "output.txt").write_text(run.out)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.name
)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_imports():
    assert all(callable(getattr(woodlens, name)) for name in woodlens.__all__)
