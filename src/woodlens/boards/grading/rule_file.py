"""Rule files: their shape, and reading one with errors that name the key."""

import itertools
import math
import tomllib
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from woodlens.boards.grading.board_rules import BoardSize, ColourRule, GrainRule
from woodlens.boards.grading.defect_rules import (
    ANY,
    KNOT,
    Cluster,
    Count,
    Ignore,
    NotAllowed,
    Selection,
    Share,
    Size,
    Strict,
    SummedLength,
    SummedSize,
)
from woodlens.core import UNKNOWN, VOCABULARY, VOID, VSB_KINDS, InputError, UsageError, is_knot
from woodlens.io import PathLike, read_text

SHIPPED_FOLDER = Path(__file__).with_name("rules")
SHIPPED = ("appearance", "clear", "example")
DEFAULT_RULES = "appearance"

Name = Annotated[str, Field(pattern=r"\S")]
Rule = Annotated[
    Size | NotAllowed | Count | SummedSize | SummedLength | Cluster | Share | BoardSize | ColourRule | GrainRule,
    Field(discriminator="rule"),
]


class GradeRules(Strict):
    name: Name
    rules: list[Rule]


class Rules(Strict):
    """A rule file's grades, from best to worst. `load_rules` makes one.

    >>> load_rules("clear").name
    'clear'
    """

    name: Name
    source: str = ""
    # The name of what meets no grade.
    otherwise: Name = "reject"
    knot_size: Literal["across", "mean_diameter"] = "across"
    faces: Literal["worst", "best"] = "worst"
    # The kinds for which a person should look at the board.
    review: list[str] = Field(default=[UNKNOWN])
    ignore: list[Ignore] = Field(default=[])
    grade: Annotated[list[GradeRules], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [name.casefold() for name in self.grade_names]
        if repeated := [name for name in self.grade_names if names.count(name.casefold()) > 1]:
            raise ValueError(f'two grades are named "{repeated[0]}" (`otherwise` counts as one)')
        return self

    @model_validator(mode="after")
    def _best_grade_has_nothing_unknown(self) -> Self:
        """An unknown defect costs the best grade, unless the file has its own rule for it."""
        best = self.grade[0].rules
        limited = any(isinstance(rule, Selection) and rule.covers(UNKNOWN) for rule in best)
        if not (limited or UNKNOWN in self._named or self.always_ignores(UNKNOWN)):
            best.append(NotAllowed(rule="not_allowed", kinds=[UNKNOWN]))
        return self

    @cached_property
    def _named(self) -> set[str]:
        rules = [rule for grade in self.grade for rule in grade.rules if isinstance(rule, Selection)]
        return {kind for rule in rules for kind in (*rule.kinds, *rule.except_kinds)}

    @property
    def grade_names(self) -> list[str]:
        """From best to worst."""
        return [*(grade.name for grade in self.grade), self.otherwise]

    def counts_as(self, kind: str) -> str:
        """The kind that rules take this one for. A new kind that no rule names is judged as `unknown` is."""
        named = kind in (*VSB_KINDS, KNOT, VOID) or kind in self._named or (KNOT in self._named and is_knot(kind))
        return kind if named else UNKNOWN

    def always_ignores(self, kind: str) -> bool:
        return any(ignore.covers(kind) and ignore.below_mm == math.inf for ignore in self.ignore)

    def selections(self) -> Iterator[tuple[str, Selection]]:
        """Everything that names kinds, with its place in the file."""
        for number, ignore in enumerate(self.ignore, 1):
            yield f"ignore {number}", ignore
        if self.review and "review" in self.model_fields_set:
            yield "review", Selection(kinds=self.review)
        for grade in self.grade:
            for number, rule in enumerate(grade.rules, 1):
                if isinstance(rule, Selection):
                    yield f'grade "{grade.name}", rule {number}', rule


def load_rules(rules: PathLike | Rules = DEFAULT_RULES, *, model_kinds: Collection[str] = ()) -> Rules:
    """A shipped rule set by name, or a TOML file. Its kinds must be documented ones or among `model_kinds`.

    >>> load_rules("appearance").grade_names
    ['A', 'B', 'C', 'reject']
    """
    if isinstance(rules, Rules):
        return rules
    if rules in SHIPPED:
        return _shipped(str(rules))
    path = Path(rules)
    if not path.is_file():
        raise UsageError(f"{rules}: no such rule file, and not one of the shipped {', '.join(SHIPPED)}")
    try:
        return parse_rules(read_text(path), source=str(path), model_kinds=model_kinds)
    except InputError as error:
        raise UsageError(str(error)) from error


def parse_rules(text: str, *, source: str, model_kinds: Collection[str] = ()) -> Rules:
    try:
        document = {"name": Path(source).stem} | tomllib.loads(text)
        rules = Rules.model_validate(document)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source}: not valid TOML: {error}") from error
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the more useful of the two.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise UsageError(f"{source}{_place(document, problem['loc'])}: {_cause(problem)}") from error
    known = sorted({*VOCABULARY, *model_kinds, ANY, KNOT})
    for place, selection in rules.selections():
        for kind in (*selection.kinds, *selection.except_kinds):
            if kind not in known:
                close = get_close_matches(kind.casefold(), known, n=1)
                advice = f'did you mean "{close[0]}"?' if close else f"the kinds are {', '.join(known)}"
                raise UsageError(f'{source}, {place}: "{kind}" is not a kind of defect: {advice}')
        if not isinstance(selection, Ignore) and (ignored := [*filter(rules.always_ignores, selection.kinds)]):
            raise UsageError(f'{source}, {place}: it could never apply to "{ignored[0]}", which [[ignore]] hides')
    if rules.name in SHIPPED and text != _shipped_text(rules.name):
        # An edited copy must not pass for the shipped set in saved results.
        return rules.model_copy(update={"name": f"{rules.name} (edited)"})
    return rules


@cache
def _shipped(name: str) -> Rules:
    return parse_rules(_shipped_text(name), source=name)


def _shipped_text(name: str) -> str:
    return (SHIPPED_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def _place(document: dict[str, Any], location: tuple[int | str, ...]) -> str:
    """Pydantic's path to a value, in the file's own terms."""
    words, node = [], document
    for key, step in itertools.pairwise(location):
        if isinstance(step, int) and key in ("grade", "rules", "ignore"):
            node = node[key][step]
            name = node.get("name") if key == "grade" and isinstance(node, dict) else None
            words.append(f'grade "{name}"' if name else f"{str(key).removesuffix('s')} {step + 1}")
    return "".join(f", {word}" for word in words)


def _cause(problem: Any) -> str:
    key = next((step for step in reversed(problem["loc"]) if isinstance(step, str)), "")
    match problem["type"]:
        case "extra_forbidden":
            return f"{key} is not a key that belongs here"
        case "missing":
            return f"{key} is missing"
        case "union_tag_not_found":
            return 'rule is missing: start with one like rule = "size"'
        case "union_tag_invalid":
            return f'rule is "{problem["ctx"]["tag"]}", which is not one of {problem["ctx"]["expected_tags"]}'
        case "value_error":
            return str(problem["ctx"]["error"])
    return f"{key} is {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
