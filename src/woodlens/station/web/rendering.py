"""Templates, and the words and colours that they share. Everything put into a page is escaped."""

from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from woodlens.boards import kind_colour
from woodlens.station.records import BY_HAND, NOT_INSPECTED, Record, faces_of, grade_text

_GOOD_TONES = 4


def _colour(kind: str) -> str:
    return "#{:02x}{:02x}{:02x}".format(*kind_colour(kind))


def _drawing(record: Record) -> dict[str, Any]:
    """What the scripts need to draw a board."""
    document = record.document or {}
    faces = [
        {key: face[key] for key in ("length_mm", "width_mm", "mirrored")}
        | {
            "picture": f"/api/boards/{record.summary.number}/pictures/{index}",
            "defects": [
                {key: defect[key] for key in ("kind", "along_mm", "across_mm", "size_mm", "outline")}
                | {"colour": _colour(defect["kind"])}
                for defect in face["defects"]
            ],
        }
        for index, face in enumerate(faces_of(document))
    ]
    return {"faces": faces, "pieces": document["cuts"] and document["cuts"]["pieces"]}


def _tone(shown: str, grade_names: list[str]) -> str:
    """The style of a grade as it is shown: from best to worst by the station's rules, and plain for any other."""
    name = shown.removesuffix(" (provisional)")
    if name not in grade_names:
        tone = "failed" if shown == NOT_INSPECTED else "plain"
    else:
        tone = "worst" if name == grade_names[-1] else f"rank-{min(grade_names.index(name), _GOOD_TONES - 1)}"
    return tone if name == shown else f"{tone} provisional"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "figure": lambda value, digits=0: "" if value is None else f"{value:,.{digits}f}",
    "percent": lambda share, digits=0: "" if share is None else f"{share:.{digits}%}",
    "words": lambda name: name.replace("_", " "),
    "colour": _colour,
    "drawing": _drawing,
    "faces": faces_of,
    "tone": _tone,
    "shown": lambda grade: grade_text(grade["name"], provisional=grade["provisional"]) if grade else "ungraded",
}
_templates.globals["BY_HAND"] = BY_HAND


def render(request: Request, template: str, *, status_code: int = 200, **values: Any) -> HTMLResponse:
    grade_names = request.app.state.station.setup.inspector.rules.grade_names
    page = _templates.get_template(template).render(request=request, grade_names=grade_names, **values)
    return HTMLResponse(page.encode(errors="replace"), status_code)
