from .workflow import (
    PoreOptions as PoreOptions,
    PoreTraining as PoreTraining,
    compare as compare,
    evaluate as evaluate,
    narrow_segnet as narrow_segnet,
    pore_net as pore_net,
    segnet as segnet,
    train as train,
)
