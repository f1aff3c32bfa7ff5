from woodlens.species.features import FEATURES
from woodlens.species.storage import STORED_PARTS, stored_fields

# No file in tests/released holds these, since they are large. The names are those that format 1 stores.
FORMAT_1 = {
    "Cloud": {"centre", "whitening"},
    "bigd": {"windows", "centre_count", "centres", "cloud"},
    "pixels": set(),
    "pores": {"graph", "settings_json", "limits"},
}


def test_the_parts_that_no_released_file_holds_keep_their_stored_names():
    assert {name: set(stored_fields((STORED_PARTS | FEATURES)[name])) for name in FORMAT_1} == FORMAT_1
