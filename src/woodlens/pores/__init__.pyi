from .measurement import measure_pores as measure_pores
from .model import PoreModel as PoreModel, PoreSettings as PoreSettings, load_pore_model as load_pore_model
from .outputs import OVERLAY_ENDING as OVERLAY_ENDING, draw_pores as draw_pores, write_outputs as write_outputs
