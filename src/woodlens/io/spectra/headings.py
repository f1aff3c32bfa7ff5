"""Telling a specimen's spectra from the other columns of a file, by their headings.

Beside a result, instruments save the readings that it was worked out from. Labs add its standard deviation.
"""

import re
from collections.abc import Mapping

from woodlens.io.spectra.cells import RATIOS, y_unit_in

_REFERENCES = {"dark", "white", "ref", "reference", "baseline", "background", "blank"}
_READINGS = {"counts", "dn", "rad", "radiance", "irr", "irrad", "irradiance", "intensity", "signal", "energy"}
_READINGS |= {"scope", "raw", "norm", "target", "tgt"}
# A heading with any other word names a specimen, such as "white oak" or "raw birch".
_INSTRUMENT_WORDS = _REFERENCES | _READINGS | {"sample", "spectrum", "scan", "reading", "current", "noise"}
_INSTRUMENT_WORDS |= {"panel", "tile", "standard", "spectralon", "au", "s", "ms", "w", "m", "sr", "nm"}
_INSTRUMENT_WORDS |= {"reflectance", "transmittance", "absorbance", "abs", "r", "t"}
_NO_SPECTRUM = re.compile(
    r"^(sd|std|sem?|error|variance|temp(erature)?|humidity|time|index|pixels?|chan(nel)?)\b(?! ?\d)"
    r"|(^|[\W_])(sd|std|std?\.? ?dev|deviation|sem|error|variance|uncertainty)\W*$"
    r"|^(min|max)(imum)?$|(^|1st |2nd |first |second )derivative|[(\[]ev[)\]]",
    re.IGNORECASE,
)
# Any words may follow, such as a unit or the material.
_NAMED_REFERENCE = re.compile(r"ref(erence)?\b", re.IGNORECASE)
_JAZ_HEADINGS = ["d", "r", "s", "p"]


def is_reference(heading: str) -> bool:
    """Whether a heading is that of a dark or white reading.

    >>> [is_reference(heading) for heading in ("Norm. DN (Ref.)", "Baseline 100%T", "Tgt./Ref. %", "white oak")]
    [True, True, False, False]
    """
    words = _words(heading)
    if words & {"tgt", "target", "sample"}:
        return False
    return bool(words & _REFERENCES) and words <= _INSTRUMENT_WORDS


def specimen_columns(headings: Mapping[int, str]) -> list[int]:
    """The columns that are spectra of a specimen."""
    if [heading.casefold().rpartition(" ")[2] for heading in headings.values()] == _JAZ_HEADINGS:
        return [max(headings)]
    references = {at for at, heading in headings.items() if is_reference(heading) or _NAMED_REFERENCE.match(heading)}
    kept = [at for at, heading in headings.items() if at not in references and not _NO_SPECTRUM.search(heading)]
    readings = {
        column: kind for column in kept if (kind := _kind_of_reading(headings[column], has_reference=bool(references)))
    }
    results = [column for column in kept if column not in readings]
    ratios = [column for column in results if y_unit_in(headings[column]) in RATIOS]
    # A ratio beside a reference is an instrument's result, and the other columns are the steps to it.
    if ratios and references:
        return ratios
    if results and (references or ratios):
        return results
    # Of several kinds of reading, instruments put the most processed last.
    return [at for at in kept if at not in readings or readings[at] == readings[max(readings)]] or list(headings)


def _kind_of_reading(heading: str, *, has_reference: bool) -> set[str]:
    """The words that make this a detector's reading rather than a result; none if it is not one."""
    words = _words(heading)
    if not words <= _INSTRUMENT_WORDS or words & set(RATIOS):
        return set()
    # "Sample 1" and "Sample A" are specimens.
    return words if has_reference and re.fullmatch(r"sample\W*", heading, re.I) else words & _READINGS


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", heading.casefold().replace("a.u", "au")))
