import inspect
import runpy
import subprocess
import sys
from annotationlib import Format
from importlib.metadata import version

import pytest

import woodlens
from tests.manual import ROOT


@pytest.mark.parametrize("name", woodlens.__all__)
def test_every_public_name_has_a_docstring_of_its_own(name):
    docstring = getattr(woodlens, name).__doc__
    assert docstring
    # A dataclass without a docstring is given its signature as one.
    assert not docstring.startswith(f"{name}(")


@pytest.mark.parametrize("name", [name for name in woodlens.__all__ if name.islower()])
def test_every_public_function_names_its_arguments_and_has_an_example(name):
    function = getattr(woodlens, name)
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    assert [each.name for each in parameters if each.kind is each.VAR_KEYWORD] == []
    assert ">>> " in function.__doc__


def test_the_version_is_the_installed_one():
    assert woodlens.__version__ == version("woodlens")


def test_importing_loads_no_part_of_the_package():
    code = "import sys, woodlens; print([name for name in sys.modules if name.startswith(('woodlens.', 'numpy'))])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run python docs/make_api.py"
