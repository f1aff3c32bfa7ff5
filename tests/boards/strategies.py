"""Random boards, in whole millimetres."""

from dataclasses import replace

from hypothesis import strategies as st

from woodlens import Board, Defect

KINDS = [
    "live_knot",
    "dead_knot",
    "cracked_knot",
    "missing_knot",
    "crack",
    "resin",
    "pith",
    "quartzity",
    "unknown",
    "wane",
]
WIDTH = 150


@st.composite
def defects(draw, length, longest):
    start, near = draw(st.integers(0, length - 1)), draw(st.integers(0, WIDTH - 1))
    end, far = min(start + draw(st.integers(1, longest)), length), min(near + draw(st.integers(1, 50)), WIDTH)
    return Defect(draw(st.sampled_from(KINDS)), (start, end), (near, far))


def boards(length, longest, most):
    return st.lists(defects(length, longest), max_size=most).map(lambda own: Board("b", length, WIDTH, tuple(own)))


def end_for_end(board):
    def turned(defect):
        (start, end), (near, far) = defect.along_mm, defect.across_mm
        return replace(
            defect, along_mm=(board.length_mm - end, board.length_mm - start), across_mm=(WIDTH - far, WIDTH - near)
        )

    return replace(board, defects=tuple(map(turned, board.defects)))
