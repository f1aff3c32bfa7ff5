"""What a person says about a board, and the form in which it is stored and searched."""

import re
from dataclasses import dataclass

from woodlens.core import UsageError

LONGEST_LABEL = 100


def storable(text: str) -> str:
    """Text without what a database refuses: NUL, and the stray bytes of a file name in another encoding."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def tidy_label(field: str, text: str) -> str:
    """One spelling for each label, so that a search finds it.

    >>> tidy_label("size", " 100 X 25,5*3000 mm"), tidy_label("lot", "week  12 ")
    ('100x25.5x3000', 'week 12')
    """
    text = " ".join(storable(text).split())
    if len(text) > LONGEST_LABEL:
        raise UsageError(f"the {field} has {len(text):,} characters: use at most {LONGEST_LABEL}")
    if field == "size" and re.fullmatch(r"[\d.,]+( ?[x*\u00d7] ?[\d.,]+)*( ?mm)?", text, re.IGNORECASE):
        return "x".join(re.findall(r"[\d.]+", text.replace(",", ".")))
    return text


@dataclass(frozen=True)
class Labels:
    lot: str = ""
    species: str = ""
    # Nominal, as the mill writes it.
    size: str = ""

    def __post_init__(self) -> None:
        for field, text in vars(self).items():
            object.__setattr__(self, field, tidy_label(field, text))
