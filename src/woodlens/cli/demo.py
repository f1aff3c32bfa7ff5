from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli._boards import print_board

_PIXEL_MM = 0.4


def command(out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("woodlens-demo")) -> None:
    """Draw a board, then inspect, grade and cut it."""
    from woodlens.boards.cutting.bill import Part
    from woodlens.boards.draw import draw
    from woodlens.boards.drawn import DEMO_FLAWS, draw_wood, on_belt
    from woodlens.boards.inspection import inspect
    from woodlens.boards.sources import annotated_paths, write_annotated
    from woodlens.io.images import write_picture

    source = out / "drawn-board.jpg"
    annotated = annotated_paths([source], out)[str(source)]
    write_picture(source, on_belt(draw_wood(2400, 145, DEMO_FLAWS, pixel_mm=_PIXEL_MM), 40))
    print("This board is drawn by woodlens, not photographed. The inspection of it is real.\n")
    bill = [Part("stile", 900, 9), Part("rail", 600, 5), Part("slat", 400, 3), Part("block", 150, 0.7)]
    board = inspect(source, scale=_PIXEL_MM, cut_bill=bill)
    print_board(board, with_defects=True)
    write_annotated(annotated, draw(board), board.source)
    print(f'\nWrote {annotated}\nNext: woodlens inspect "{source}" --scale {_PIXEL_MM} --rules example')
