"""JCAMP-DX (McDonald and Wilks, 1988): plain, packed, squeezed and difference forms, and linked blocks.

The `jcamp` package (1.3.2) misreads repeat counts over 9 and only prints a failed check, so the decoding is done here.
"""

import math
import re
from pathlib import Path

import numpy as np

from woodlens.core import UNKNOWN_UNIT, Array, InputError, Spectrum
from woodlens.io.files import read_text
from woodlens.io.spectra.cells import known_or, x_unit_in, y_unit_in

MARK = b"##TITLE"
_MOST_POINTS = 10_000_000
# A letter stands for a number's sign and first digit.
_VALUES = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCES = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_REPEATS = dict(zip("STUVWXYZs", range(1, 10), strict=True))
# In compressed data an exponent needs its sign, or "1E5" would hide the squeezed value "E5".
_TOKEN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]\d+)?|[@%A-Za-s]\d*\.?\d*|[^\s,;]")
_PLAIN_TOKEN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]")


def read(path: Path) -> list[Spectrum]:
    blocks = [block for block in _blocks(read_text(path)) if "XYDATA" in block or "XYPOINTS" in block]
    if not blocks:
        raise InputError(path, "the JCAMP-DX file has no XYDATA or XYPOINTS: export a spectrum, not a table of peaks")
    spectra = []
    for number, block in enumerate(blocks, 1):
        source = f"{path}, block {number}" if len(blocks) > 1 else str(path)
        try:
            with np.errstate(all="ignore"):
                x, y = _points(block)
        except KeyError as error:
            raise InputError(source, f"the JCAMP-DX header lacks ##{error.args[0]}: export it again") from error
        except (ValueError, OverflowError) as error:
            raise InputError(source, f"the JCAMP-DX data is truncated or damaged ({error}): export it again") from error
        stated = block.get("XUNITS", "").lower()
        x_unit = known_or(x_unit_in(stated), stated or UNKNOWN_UNIT)
        is_reference = bool(re.search(r"(dark|reference) spectrum", block["TITLE"], re.IGNORECASE))
        y_unit = block.get("YUNITS", "")
        spectra.append(
            Spectrum(source, x, y, x_unit, y_unit_in(y_unit), y_in_percent="%" in y_unit, is_reference=is_reference)
        )
    return spectra


def _blocks(text: str) -> list[dict[str, str]]:
    blocks: list[dict[str, str]] = []
    uncommented = "\n".join(line.partition("$$")[0] for line in text.splitlines())
    for record in re.split(r"(?m)^\s*##", uncommented)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE":
            blocks.append({})
        if blocks:
            blocks[-1][label] = value.strip()
    return blocks


def _points(block: dict[str, str]) -> tuple[Array, Array]:
    def number(label: str) -> float:
        return float(block.get(label, "1").replace(",", ".") if "FACTOR" in label else block[label].replace(",", "."))

    form, *lines = (block.get("XYDATA") or block.get("XYPOINTS") or "()").splitlines()
    if "++" in form:
        values, line_starts = decode_lines(lines)
        x, y = np.linspace(number("FIRSTX"), number("LASTX"), len(values)), np.array(values)
    else:
        text = " ".join(lines)
        # SpectraSuite writes "176,36, 12,5" where the decimal mark is a comma.
        if re.match(r"\s*-?\d+,\d+,\s", text):
            text = re.sub(r",(?=\d)", ".", text)
        x, y = np.array(re.findall(r"[^\s,;]+", text.replace("?", "nan")), float).reshape(-1, 2).T
        x = x * number("XFACTOR")
    if len(y) != number("NPOINTS"):
        raise ValueError(f"it has {len(y)} points, and its header says {block['NPOINTS']}")
    if "END" not in block:
        raise ValueError("it has no ##END")
    if "++" in form:
        _check_axis(x, line_starts, number("XFACTOR"))
    return x, y * number("YFACTOR")


def _check_axis(x: Array, line_starts: dict[int, float], factor: float) -> None:
    """Check each line's x against the header. Writers round it to a multiple of `factor`, and may be a point ahead."""
    slack = abs(factor) + 1.5 * np.ptp(x) / max(len(x) - 1, 1)
    for index, stated in line_starts.items():
        if not abs(stated * factor - x[index]) <= slack:
            raise ValueError(f"a line starts at {stated * factor:g}, and by the header at {x[index]:g}")


def decode_lines(lines: list[str]) -> tuple[list[float], dict[int, float]]:
    """The y values of `(X++(Y..Y))` lines, and each line's x by the index of its first value.

    >>> decode_lines(["1 A0J%T", "4 A1k"])
    ([10.0, 11.0, 11.0, 11.0, 9.0], {0: 1.0, 3: 4.0})
    """
    values: list[float] = []
    line_starts = {}
    # Set while the last value was given as a difference. The next line then starts by repeating that value.
    difference: float | None = None
    rows, is_plain = _tokens(lines)
    for tokens in rows:
        # SpectraFile closes its data with a check value of zero, whatever the last value was.
        if tokens is rows[-1] and difference is not None and tokens[1:] == ["@"]:
            break
        if len(tokens) > 1:
            line_starts[len(values) - (difference is not None)] = float(tokens[0])
        if is_plain:
            values += [math.nan if token == "?" else float(token) for token in tokens[1:]]
            continue
        for index, token in enumerate(tokens[1:]):
            letter, digits = token[0], token[1:]
            if letter in _REPEATS and index:
                count = int(f"{_REPEATS[letter]}{digits}")
                if len(values) + count > _MOST_POINTS:
                    raise ValueError(f"a value is repeated {count} times")
                values += [values[-1] + (difference or 0) * step for step in range(1, count)]
            elif letter in _DIFFERENCES and index:
                difference = float(f"{_DIFFERENCES[letter]}{digits}")
                values.append(values[-1] + difference)
            else:
                value = float(f"{_VALUES[letter]}{digits}" if letter in _VALUES else token.replace("?", "nan"))
                if index or difference is None:
                    values.append(value)
                elif not math.isclose(value, values[-1], abs_tol=1e-6):
                    raise ValueError(f'the check value fails on the line "{"".join(tokens)[:12]}..."')
                difference = None
    return values, line_starts


def _tokens(lines: list[str]) -> tuple[list[list[str]], bool]:
    """Each line's tokens, and whether they are all plain numbers.

    E and e are squeezed digits too. They start exponents if every line is then an x and its values.
    """
    if not _COMPRESSED.search("".join(lines)):
        plain = list(filter(None, map(_PLAIN_TOKEN.findall, lines)))
        if all(len(tokens) > 1 and "E" not in tokens and "e" not in tokens for tokens in plain):
            return plain, True
    return list(filter(None, map(_TOKEN.findall, lines))), False
