from .annotate import draw as draw, kind_colour as kind_colour, outline_shares as outline_shares
from .checks import with_nominal_size as with_nominal_size
from .cutting.allowances import KERF_MM as KERF_MM, MARGIN_MM as MARGIN_MM, TRIM_MM as TRIM_MM, Allowances as Allowances
from .cutting.bill import Part as Part
from .cutting.saw import Saw as Saw
from .demo_board import DEMO_PIXEL_MM as DEMO_PIXEL_MM, demo_picture as demo_picture
from .detector.grid import WORKING_SCALE as WORKING_SCALE
from .detector.model import SHIPPED_MODEL as SHIPPED_MODEL, Detector as Detector
from .faces import (
    join_faces as join_faces,
    pair_faces as pair_faces,
    parse_face_names as parse_face_names,
    split_face_name as split_face_name,
)
from .grade_and_cut import (
    FILLED_ORDER as FILLED_ORDER,
    NAME_THE_RULES as NAME_THE_RULES,
    graded_by as graded_by,
    judge as judge,
    kinds_in as kinds_in,
    saw_for as saw_for,
)
from .grading.grade import defects_to_review as defects_to_review, grade_board as grade_board
from .grading.rule_file import SHIPPED as SHIPPED, Rules as Rules, load_rules as load_rules, parse_rules as parse_rules
from .inspection import Inspector as Inspector, each_board as each_board, inspect as inspect
from .locate.colours import is_grey as is_grey
from .refusals import DARKEST_WOOD as DARKEST_WOOD
from .sources import (
    ANNOTATED as ANNOTATED,
    SCAN_SUFFIXES as SCAN_SUFFIXES,
    annotated_path as annotated_path,
    annotated_paths as annotated_paths,
    board_sources as board_sources,
    frames_in as frames_in,
    is_annotated as is_annotated,
)
