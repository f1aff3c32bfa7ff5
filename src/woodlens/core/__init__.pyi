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
    is_box as is_box,
    original_stem as original_stem,
)
from .parallel import (
    Log as Log,
    Progress as Progress,
    core_count as core_count,
    default_log as default_log,
    ignoring_warning as ignoring_warning,
    in_turn as in_turn,
    in_worker as in_worker,
    map_with_progress as map_with_progress,
    no_progress as no_progress,
    ordered_map as ordered_map,
)
from .pictures import (
    Array as Array,
    Axis as Axis,
    Picture as Picture,
    Scale as Scale,
    ScaleLike as ScaleLike,
    median as median,
    parse_scale as parse_scale,
    resize as resize,
    sharpness as sharpness,
)
from .pores import PORE_COLUMNS as PORE_COLUMNS, Pore as Pore, PoreMeasurement as PoreMeasurement
from .species import (
    Candidate as Candidate,
    Declaration as Declaration,
    Identification as Identification,
    Input as Input,
    ModalityResult as ModalityResult,
    Sample as Sample,
    SimilarPhoto as SimilarPhoto,
    Verdict as Verdict,
    noun as noun,
)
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
