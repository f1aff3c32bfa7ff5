"""`woodlens labels`: describe a set of labelled boards, and convert it."""

from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _labels as shared
from woodlens.cli._console import log
from woodlens.core import UsageError


def command(
    data: shared.Data,
    *,
    to: Annotated[shared.FormatName | None, typer.Option(help="Write a copy in this format.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the copy.")] = None,
    label_format: shared.Format = None,
    unlabelled_are_clear: shared.Unlabelled = False,
    rename: shared.Rename = None,
) -> None:
    """Say what a set of labelled boards holds, and convert it to another format."""
    from woodlens.io import read_labels, write_labels

    if (to is None) != (out is None):
        raise UsageError("give both --to and --out to write a copy, or neither")
    labels = read_labels(
        data, label_format=label_format, unlabelled_are_clear=unlabelled_are_clear, rename=shared.parse_renames(rename)
    )
    print(*labels.summary(), sep="\n")
    if to and out:
        labels.failures += write_labels(labels, out, to)
    for failure in labels.failures:
        log(f"{failure} (left out)")
    if out:
        log(f"Wrote {out}")
    raise typer.Exit(1 if labels.failures else 0)
