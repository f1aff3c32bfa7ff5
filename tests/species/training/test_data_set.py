import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.drawn_bark import bark, write_forest
from woodlens.core.errors import UsageError
from woodlens.core.species import Sample
from woodlens.io.images import write_picture
from woodlens.species.training.data_set import ClassifierOptions, read_data_set


def read_data(data):
    return read_data_set(data, ClassifierOptions(cache=False, log=print))


def together(found):
    """The names in each group of more than one."""
    members = [{found.samples[at].name for at in np.flatnonzero(found.groups == group)} for group in set(found.groups)]
    return [names for names in members if len(names) > 1]


@pytest.fixture
def ungrouped(tmp_path):
    return write_forest(tmp_path, trees=None)


def test_unrelated_photos_stay_apart_and_the_figure_is_said_to_flatter(ungrouped):
    found = read_data(ungrouped)
    assert (together(found), found.groups_given) == ([], False)
    assert "may still flatter" in found.notes[0]


@pytest.mark.parametrize(
    "edit",
    [lambda photo: photo, lambda photo: cv2.resize(photo, (150, 150)), np.fliplr, np.rot90, lambda photo: photo // 2],
    ids=["saved again", "resized", "mirrored", "turned", "darkened"],
)
def test_a_copy_stays_with_its_original(ungrouped, edit):
    write_picture(ungrouped / "banded/copy.jpg", np.ascontiguousarray(edit(bark("banded", 1))))
    assert together(read_data(ungrouped)) == [{"banded/1.png", "banded/copy.jpg"}]


def test_shots_of_one_spot_stay_together(ungrouped):
    trunk = bark("grainy", 50, side=300)
    write_picture(ungrouped / "grainy/a.png", trunk[:240, :240])
    write_picture(ungrouped / "grainy/b.png", trunk[40:280, 30:270])
    assert together(read_data(ungrouped)) == [{"grainy/a.png", "grainy/b.png"}]


def test_shots_within_seconds_stay_together(ungrouped):
    for seed, time in enumerate(["10:59:58", "11:00:01", "11:02:00"], 50):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2026:05:01 {time}"
        Image.fromarray(bark("banded", seed)).save(ungrouped / f"banded/{seed}.jpg", exif=exif)
    assert together(read_data(ungrouped)) == [{"banded/50.jpg", "banded/51.jpg"}]


def test_given_groups_that_share_a_photo_become_one(tmp_path):
    write_picture(write_forest(tmp_path) / "banded/banded 2/again.png", bark("banded", 0))
    found = read_data(tmp_path)
    assert sorted(np.bincount(found.groups)) == [3] * 7 + [7]
    assert found.groups_given


def test_one_photo_under_two_labels_is_named_and_left_out(ungrouped):
    write_picture(ungrouped / "grainy/misfiled.jpg", bark("banded", 1))
    found = read_data(ungrouped)
    assert "banded/1.png (banded), grainy/misfiled.jpg (grainy)" in found.notes[0]
    assert len(found.samples) == 8


def test_classes_too_thin_to_score_are_named(tmp_path):
    write_forest(tmp_path, names={"banded": "birch"})
    write_forest(tmp_path, names={"furrowed": "oak"}, trees=1)
    write_forest(tmp_path, names={"grainy": "beech"}, trees=1, photos=1)
    assert [note.split("only ")[1] for note in read_data(tmp_path).notes] == ["one photo: beech.", "one group: oak."]


def test_with_one_tree_a_class_the_figures_are_said_to_flatter(tmp_path):
    found = read_data(write_forest(tmp_path, trees=1))
    assert "will flatter" in found.notes[0]
    assert "banded, furrowed, grainy" in found.notes[0]
    assert not found.groups_given


@pytest.mark.parametrize(
    ("kinds", "cause"), [(["banded"] * 2, "two classes"), (["banded", "grainy"], "one photo a class")]
)
def test_data_that_cannot_be_learnt_and_measured_is_refused(kinds, cause):
    with pytest.raises(UsageError, match=cause):
        read_data([Sample(bark(kind, seed), kind) for seed, kind in enumerate(kinds)])
