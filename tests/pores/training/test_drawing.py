import numpy as np

from woodlens.pores.training.drawing import draw_end_grain


def test_a_species_keeps_its_look_while_its_pores_move():
    (first, first_pores), (second, second_pores) = (draw_end_grain(3, specimen, porous=True) for specimen in (0, 1))
    assert np.array_equal(first, draw_end_grain(3, 0, porous=True)[0])
    assert ((first_pores > 0) & (second_pores > 0)).sum() < 0.5 * (first_pores > 0).sum()
    shares = [picture.mean(axis=(0, 1)) / picture.mean() for picture in (first, second)]
    assert abs(shares[0] - shares[1]).max() < 0.03
