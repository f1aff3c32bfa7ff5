import os

from woodlens.ml.cache import Cache

ENTRY = bytes(96)


def fill(root, names):
    """One run, with room for ten entries."""
    cache = Cache(root, most_bytes=1000)
    hits = [name for name in names if cache.get(f"kind/{name}") or cache.put(f"kind/{name}", ENTRY)]
    return "".join(hits)


def kept(root):
    return "".join(sorted(path.stem for path in root.glob("*/kind/*")))


def test_the_entries_unused_the_longest_make_room(tmp_path):
    fill(tmp_path, "abcdefghij")
    for age, path in enumerate(sorted(tmp_path.glob("*/kind/*"))):
        os.utime(path, (age, age))
    assert fill(tmp_path, "a") == "a"
    fill(tmp_path, "z")
    assert kept(tmp_path) == "aefghijz"


def test_data_too_large_for_the_cache_still_finds_what_fits(tmp_path):
    assert [fill(tmp_path, "abcdefghijklmno") for _ in range(2)] == ["", "abcdefghij"]
    assert kept(tmp_path) == "abcdefghij"


def test_other_versions_entries_count_and_other_files_are_never_deleted(tmp_path):
    fill(tmp_path, "abcdefghij")
    (version,) = tmp_path.iterdir()
    photo = version.rename(tmp_path / "0.0.1") / "kind" / "photo.jpg"
    photo.write_bytes(bytes(5000))
    os.utime(photo, (0, 0))
    assert fill(tmp_path, "abcdefghij") == ""
    assert [path.name for path in photo.parent.iterdir()] == ["photo.jpg"]
