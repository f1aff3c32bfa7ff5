from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from woodlens.cli._console import log, print_json, print_table, progress
from woodlens.core import InputError

if TYPE_CHECKING:
    from woodlens.core import PoreMeasurement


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
    tables = [overlay.with_suffix(".csv") for overlay in overlays]
    refuse_overwriting([csv, *tables], [*files, model])

    def measure(index: int) -> PoreMeasurement | InputError:
        try:
            picture = read_picture(files[index])
            measurement = measure_pores(picture, scale=pixel, model=network, name=str(files[index]), force=force)
        except InputError as error:
            return error
        if overlays:
            write_outputs(overlays[index], picture, measurement)
        return measurement

    records = []
    with progress("Measuring") as advance:
        for done, result in enumerate(ordered_map(measure, range(len(files))), 1):
            if isinstance(result, InputError):
                log(str(result))
            else:
                records.append(result.to_dict())
                if as_json:
                    print_json(records[-1])
            advance(done / len(files))
    if records and not as_json:
        _print_summary(records, has_scale=pixel is not None)
    if records and pixel is None:
        log("Give --scale, in millimetres a pixel, for diameters in µm and pores per mm².")
    if records and csv:
        with csv_writer(csv, list(records[0])) as write_row:
            for record in records:
                write_row(record.values())
    raise typer.Exit(int(len(records) < len(files) or not files))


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
