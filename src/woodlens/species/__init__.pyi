from .identification import answer_queries as answer_queries, identify as identify
from .identifier import Identifier as Identifier
from .queries import plan_queries as plan_queries, samples_in as samples_in
from .specimen_report import write_specimen_report as write_specimen_report
from .spectrum_preprocessing import (
    average_spectra as average_spectra,
    check_units as check_units,
    parse_range as parse_range,
    preprocess_spectrum as preprocess_spectrum,
)
