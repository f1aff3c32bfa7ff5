"""Writes docs/api.md from the signatures and docstrings of the public names. Run it after changing one of them."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import woodlens

PAGE = Path(__file__).with_name("api.md")

SECTIONS = {
    "Inspecting boards": "inspect inspect_many Inspector Detector draw demo_picture",
    "Grading and cutting": "grade load_rules Rules join_faces read_results cut Saw Part",
    "Results for boards": "Board Defect Grade Reason Colour Grain Shape CutPlan Piece",
    "Identifying species": "identify Identifier Sample Columns read_spectra Spectrum",
    "Results for species": "Identification Candidate SimilarPhoto ModalityResult Declaration",
    "Pores": "measure_pores load_pore_model PoreModel PoreMeasurement Pore",
    "Training and scoring": "train_detector train_classifier train_pores evaluate compare "
    "DetectorTraining ClassifierTraining PoreTraining Report",
    "Errors": "WoodlensError InputError UsageError",
}
# The classes that users make themselves. The others come from a function or from `load`, so no constructor is shown.
CONSTRUCTED = {"Inspector", "Saw", "Part", "Board", "Defect", "Sample", "Columns", "Spectrum"}
# The methods that are meant for users. The rest are for other parts of woodlens.
METHODS = {"load", "save", "inspect", "inspect_many", "cut", "records", "write_page"}

INTRODUCTION = """\
<!-- Written by docs/make_api.py. Edit the docstrings, and then run that script. -->
# Python API reference

These are all the public names of `woodlens`. Anything that is not listed here may change without notice. Use a name as
in `woodlens.inspect(...)`, or import it. Some examples leave out their imports. `woodlens.__version__` is the installed
version.

The results for boards, species and pores have a `to_dict()` method, which gives plain values that can be saved as JSON.

The signatures use these short names for types:

| name | what you can pass |
| --- | --- |
| `PathLike` | A path, as a string or a `pathlib.Path`. |
| `Picture`, `Array` | A NumPy array. A picture is grey, RGB or RGBA. |
| `PictureSource` | A path or a picture. |
| `BoardSource` | A path or a picture. With `frames=True`, a folder or a list of frames. |
| `Source` | A path, a picture, a `Spectrum` or a `Sample`. |
| `Data` | The path of a folder or a table, or a list of `Sample`. |
| `ScaleLike` | Millimetres a pixel: one number, or a pair for x and y. |
| `Span` | A pair of millimetres: from and to. |
| `Axis` | `"x"` or `"y"`. |
| `Settings` | A dictionary of a method's settings. |
"""
_HEADING = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n((?:(?:    .*)?\n)+)", re.MULTILINE)
_DOCTEST = re.compile(r"^>>> .*\n(?:.+\n)*", re.MULTILINE)
_WIDTH = 110


def page() -> str:
    """The text of docs/api.md."""
    sections = {title: names.split() for title, names in SECTIONS.items()}
    if differing := {name for names in sections.values() for name in names} ^ set(woodlens.__all__):
        raise SystemExit(f"SECTIONS and woodlens/__init__.pyi differ in: {', '.join(sorted(differing))}")
    contents = [
        f"- {title}: " + ", ".join(f"[`{name}`](#{name.lower()}{_suffix(name)})" for name in names)
        for title, names in sections.items()
    ]
    blocks = [INTRODUCTION, "## Contents", "\n".join(contents)]
    for title, names in sections.items():
        blocks += [f"## {title}", *(block for name in names for block in _entry(name))]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(blocks)).rstrip() + "\n"


def _suffix(name: str) -> str:
    """What follows a name in its link, so that the function `grade` and the class `Grade` have different ones."""
    return "-class" if inspect.isclass(getattr(woodlens, name)) else ""


def _entry(name: str) -> Iterator[str]:
    subject = getattr(woodlens, name)
    is_class = inspect.isclass(subject)
    yield f"### `{name}`" + " (class)" * is_class
    if not is_class or name in CONSTRUCTED:
        yield _signature(name, subject)
    yield _markdown(subject)
    members = vars(subject) if is_class else {}
    properties = {key: each for key, each in members.items() if isinstance(each, property | cached_property)}
    if public := {key: " ".join((each.__doc__ or "").split()) for key, each in properties.items() if key[0] != "_"}:
        yield "**Properties**"
        yield "\n".join(f"- `{key}`: {text}" if text else f"- `{key}`" for key, text in public.items())
    for key in filter(METHODS.__contains__, members):
        yield f"#### `{name}.{key}`"
        yield _signature(key, getattr(subject, key))
        yield _markdown(getattr(subject, key))


def _signature(name: str, subject: object) -> str:
    signature = inspect.signature(subject, annotation_format=Format.STRING)
    parts = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        if parameter.name != "self":
            parts.append(f"{parameter.name}: {parameter.annotation}{_default(parameter)}")
    returned = "" if inspect.isclass(subject) else " -> " + re.sub(r"\w+\.", "", signature.return_annotation)
    text = f"{name}({', '.join(parts)}){returned}"
    if len(text) > _WIDTH:
        text = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){returned}"])
    return f"```text\n{text}\n```"


def _default(parameter: inspect.Parameter) -> str:
    if parameter.default is parameter.empty:
        return ""
    is_plain = isinstance(parameter.default, str | int | float | tuple | None)
    return f" = {parameter.default!r}" if is_plain else " = ..."


def _markdown(subject: object) -> str:
    """A docstring in Google's style as Markdown."""
    text = _HEADING.sub(_section, inspect.cleandoc(subject.__doc__ or "") + "\n")
    return _DOCTEST.sub(lambda example: f"\n```pycon\n{example[0]}```\n", text)


def _section(match: re.Match[str]) -> str:
    heading, body = match[1], textwrap.dedent(match[2])
    if heading in ("Args", "Attributes", "Raises"):
        body = re.sub(r"^(\w[\w, ]*):", r"- `\1`:", re.sub(r"\n +", " ", body), flags=re.MULTILINE)
    return f"**{'Arguments' if heading == 'Args' else heading}**\n\n{body}"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
