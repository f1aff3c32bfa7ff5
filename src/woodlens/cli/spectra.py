"""`woodlens spectra`: list, convert and plot spectra."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli._console import log, print_json, print_table
from woodlens.core import InputError, Spectrum, UsageError, attempt


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files of spectra, or folders of them.")],
    *,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a spectrum.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write a table with a spectrum a row.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a plot: .png, .svg, .pdf or .jpg.")] = None,
    x_unit: Annotated[str | None, typer.Option(help="For files that name none: nm, um or cm-1.")] = None,
    y_unit: Annotated[str | None, typer.Option(help="For files that name none: reflectance, absorbance, ...")] = None,
    to: Annotated[list[str] | None, typer.Option(metavar="UNIT", help="Convert x or y. May be given twice.")] = None,
    span: Annotated[str | None, typer.Option("--range", metavar="FROM-TO", help="Keep this part of x.")] = None,
    step: Annotated[float | None, typer.Option(help="Resample to this spacing of x.")] = None,
    snv: Annotated[bool, typer.Option("--snv", help="Centre and scale each spectrum.")] = False,
    derivative: Annotated[int, typer.Option(min=0, max=2, help="Take the first or second derivative.")] = 0,
    average: Annotated[bool, typer.Option("--average", help="End with the mean of all the spectra.")] = False,
) -> None:
    """List, convert and plot spectra."""
    from woodlens.core import X_UNITS, Y_UNITS
    from woodlens.io import (
        SPECTRUM_SUFFIXES,
        NoSpectrumError,
        check_plot_name,
        expand_paths,
        one_quantity,
        read_spectra,
        refuse_overwriting,
        write_plot,
        write_wide,
    )
    from woodlens.species import average_spectra, check_units, parse_range, preprocess_spectrum

    for units, known in (([x_unit], X_UNITS), ([y_unit], Y_UNITS), (to or [], X_UNITS + Y_UNITS)):
        check_units(units, known)
    if step is not None and not step > 0:
        raise UsageError(f"the step is {step:g}: give one above zero")
    limits = None if span is None else parse_range(span)
    if plot:
        check_plot_name(plot)
    files = expand_paths(paths, SPECTRUM_SUFFIXES)
    refuse_overwriting([csv, plot], files)

    def read(file: Path) -> list[Spectrum]:
        own = read_spectra(file, x_unit=x_unit, y_unit=y_unit)
        if average:
            own = one_quantity([each for each in own if not each.is_reference])
        return [
            preprocess_spectrum(each, to=to or (), span=limits, step=step, snv=snv, derivative=derivative)
            for each in own
        ]

    spectra: list[Spectrum] = []
    failed, named = False, set(paths)
    for file in files:
        result = attempt(file, partial(read, file))
        if isinstance(result, InputError):
            is_other = file not in named and isinstance(result, NoSpectrumError) and result.may_be_other_file
            log(f"{file}: passed over, as it holds no spectrum" if is_other else str(result))
            failed |= not is_other
        else:
            spectra += result
    if not spectra:
        raise typer.Exit(1)
    if average:
        spectra = [average_spectra(spectra)]

    if as_json:
        for spectrum in spectra:
            print_json(spectrum.to_dict())
    else:
        rows = [
            (
                each.source,
                len(each.x),
                f"{each.x[0]:g}",
                f"{each.x[-1]:g}",
                each.x_unit + " (assumed)" * each.x_unit_assumed,
                each.y_unit,
            )
            for each in spectra
        ]
        print_table(("source", "points", "from", "to", "x unit", "y unit"), rows)
    if csv:
        write_wide(csv, spectra)
    if plot:
        write_plot(plot, spectra)
    raise typer.Exit(int(failed))
