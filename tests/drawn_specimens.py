"""Drawn specimens with a photo and a spectrum. Neither alone tells all four species apart."""

import numpy as np

from woodlens.core.spectrum import Spectrum
from woodlens.io.images import write_picture
from woodlens.pores.training.drawing import draw_end_grain

X = np.arange(340.0, 1100, 4)
# Each species' drawing, and the wavelength of its absorption band. Teak looks like iroko, and has the band of ash.
SPECIES = {"teak": (100_002, 600), "iroko": (100_002, 720), "ash": (100_027, 600), "<b>pine": (100_012, 850)}
STRANGER = (100_009, 450)


def _seed(species, specimen):
    return 100 * sum(species.encode()) + specimen


def photo(species, specimen, side=192):
    return draw_end_grain(
        SPECIES.get(species, STRANGER)[0], _seed(species, specimen), side=side, porous=species != "<b>pine"
    )[0]


def spectrum(species, specimen):
    band, rng = SPECIES.get(species, STRANGER)[1], np.random.default_rng(_seed(species, specimen))
    y = 0.2 + X / 2500 - rng.normal(0.1, 0.005) * np.exp(-(((X - band) / 40) ** 2))
    return Spectrum("drawn", X, y * rng.normal(1, 0.03) + rng.normal(0, 0.001, len(X)), "nm", "reflectance")


def write_spectrum(path, reading):
    header = f"{reading.x_unit},{reading.y_unit}"
    np.savetxt(path, np.c_[reading.x, reading.y], delimiter=",", header=header, comments="")
    return path


def write_specimen(folder, species, specimen, name=None):
    stem = folder / (name or f"{species[-3:]}{specimen}")
    write_picture(stem.with_suffix(".png"), photo(species, specimen))
    return stem.with_suffix(".png"), write_spectrum(stem.with_suffix(".csv"), spectrum(species, specimen))


def write_collection(folder, specimens=8):
    """One specimen of each species lacks its photo, and one its spectrum."""
    lines = ["image;spectrum;species;specimen"]
    for species in SPECIES:
        for number in range(specimens):
            picture, reading = (path.name for path in write_specimen(folder, species, number))
            lines.append(f"{picture * (number != 0)};{reading * (number != 1)};{species};{species}{number}")
    (folder / "samples.csv").write_text("\n".join(lines))
    return folder / "samples.csv"
