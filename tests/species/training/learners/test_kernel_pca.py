import numpy as np
from sklearn.decomposition import KernelPCA

from woodlens.ml.fitting import Examples
from woodlens.ml.steps import run_steps
from woodlens.species.training.learners.kernel_pca import kernel_pca


def test_the_frozen_steps_give_what_scikit_learn_gives():
    rows, new = np.random.default_rng(0).normal(size=(2, 30, 6)).astype(np.float32)
    fitted = kernel_pca(Examples(rows, np.zeros(30), np.arange(30), ("a",), tuple("abcdef")), components=4)
    expected = KernelPCA(4, kernel="rbf", gamma=fitted.steps[0].gamma).fit(rows).transform(new)
    np.testing.assert_allclose(run_steps(fitted.steps, new), expected, atol=1e-4)
