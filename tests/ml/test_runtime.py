from hypothesis import given, strategies as st

from woodlens.ml import tiles


@given(
    length=st.integers(1, 3000),
    step=st.sampled_from([1, 8, 32]),
    context_steps=st.integers(0, 4),
    inner_steps=st.integers(1, 40),
)
def test_tiles_cover_the_length_once_within_their_size_and_on_the_step(length, step, context_steps, inner_steps):
    context, size = context_steps * step, (inner_steps + 2 * context_steps) * step
    pixels = range(length)
    found = tiles(length, size=size, context=context, step=step)
    assert [pixel for tile in found for pixel in pixels[tile.shown][tile.kept_in_tile]] == list(pixels)
    for shown, kept in found:
        assert shown.stop - shown.start <= size
        assert (shown.start % step, kept.start % step) == (0, 0)
        assert (shown.start, shown.stop) == (max(kept.start - context, 0), min(kept.stop + context, length))
