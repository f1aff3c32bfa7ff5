"""A folder of labelled pictures, as training and scoring take it."""

from collections.abc import Callable
from pathlib import Path

from woodlens.core.errors import InputError, UsageError
from woodlens.core.kinds import VSB_KINDS
from woodlens.core.labels import LabelledPicture
from woodlens.core.parallel import ordered_map
from woodlens.io.files import read_text
from woodlens.io.labels.masks import mask_regions, pair_masks, read_mask
from woodlens.io.tables import column_key


def read_labelled(folder: Path, *, report: Callable[[str], None]) -> list[LabelledPicture]:
    """The pictures in `images` with their defects from `masks`. Subfolders of `images` are boards."""
    kinds = _kinds(folder)
    pairs = pair_masks(folder)
    if unlabelled := sum(mask is None for _, mask in pairs):
        report(f"{folder}: {unlabelled} pictures have no mask, and are left out")

    def read(pair: tuple[Path, Path]) -> LabelledPicture:
        picture, mask_path = pair
        try:
            mask = read_mask(mask_path)
        except InputError as error:
            raise UsageError(str(error)) from error
        if mask.max() > len(kinds):
            raise UsageError(f"{mask_path}: it has the value {mask.max()}, which needs a line in classes.txt")
        board = picture.relative_to(folder / "images").parts[0]
        return LabelledPicture(picture, mask_regions(mask, kinds), board)

    return list(ordered_map(read, [(picture, mask) for picture, mask in pairs if mask is not None]))


def _kinds(folder: Path) -> list[str]:
    """Line n of classes.txt names mask value n. Without that file, the values are the VSB data set's."""
    for listing in (folder / "classes.txt", folder.parent / "classes.txt"):
        if listing.is_file():
            names = [column_key(line) for line in read_text(listing).splitlines() if line.strip()]
            return names[1:] if names[:1] == ["background"] else names
    return list(VSB_KINDS)
