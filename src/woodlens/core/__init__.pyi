from .board import (
    LONGEST_MM as LONGEST_MM,
    NO_SCALE as NO_SCALE,
    SCALE_FROM_WIDTH as SCALE_FROM_WIDTH,
    Board as Board,
    Colour as Colour,
    CutPlan as CutPlan,
    Defect as Defect,
    Grade as Grade,
    Grain as Grain,
    Mirror as Mirror,
    Piece as Piece,
    Reason as Reason,
    Span as Span,
)
from .errors import (
    InputError as InputError,
    UsageError as UsageError,
    WoodlensError as WoodlensError,
    needs_extra as needs_extra,
)
from .identification import (
    Candidate as Candidate,
    Declaration as Declaration,
    Identification as Identification,
    ModalityResult as ModalityResult,
    SimilarPhoto as SimilarPhoto,
    Verdict as Verdict,
)
from .kinds import (
    KNOTS as KNOTS,
    UNKNOWN as UNKNOWN,
    VOCABULARY as VOCABULARY,
    VSB_KINDS as VSB_KINDS,
    defect_size as defect_size,
    is_knot as is_knot,
)
from .labels import (
    LabelledPicture as LabelledPicture,
    LabelSet as LabelSet,
    Region as Region,
    Split as Split,
    box_corners as box_corners,
    count_kinds as count_kinds,
    original_stem as original_stem,
)
from .parallel import core_count as core_count, in_turn as in_turn, in_worker as in_worker, ordered_map as ordered_map
from .pictures import Array as Array, Picture as Picture, median as median, resize as resize, sharpness as sharpness
from .pores import PORE_COLUMNS as PORE_COLUMNS, Pore as Pore, PoreMeasurement as PoreMeasurement
from .progress import (
    Log as Log,
    Progress as Progress,
    default_log as default_log,
    map_with_progress as map_with_progress,
    no_progress as no_progress,
)
from .sample import Input as Input, Sample as Sample, noun as noun
from .scale import Axis as Axis, Scale as Scale, ScaleLike as ScaleLike, parse_scale as parse_scale
from .spectrum import (
    ABSORBANCE as ABSORBANCE,
    COUNTS as COUNTS,
    KUBELKA_MUNK as KUBELKA_MUNK,
    NM as NM,
    REFLECTANCE as REFLECTANCE,
    TRANSMITTANCE as TRANSMITTANCE,
    UM as UM,
    UNKNOWN_UNIT as UNKNOWN_UNIT,
    WAVENUMBER as WAVENUMBER,
    X_UNITS as X_UNITS,
    Y_UNITS as Y_UNITS,
    Spectrum as Spectrum,
)
