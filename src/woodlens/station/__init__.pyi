from .cluster import scan_on_cluster as scan_on_cluster
from .corrections import Correction as Correction, correct_boards as correct_boards
from .line.loop import Line as Line
from .records import LONGEST_NOTE as LONGEST_NOTE, BoardRecord as BoardRecord, Labels as Labels, Summary as Summary
from .reports import (
    TRAIN_OPTIONS as TRAIN_OPTIONS,
    ProductionReport as ProductionReport,
    Regrading as Regrading,
    make_report as make_report,
    regrade as regrade,
    write_csv as write_csv,
    write_dataset as write_dataset,
)
from .setup import LineOptions as LineOptions, Setup as Setup
from .store import Store as Store, home as home
from .store.search import (
    Search as Search,
    find_records as find_records,
    find_summaries as find_summaries,
    stored_kinds as stored_kinds,
)
from .store.space import delete_old_pictures as delete_old_pictures, keeping_pictures as keeping_pictures
from .store.writing import store_scans as store_scans
from .web import create_app as create_app, serving as serving
from .web.api import Station as Station
from .web.guard import Access as Access
