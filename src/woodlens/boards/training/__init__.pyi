from .crop_export import write_crops as write_crops
from .options import DetectorOptions as DetectorOptions
from .run import (
    fit_default as fit_default,
    fit_faster_rcnn as fit_faster_rcnn,
    fit_percentile_blocks as fit_percentile_blocks,
)
from .workflow import DetectorTraining as DetectorTraining, compare as compare, evaluate as evaluate, train as train
