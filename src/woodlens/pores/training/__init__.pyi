from .methods import narrow_segnet as narrow_segnet, pore_net as pore_net, segnet as segnet
from .workflow import (
    PoreOptions as PoreOptions,
    PoreTraining as PoreTraining,
    compare as compare,
    evaluate as evaluate,
    train as train,
)
