from .budget import Budget as Budget
from .export import (
    export_graph as export_graph,
    half_weights as half_weights,
    load_weights as load_weights,
    quantise as quantise,
    quiet as quiet,
)
from .loop import Batch as Batch, TrainingPlan as TrainingPlan, fit as fit
from .pretrained import download as download, timm_weights as timm_weights
