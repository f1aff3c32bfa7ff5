from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli._boards import print_board


def command(out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("woodlens-demo")) -> None:
    """Draw a board, then inspect, grade and cut it."""
    from woodlens.boards import ANNOTATED, DEMO_PIXEL_MM, Part, annotated_paths, demo_picture, draw, inspect
    from woodlens.io import write_annotated, write_picture

    source = out / "drawn-board.jpg"
    annotated = annotated_paths([source], out)[str(source)]
    write_picture(source, demo_picture())
    print("This board is drawn by woodlens, not photographed. The inspection of it is real.\n")
    bill = [Part("stile", 900, 9), Part("rail", 600, 5), Part("slat", 400, 3), Part("block", 150, 0.7)]
    board = inspect(source, scale=DEMO_PIXEL_MM, cut_bill=bill)
    print_board(board, with_defects=True)
    annotated = write_annotated(annotated, ANNOTATED, draw(board), source)
    print(f'\nWrote {annotated}\nNext: woodlens inspect "{source}" --scale {DEMO_PIXEL_MM} --rules example')
