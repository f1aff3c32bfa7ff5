from .data_set import ClassifierOptions as ClassifierOptions, Data as Data
from .fusion import PAPER_SPECTRUM as PAPER_SPECTRUM, ByInput as ByInput, Fuse as Fuse
from .recipe import (
    FAST_BACKBONE as FAST_BACKBONE,
    Recipe as Recipe,
    composed_method as composed_method,
    cross_layer_cnn as cross_layer_cnn,
)
from .workflow import ClassifierTraining as ClassifierTraining, compare as compare, evaluate as evaluate, train as train
