"""The binary formats of instruments: ASD (Malvern Panalytical), Bruker OPUS, and Galactic or Thermo SPC.

OPUS is read by brukeropus. ASD is decoded here, because importing pyASDReader writes a log file and takes over the
program's logging. So is SPC, because spc-io 0.2.1 fails on sound files over their logs and can take the wrong exponent.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from woodlens.core import (
    ABSORBANCE,
    COUNTS,
    KUBELKA_MUNK,
    NM,
    REFLECTANCE,
    TRANSMITTANCE,
    UM,
    UNKNOWN_UNIT,
    WAVENUMBER,
    Array,
    InputError,
    Spectrum,
)

OPUS_MARK = b"\n\n\xfe\xfe"
ASD_MARKS = (b"ASD", *(b"as%d" % version for version in range(2, 9)))

# The header holds the kind of data, the first wavelength, the step, the number format and the number of channels.
_ASD_HEADER = struct.Struct("<186x B 4x f f B 4x H 278x")
# This one holds whether a white reference was taken, two times, and the length of a description.
_ASD_REFERENCE = struct.Struct("<H 16x H")
_ASD_FLAGS = (0, 1, 0xFFFF)
_ASD_NUMBERS = ("<f4", "<i4", "<f8")
_ASD_REFLECTANCE, _ASD_TRANSMITTANCE = 1, 6

# An OPUS file keeps the steps that led to its result. The first of these blocks that it has is that result.
_OPUS_BLOCKS = {
    "a": ABSORBANCE,
    "logr": ABSORBANCE,
    "atr": ABSORBANCE,
    "r": REFLECTANCE,
    "t": TRANSMITTANCE,
    "km": KUBELKA_MUNK,
    "sm": COUNTS,
}
_OPUS_X_UNITS = {"WN": WAVENUMBER, "MI": UM}

_SPC_NEW_FORMAT = b"K"
# The header holds flags, the exponent, the number of points, the first and last x, the number of subfiles, and units.
_SPC_HEADER = struct.Struct("<B 2x b I d d I B B 482x")
# Each subfile's holds its own exponent and its own number of points.
_SPC_SUBFILE = struct.Struct("<x b 14x I 12x")
# An entry of the directory holds a subfile's place.
_SPC_ENTRY = struct.Struct("<I 8x")
# Galactic's SPC.H names these flags TSPREC, TMULTI, TXYXYS and TXVALS.
_SPC_16_BITS, _SPC_MULTIFILE, _SPC_OWN_X, _SPC_LISTED_X = 0x01, 0x04, 0x40, 0x80
_SPC_FLOATS = -128
_SPC_X_UNITS = {0: UNKNOWN_UNIT, 1: WAVENUMBER, 2: UM, 3: NM, 4: "secs", 5: "minutes", 13: "ramans"}
_SPC_Y_UNITS = {
    1: "interferogram",
    2: ABSORBANCE,
    3: KUBELKA_MUNK,
    4: COUNTS,
    10: ABSORBANCE,
    128: TRANSMITTANCE,
    129: REFLECTANCE,
}


def read_asd(path: Path) -> list[Spectrum]:
    """Read versions 1 to 8: the ratio to the white reference if the file has one, or else the detector's counts."""
    content = path.read_bytes()
    try:
        kind, first_nm, step_nm, number_format, channels = _ASD_HEADER.unpack_from(content)
        y = np.frombuffer(content, _ASD_NUMBERS[number_format], channels, _ASD_HEADER.size)
        if not (0 < first_nm < np.inf and 0 < step_nm < np.inf):
            raise ValueError("no wavelengths")
        is_ratio = kind in (_ASD_REFLECTANCE, _ASD_TRANSMITTANCE)
        # Version 1 stores the ratio itself; later ones store the counts of both.
        if not content.startswith(b"ASD"):
            place = _ASD_HEADER.size + y.nbytes
            is_ratio, description = _ASD_REFERENCE.unpack_from(content, place)
            # A wrong number of channels, or a wrong format, puts the flag elsewhere.
            if is_ratio not in _ASD_FLAGS:
                raise ValueError("no flag")
            if is_ratio:
                white = np.frombuffer(content, y.dtype, channels, place + _ASD_REFERENCE.size + description)
                with np.errstate(all="ignore"):
                    y = y / white
    except (struct.error, ValueError, IndexError) as error:
        raise _damaged(path, "ASD") from error
    y_unit = COUNTS if not is_ratio else TRANSMITTANCE if kind == _ASD_TRANSMITTANCE else REFLECTANCE
    return [Spectrum(str(path), first_nm + step_nm * np.arange(channels), y, NM, y_unit)]


