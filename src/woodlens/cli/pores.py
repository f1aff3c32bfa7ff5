from pathlib import Path
from typing import Annotated, Any

import typer

from woodlens.cli._console import log, note_new_name, print_json, print_table, progress
from woodlens.cli._process import stop_if_output_is_lost
from woodlens.core import InputError, UsageError, attempt


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos of end grain, or folders of them.")],
    *,
    scale: Annotated[str | None, typer.Option(metavar="MM", help="Millimetres a pixel.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for each photo's overlay and table of pores.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a photo.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write the summaries as a table, a row a photo.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model from woodlens train pores.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Measure even what doesn't look like end grain.")] = False,
) -> None:
    """Find and measure the pores in photos of end grain."""
    from woodlens.core import ordered_map, parse_scale
    from woodlens.io import IMAGE_SUFFIXES, csv_writer, expand_paths, output_paths, read_picture, refuse_overwriting
    from woodlens.pores import OVERLAY_ENDING, load_pore_model, measure_pores, write_outputs

    pixel = None if scale is None else parse_scale(scale)
    network = load_pore_model(model)
    # An earlier run's overlays may lie among the photos.
    named = set(paths)
    files = [
        file for file in expand_paths(paths, IMAGE_SUFFIXES) if file in named or not file.name.endswith(OVERLAY_ENDING)
    ]
    overlays = output_paths(files, out, OVERLAY_ENDING) if out else []
    if out and out.is_file():
        raise UsageError(f"{out} is a file: name a folder for the pictures")
    if csv and csv.resolve() in {overlay.with_suffix(".csv").resolve() for overlay in overlays}:
        raise UsageError(f"{csv} is named for two outputs: give each its own file")
    refuse_overwriting([csv], [*files, model])

    def measure(index: int) -> tuple[dict[str, Any], Path | InputError | None]:
        """A photo's summary, and its overlay's path or why that could not be written."""
        file = files[index]
        picture = read_picture(file)
        found = measure_pores(picture, scale=pixel, model=network, name=str(file), force=force)
        return found.to_dict(), attempt(file, lambda: write_outputs(overlays[index], picture, found)) if out else None

    records, has_failed = [], not files
    with progress("Measuring") as advance:
        results = ordered_map(lambda index: attempt(files[index], lambda: measure(index)), range(len(files)))
        for index, result in enumerate(results):
            record, outcome = (None, result) if isinstance(result, InputError) else result
            if isinstance(outcome, InputError):
                log(str(outcome))
                has_failed = True
            elif outcome:
                note_new_name(str(files[index]), overlays[index], outcome)
            if record:
                records.append(record)
                if as_json:
                    print_json(record)
            if not (out or csv):
                stop_if_output_is_lost()
            advance((index + 1) / len(files))
    if records and not as_json:
        _print_summary(records, has_scale=pixel is not None)
    if records and pixel is None:
        log("Give --scale, in millimetres a pixel, for diameters in µm and pores per mm².")
    if records and csv:
        with csv_writer(csv, list(records[0])) as write_row:
            for record in records:
                write_row(record.values())
    raise typer.Exit(int(has_failed))


def _print_summary(records: list[dict[str, Any]], *, has_scale: bool) -> None:
    sizes = {"per mm²": ("per_mm2", ".1f"), "diameter, µm": ("mean_diameter_um", ".0f")}
    columns = {
        "pores": ("count", "d"),
        **(sizes if has_scale else {"diameter, px": ("mean_diameter_px", ".1f")}),
        "area": ("area_share", ".1%"),
        "solitary": ("solitary_share", ".0%"),
        "multiples": ("multiples", "d"),
    }
    rows = [
        [record["source"], "yes", *(format(record[key], style) for key, style in columns.values())]
        if record["porous"]
        else [record["source"], "no", *[""] * len(columns)]
        for record in records
    ]
    print_table(("photo", "porous", *columns), rows)
