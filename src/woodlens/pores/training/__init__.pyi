from .methods import narrow_segnet as narrow_segnet, pore_net as pore_net, segnet as segnet
from .scoring import PoreJob as PoreJob, compare as compare, evaluate as evaluate
from .workflow import train as train
