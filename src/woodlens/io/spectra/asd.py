"""ASD (Malvern Panalytical) binary files, versions 1 to 8.

Importing pyASDReader writes a log file and takes over the program's logging, so the decoding is done here.
"""

import struct
from pathlib import Path

import numpy as np

from woodlens.core import COUNTS, NM, REFLECTANCE, TRANSMITTANCE, InputError, Spectrum

MARKS = (b"ASD", *(b"as%d" % version for version in range(2, 9)))
# The kind of data, the first wavelength, the step, the number format and the number of channels.
_HEADER = struct.Struct("<186x B 4x f f B 4x H 278x")
# Whether a white reference was taken, two times, and the length of a description.
_REFERENCE_HEADER = struct.Struct("<H 16x H")
_FLAGS = (0, 1, 0xFFFF)
_NUMBER_FORMATS = ("<f4", "<i4", "<f8")
_REFLECTANCE_KIND, _TRANSMITTANCE_KIND = 1, 6


def read(path: Path) -> list[Spectrum]:
    """The ratio to the white reference where the file has one, and otherwise the detector's counts."""
    content = path.read_bytes()
    try:
        kind, first_nm, step_nm, number_format, channels = _HEADER.unpack_from(content)
        y = np.frombuffer(content, _NUMBER_FORMATS[number_format], channels, _HEADER.size)
        if not (0 < first_nm < np.inf and 0 < step_nm < np.inf):
            raise ValueError("no wavelengths")
        is_ratio = kind in (_REFLECTANCE_KIND, _TRANSMITTANCE_KIND)
        # Version 1 stores the ratio itself; later ones store the counts of both.
        if not content.startswith(b"ASD"):
            place = _HEADER.size + y.nbytes
            is_ratio, description = _REFERENCE_HEADER.unpack_from(content, place)
            # A wrong number of channels, or a wrong format, puts the flag elsewhere.
            if is_ratio not in _FLAGS:
                raise ValueError("no flag")
            if is_ratio:
                white = np.frombuffer(content, y.dtype, channels, place + _REFERENCE_HEADER.size + description)
                with np.errstate(all="ignore"):
                    y = y / white
    except (struct.error, ValueError, IndexError) as error:
        raise InputError(path, "the ASD file is truncated or damaged: export it again") from error
    y_unit = COUNTS if not is_ratio else TRANSMITTANCE if kind == _TRANSMITTANCE_KIND else REFLECTANCE
    return [Spectrum(str(path), first_nm + step_nm * np.arange(channels), y, NM, y_unit)]
