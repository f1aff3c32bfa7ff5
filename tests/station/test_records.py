from hypothesis import given, strategies as st

from woodlens.station.records import normalise_label


@given(st.sampled_from(["lot", "size"]), st.text(max_size=50) | st.text("019 .,xX*\u00d7m\0\udc80", max_size=20))
def test_a_stored_label_is_found_by_its_own_spelling(field, text):
    stored = normalise_label(field, text)
    assert normalise_label(field, stored) == stored
    assert b"\0" not in stored.encode()


@given(st.lists(st.integers(1, 9999), min_size=1, max_size=3), st.sampled_from(["x", " X ", "*", " \u00d7"]))
def test_a_size_has_one_spelling(sides, times):
    assert normalise_label("size", times.join(map(str, sides)) + " mm") == "x".join(map(str, sides))
