"""What commands print. Results go to standard output; notes, errors and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_PROGRESS_LINES = 10


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def note_new_name(source: str, wanted: Path, written: Path) -> None:
    if written != wanted:
        log(f"{source}: drawn in {written}, since {wanted.name} is not known to be of the same picture")


def print_json(record: object) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, indent: str = "") -> None:
    """Aligned columns of plain text, with numbers on the right. Nothing is cut short or read as markup."""
    from rich.cells import cell_len

    lines = [list(header), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    numeric = [all(not cell.strip("0123456789.,%- ") for cell in column[1:]) for column in columns]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True)]
        print(indent + "  ".join(cells).rstrip())


@contextmanager
def progress(description: str, *, print_tenths: bool = False) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done, from 0 to 1.

    A terminal gets a bar with the time left. Elsewhere `print_tenths` prints a line for each tenth.
    """
    if not sys.stderr.isatty():
        printed = 0

        def print_line(done: float) -> None:
            nonlocal printed
            if print_tenths and int(done * _PROGRESS_LINES) > printed:
                printed = int(done * _PROGRESS_LINES)
                log(f"{description}: {done:.0%}")

        yield print_line
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(description), total=1.0)
        yield lambda done: bar.update(task, completed=done)
