"""Class names as people type them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from woodlens.core import VOCABULARY, LabelSet, Region, UsageError, count_kinds
from woodlens.io.samples import name_key

# As the VSB data set's makers spell them.
_SYNONYMS = {"marrow": "pith", "knot_with_crack": "cracked_knot", "knot_missing": "missing_knot"}


def kind_key(name: str) -> str:
    """Equal for names that differ in case, or in spaces, hyphens and underscores.

    >>> kind_key("Live-Knot "), kind_key("Marrow")
    ('live_knot', 'pith')
    """
    key = "_".join(name_key(name.replace("_", " ").replace("-", " ")).split())
    return _SYNONYMS.get(key, key)


def unify_names(labels: LabelSet, known: Sequence[str], rename: Mapping[str, str]) -> None:
    """Spell each class as `known` or the vocabulary does, or else as most of its labels do.

    `rename` goes first. It can merge classes, and an empty new name drops a class's labels.
    """
    written = [kind for kind, _ in count_kinds(labels.pictures).most_common()]
    wanted = {kind_key(old): new for old, new in rename.items()}
    if strangers := wanted.keys() - set(map(kind_key, written)):
        raise UsageError(f'no label is named "{min(strangers)}" to rename: they are {", ".join(written)}')
    meant = {kind: _tidy(wanted.get(kind_key(kind), _tidy(kind) or "unnamed")) for kind in written}
    usual = {kind_key(name): name for name in reversed([*known, *VOCABULARY, *meant.values()])}
    renamed = {kind: usual[kind_key(name)] for kind, name in meant.items()}
    labels.notes += [f'"{_tidy(old)}" is read as {new or "clear wood"}' for old, new in renamed.items() if old != new]
    for index, picture in enumerate(labels.pictures):
        regions = (Region(renamed[region.kind], region.outline) for region in picture.regions)
        labels.pictures[index] = replace(picture, regions=tuple(region for region in regions if region.kind))


def _tidy(name: str) -> str:
    """Names get printed, so control characters go."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())