def read_opus(path: Path) -> list[Spectrum]:
    import brukeropus

    try:
        file = brukeropus.read_opus(str(path))
    except Exception as error:  # The library has no error types of its own.
        raise _damaged(path, "OPUS") from error
    if max((block["start"] + block["size"] for block in file.directory.toc), default=0) > path.stat().st_size:
        raise _damaged(path, "OPUS")
    for key, y_unit in _OPUS_BLOCKS.items():
        if key in file.data_keys:
            block = getattr(file, key)
            return [Spectrum(str(path), block.x, block.y, _OPUS_X_UNITS.get(block.dxu, UNKNOWN_UNIT), y_unit)]
    return []


def read_spc(path: Path) -> list[Spectrum]:
    content = path.read_bytes()
    if content[1:2] != _SPC_NEW_FORMAT:
        raise InputError(path, "not an SPC file of Galactic's format since 1996: export it as text or JCAMP-DX")
    try:
        *_, x_code, y_code = _SPC_HEADER.unpack_from(content)
        points = list(_spc_points(content))
    except (struct.error, ValueError) as error:
        raise _damaged(path, "SPC") from error
    units = _SPC_X_UNITS.get(x_code, f"SPC unit {x_code}"), _SPC_Y_UNITS.get(y_code, UNKNOWN_UNIT)
    return [
        Spectrum(f"{path}, spectrum {number}" if len(points) > 1 else str(path), x, y, *units)
        for number, (x, y) in enumerate(points, 1)
    ]


def _spc_points(content: bytes) -> Iterator[tuple[Array, Array]]:
    """The x and y of each subfile. The log that follows them is not needed, and writers often misstate its length."""
    flags, exponent, count, first_x, last_x, subfiles, _, _ = _SPC_HEADER.unpack_from(content)
    place, x = _SPC_HEADER.size, None
    # Where each subfile has its own x, the header's count is the place of their directory, if there is one.
    directory = count if flags & _SPC_OWN_X else 0
    if flags & _SPC_LISTED_X and not flags & _SPC_OWN_X:
        x = np.frombuffer(content, "<f4", count, place)
        place += x.nbytes
    for index in range(max(subfiles, 1)):
        if directory:
            (place,) = _SPC_ENTRY.unpack_from(content, directory + index * _SPC_ENTRY.size)
        own_exponent, own_count = _SPC_SUBFILE.unpack_from(content, place)
        place += _SPC_SUBFILE.size
        if flags & _SPC_OWN_X:
            x, count = np.frombuffer(content, "<f4", own_count, place), own_count
            place += x.nbytes
        are_floats = _SPC_FLOATS in (exponent, own_exponent)
        y = np.frombuffer(content, "<f4" if are_floats else "<i2" if flags & _SPC_16_BITS else "<i4", count, place)
        place += y.nbytes
        if x is None:
            with np.errstate(all="ignore"):
                x = np.linspace(first_x, last_x, count)
        # Whole numbers are fractions of a power of two. Only a multifile's subfiles have powers of their own.
        power = own_exponent if flags & _SPC_MULTIFILE or subfiles > 1 else exponent
        yield x, y if are_floats else y * 2.0 ** (power - 8 * y.itemsize)


def _damaged(path: Path, format_name: str) -> InputError:
    return InputError(path, f"the {format_name} file is truncated or damaged: export it again")
