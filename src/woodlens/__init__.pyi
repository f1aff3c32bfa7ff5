from .boards.annotate import draw as draw
from .boards.cutting.bill import Part as Part
from .boards.cutting.saw import Saw as Saw
from .boards.demo_board import demo_picture as demo_picture
from .boards.detector.model import Detector as Detector
from .boards.faces import join_faces as join_faces
from .boards.grade_and_cut import cut as cut, grade as grade
from .boards.grading.rule_file import Rules as Rules, load_rules as load_rules
from .boards.inspection import Inspector as Inspector, inspect as inspect, inspect_many as inspect_many
from .boards.training import DetectorTraining as DetectorTraining
from .core.board import (
    Board as Board,
    Colour as Colour,
    CutPlan as CutPlan,
    Defect as Defect,
    Grade as Grade,
    Grain as Grain,
    Piece as Piece,
    Reason as Reason,
    Shape as Shape,
)
from .core.errors import InputError as InputError, UsageError as UsageError, WoodlensError as WoodlensError
from .core.pores import Pore as Pore, PoreMeasurement as PoreMeasurement
from .core.species import (
    Candidate as Candidate,
    Declaration as Declaration,
    Identification as Identification,
    ModalityResult as ModalityResult,
    Sample as Sample,
    SimilarPhoto as SimilarPhoto,
)
from .core.spectrum import Spectrum as Spectrum
from .io.results import read_results as read_results
from .io.samples import Columns as Columns
from .io.spectra import read_spectra as read_spectra
from .methods import (
    compare as compare,
    evaluate as evaluate,
    train_classifier as train_classifier,
    train_detector as train_detector,
    train_pores as train_pores,
)
from .pores.measurement import measure_pores as measure_pores
from .pores.model import PoreModel as PoreModel, load_pore_model as load_pore_model
from .pores.training import PoreTraining as PoreTraining
from .reports import Report as Report
from .species.identification import identify as identify
from .species.identifier import Identifier as Identifier
from .species.training.workflow import ClassifierTraining as ClassifierTraining

__version__: str
