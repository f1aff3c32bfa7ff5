from .cluster import scan_on_cluster as scan_on_cluster
from .exports import TRAIN_OPTIONS as TRAIN_OPTIONS, write_csv as write_csv, write_dataset as write_dataset
from .line.loop import Line as Line
from .line.options import LineOptions as LineOptions
from .records import BoardRecord as BoardRecord, Labels as Labels, Summary as Summary
from .reports import (
    ProductionReport as ProductionReport,
    Regrading as Regrading,
    make_report as make_report,
    regrade as regrade,
)
from .setup import Setup as Setup
from .store.database import Store as Store, home as home
from .store.search import (
    Search as Search,
    find_records as find_records,
    find_summaries as find_summaries,
    stored_kinds as stored_kinds,
)
from .store.writing import store_scans as store_scans
from .web.api import Station as Station
from .web.app import create_app as create_app, serving as serving
from .web.guard import Access as Access
