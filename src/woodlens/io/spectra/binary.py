"""The binary formats of instruments: ASD (Malvern Panalytical), Bruker OPUS, and Galactic or Thermo SPC.

OPUS and SPC are read by brukeropus and spc-io. ASD is decoded here, because importing pyASDReader writes a log file
and takes over the program's logging.
"""

import io
import logging
import struct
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
    InputError,
    Spectrum,
    ignoring_warning,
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
_SPC_LOG_HANDLER = logging.NullHandler()
_SPC_X_UNITS = {
    "XWAVEN": WAVENUMBER,
    "XUMETR": UM,
    "XNMETR": NM,
    "XARB": UNKNOWN_UNIT,
    "XMINUTS": "minutes",
}
_SPC_Y_UNITS = {
    "YABSRB": ABSORBANCE,
    "YLOGDR": ABSORBANCE,
    "YKMONK": KUBELKA_MUNK,
    "YCOUNT": COUNTS,
    "YTRANS": TRANSMITTANCE,
    "YREFLEC": REFLECTANCE,
    "YIGRAM": "interferogram",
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
    # spc-io 0.2.1 makes ctypes structures in a way that Python 3.14 deprecates, on import and for every file.
    with ignoring_warning("Due to '_pack_'"):
        from spc_io import SPC

        # Without a handler, its message about every file that has no date would go to standard error.
        logging.getLogger("spc_io").addHandler(_SPC_LOG_HANDLER)
        try:
            file = SPC.from_bytes_io(io.BytesIO(content))
        except Exception as error:  # The library has no error types of its own.
            raise _damaged(path, "SPC") from error
    x_unit = _SPC_X_UNITS.get(file.xtype, file.xtype[1:].lower())
    y_unit = _SPC_Y_UNITS.get(file.ytype, UNKNOWN_UNIT)
    return [
        Spectrum(f"{path}, spectrum {number}" if len(file) > 1 else str(path), part.xarray, part.yarray, x_unit, y_unit)
        for number, part in enumerate(file, 1)
    ]


def _damaged(path: Path, format_name: str) -> InputError:
    return InputError(path, f"the {format_name} file is truncated or damaged: export it again")
