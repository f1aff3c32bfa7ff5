import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import multilabel_confusion_matrix
from statsmodels.stats.inter_rater import cohens_kappa

from woodlens.species.training.outcomes import ErrorMatrix, kappa_z_test


def test_every_figure_that_khoury_printed(shared):
    printed = json.loads((shared / "reference/khoury-error-matrices.json").read_text(encoding="utf-8"))
    matrices = []
    for table in (printed["blocks_64"], printed["blocks_32"]):
        matrices.append(matrix := ErrorMatrix(tuple(printed["classes"]), np.array(table["matrix"])))
        for figure in ("accuracy", "kappa", "class_kappa", "omission", "commission"):
            np.testing.assert_allclose(100 * getattr(matrix, figure), table[figure], rtol=0, atol=0.05 + 1e-9)
    assert (kappa_z_test(*matrices)[1] < 0.05) == printed["kappas_differ_at_5_percent"]


@given(arrays(int, (4, 4), elements=st.integers(1, 50)))
def test_kappa_and_its_variance_agree_with_statsmodels(counts):
    matrix, reference = ErrorMatrix(tuple("abcd"), counts), cohens_kappa(counts)
    assert (matrix.kappa, matrix.kappa_variance) == pytest.approx((reference.kappa, reference.var_kappa))


def test_class_figures_agree_with_scikit_learn():
    reference, predicted = np.random.default_rng(0).integers(0, 3, (2, 200))
    matrix = ErrorMatrix.count("abc", predicted=predicted, reference=reference)
    rejected, false_alarms, missed, found = multilabel_confusion_matrix(reference, predicted).reshape(3, 4).T
    np.testing.assert_allclose(matrix.precision, found / (found + false_alarms))
    np.testing.assert_allclose(matrix.sensitivity, found / (found + missed))
    np.testing.assert_allclose(matrix.specificity, rejected / (rejected + false_alarms))


def test_what_is_undefined_is_nan_and_equal_kappas_do_not_differ():
    one_class = ErrorMatrix(("a", "b"), np.array([[5, 0], [0, 0]]))
    assert np.isnan([one_class.kappa, one_class.kappa_variance, one_class.sensitivity[1]]).all()
    perfect = ErrorMatrix(("a", "b"), np.array([[5, 0], [0, 5]]))
    assert kappa_z_test(perfect, perfect) == (0, 1)
