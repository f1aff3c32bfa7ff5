"""Wang and Zhao's methods for pores, texture and spectrum, and the calibrated fusion of the same evidence."""

from woodlens.methods.fusion import PAPER_SPECTRUM, Fuse
from woodlens.methods.table import Method

_EVIDENCE = "pores+bigd+spectrum"

METHODS = (
    Method(
        "spectrum-svm", "classifier", "Wang and Zhao: 350 to 1000 nm, SNV, derivative, PCA and an SVM", PAPER_SPECTRUM
    ),
    Method(
        "vote-fusion",
        "classifier",
        "Wang and Zhao: SVMs on pores, BIGD and spectrum; a majority, or else the nearest",
        Fuse(_EVIDENCE, by_vote=True),
    ),
    Method(
        "fusion",
        "classifier",
        "Pores, BIGD and spectrum joined by calibrated probabilities, as the default does",
        Fuse(_EVIDENCE),
    ),
)
