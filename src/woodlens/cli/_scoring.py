"""The options that `evaluate` and `compare` share: how to read the data, whatever its task."""

from dataclasses import dataclass
from typing import Any

from woodlens.cli import _labels as labels, _learning as learning
from woodlens.cli._boards import AlongOption, ScaleOption, WidthOption


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    scale: ScaleOption = None
    width_mm: WidthOption = None
    along: AlongOption = None
    label_format: labels.Format = None
    unlabelled_are_clear: labels.Unlabelled = False
    rename: labels.Rename = None
    no_cache: learning.NoCache = False
    file_column: learning.FileColumn = None
    label_column: learning.LabelColumn = None
    group_column: learning.GroupColumn = None
    spectrum_column: learning.SpectrumColumn = None

    def as_keywords(self) -> dict[str, Any]:
        from woodlens.io import Columns

        columns = Columns(self.file_column, self.label_column, self.group_column, self.spectrum_column)
        return (
            learning.job_options(columns, no_cache=self.no_cache)
            | labels.camera_options(self.scale, self.width_mm, self.along)
            | labels.label_options(self.label_format, self.rename, unlabelled_are_clear=self.unlabelled_are_clear)
        )
