from .backbones import FAST_BACKBONE as FAST_BACKBONE
from .by_input import ByInput as ByInput
from .data_set import Data as Data
from .defect_classifiers import cross_layer_cnn as cross_layer_cnn, percentile_mlp as percentile_mlp
from .fusion import PAPER_SPECTRUM as PAPER_SPECTRUM, Fuse as Fuse
from .options import ClassifierOptions as ClassifierOptions
from .recipe import Recipe as Recipe, composed_method as composed_method
from .scoring import compare as compare, evaluate as evaluate
from .workflow import Training as Training, train as train
