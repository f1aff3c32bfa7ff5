from .cluster import scan_on_cluster as scan_on_cluster
from .home_folder import home as home
from .labels import Labels as Labels
from .line.loop import Line as Line
from .line.options import LineOptions as LineOptions
from .records import Record as Record, Summary as Summary
from .regrade import Regrading as Regrading
from .report import Report as Report, make_report as make_report
from .setup import Setup as Setup
from .store.adding import store_scans as store_scans
from .store.database import Store as Store
from .store.search import Search as Search, find_pages as find_pages, find_records as find_records
from .web.app import create_app as create_app
from .web.context import Station as Station
from .web.guard import Access as Access
from .web.server import serving as serving
