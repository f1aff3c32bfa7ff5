"""Galactic and Thermo SPC files, by spc-io."""

import io
import logging
from pathlib import Path

from woodlens.core import UNKNOWN_UNIT, InputError, Spectrum, spectrum as units

_NEW_FORMAT = b"K"
_X_UNITS = {
    "XWAVEN": units.WAVENUMBER,
    "XUMETR": units.UM,
    "XNMETR": units.NM,
    "XARB": UNKNOWN_UNIT,
    "XMINUTS": "minutes",
}
_Y_UNITS = {
    "YABSRB": units.ABSORBANCE,
    "YLOGDR": units.ABSORBANCE,
    "YKMONK": units.KUBELKA_MUNK,
    "YCOUNT": units.COUNTS,
    "YTRANS": units.TRANSMITTANCE,
    "YREFLEC": units.REFLECTANCE,
    "YIGRAM": "interferogram",
}

# It warns of every file without a date, on standard error unless its log has a handler.
logging.getLogger("spc_io").addHandler(logging.NullHandler())


def read(path: Path) -> list[Spectrum]:
    from spc_io import SPC

    content = path.read_bytes()
    if content[1:2] != _NEW_FORMAT:
        raise InputError(path, "not an SPC file of Galactic's format since 1996: export it as text or JCAMP-DX")
    try:
        file = SPC.from_bytes_io(io.BytesIO(content))
    except Exception as error:  # It has no errors of its own.
        raise InputError(path, "the SPC file is truncated or damaged: export it again") from error
    x_unit, y_unit = _X_UNITS.get(file.xtype, file.xtype[1:].lower()), _Y_UNITS.get(file.ytype, UNKNOWN_UNIT)
    return [
        Spectrum(f"{path}, spectrum {number}" if len(file) > 1 else str(path), part.xarray, part.yarray, x_unit, y_unit)
        for number, part in enumerate(file, 1)
    ]
