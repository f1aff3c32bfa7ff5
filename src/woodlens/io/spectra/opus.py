"""Bruker OPUS files, by brukeropus."""

from pathlib import Path

from woodlens.core import UNKNOWN_UNIT, InputError, Spectrum, spectrum as units

MARK = b"\n\n\xfe\xfe"
# A file keeps the steps that led to its result. The first of these blocks that it has is that result.
_BLOCKS = {
    "a": units.ABSORBANCE,
    "logr": units.ABSORBANCE,
    "atr": units.ABSORBANCE,
    "r": units.REFLECTANCE,
    "t": units.TRANSMITTANCE,
    "km": units.KUBELKA_MUNK,
    "sm": units.COUNTS,
}
_DAMAGED = "the OPUS file is truncated or damaged: export it again"
_X_UNITS = {"WN": units.WAVENUMBER, "MI": units.UM}


def read(path: Path) -> list[Spectrum]:
    from brukeropus import read_opus

    try:
        file = read_opus(str(path))
    except Exception as error:  # It has no errors of its own.
        raise InputError(path, _DAMAGED) from error
    if max((block["start"] + block["size"] for block in file.directory.toc), default=0) > path.stat().st_size:
        raise InputError(path, _DAMAGED)
    for key, y_unit in _BLOCKS.items():
        if key in file.data_keys:
            block = getattr(file, key)
            return [Spectrum(str(path), block.x, block.y, _X_UNITS.get(block.dxu, UNKNOWN_UNIT), y_unit)]
    return []
