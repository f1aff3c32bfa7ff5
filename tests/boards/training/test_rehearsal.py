import numpy as np

from tests import scenes
from woodlens.boards.detector.model import load_detector
from woodlens.boards.training.examples import Example
from woodlens.boards.training.rehearsal import painted_examples
from woodlens.core.labels import Region
from woodlens.core.pictures import Scale


def test_only_kept_kinds_are_painted_and_never_over_a_label():
    board = scenes.wood(300, ())
    example = Example(board, Scale(0.5, 0.5), (Region.from_box("wane", 0, 0, 100, 600),))
    painted = painted_examples(load_detector(), ["crack", "pith"], [example], 25, seed=0)
    assert {region.kind for each in painted for region in each.remembered} == {"crack", "pith"}
    for each in painted:
        assert each.regions[0].box == (0, 0, 100, len(each.picture))
        top = next(row for row in range(101) if np.array_equal(board[row, :100], each.picture[0, :100]))
        changed = (board[top : top + len(each.picture)] != each.picture).any(axis=(0, 2))
        assert changed.any()
        assert not changed[:100].any()
