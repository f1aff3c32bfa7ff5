from . import board_exports as board_exports
from .annotated import write_annotated as write_annotated
from .bayer import RAW_BAYER as RAW_BAYER, is_bayer as is_bayer
from .files import (
    PathLike as PathLike,
    describe_os_error as describe_os_error,
    expand_paths as expand_paths,
    files_in as files_in,
    files_under as files_under,
    is_clutter as is_clutter,
    move_whole as move_whole,
    natural_key as natural_key,
    output_paths as output_paths,
    read_text as read_text,
    refuse_overwriting as refuse_overwriting,
    replacing as replacing,
    sync_to_disk as sync_to_disk,
)
from .images import (
    IMAGE_SUFFIXES as IMAGE_SUFFIXES,
    MAX_ASPECT as MAX_ASPECT,
    MAX_PIXELS as MAX_PIXELS,
    Photo as Photo,
    PictureSource as PictureSource,
    capture_seconds as capture_seconds,
    encode_picture as encode_picture,
    read_photo as read_photo,
    read_picture as read_picture,
    source_name as source_name,
    write_picture as write_picture,
)
from .labels import (
    coco as coco,
    holds_labels as holds_labels,
    read_labels as read_labels,
    refuse_used_folder as refuse_used_folder,
    write_labels as write_labels,
)
from .labels.classes import kind_key as kind_key
from .masks import (
    MaskedPhoto as MaskedPhoto,
    fill_outline as fill_outline,
    pair_masks as pair_masks,
    read_masked_photo as read_masked_photo,
    trace_patch as trace_patch,
)
from .model_file import (
    Manifest as Manifest,
    ModelFile as ModelFile,
    Task as Task,
    load_model as load_model,
    save_model as save_model,
)
from .results import board_from_dict as board_from_dict, read_results as read_results
from .samples import (
    USUAL_COLUMNS as USUAL_COLUMNS,
    Columns as Columns,
    SampleSet as SampleSet,
    listing as listing,
    name_key as name_key,
    names_files as names_files,
    read_sample_table as read_sample_table,
    read_samples as read_samples,
)
from .spectra import (
    SPECTRUM_SUFFIXES as SPECTRUM_SUFFIXES,
    one_quantity as one_quantity,
    read_readings as read_readings,
    read_spectra as read_spectra,
    read_wide_table as read_wide_table,
)
from .spectra.plot import check_plot_name as check_plot_name, save_plot as save_plot, write_plot as write_plot
from .spectra.text import NoSpectrumError as NoSpectrumError, write_wide as write_wide
from .tables import (
    TABLE_SUFFIXES as TABLE_SUFFIXES,
    MissingColumnsError as MissingColumnsError,
    Row as Row,
    Table as Table,
    column_key as column_key,
    csv_writer as csv_writer,
    decimal_mark as decimal_mark,
    parse_number as parse_number,
    read_table as read_table,
)
