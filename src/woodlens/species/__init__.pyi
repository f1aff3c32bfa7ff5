from .features.spectrum_grid import parse_range as parse_range
from .features.spectrum_preprocessing import (
    average_spectra as average_spectra,
    check_units as check_units,
    preprocess_spectrum as preprocess_spectrum,
)
from .identification import answer_questions as answer_questions, identify as identify
from .identifier import Identifier as Identifier
from .questions import plan_questions as plan_questions, samples_in as samples_in
from .specimen_report import write_specimen_report as write_specimen_report
