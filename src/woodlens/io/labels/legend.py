"""What a class list says that a mask's numbers and colours mean."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from woodlens.core import VOCABULARY, Array, InputError, is_knot
from woodlens.io.labels.classes import Colour, class_colours, class_names, is_table, kind_key
from woodlens.io.masks import Mask, on_slope, patches_with, solid_part

UNNAMED = "class_"
WHITE = 255
_BACKGROUND = {"background", "bg", "clear", "clear_wood", "wood", "none", "unlabeled", "unlabelled"}
_BLACK = (0, 0, 0)
# How far a colour may be from every mixture of a class's colour and the background's, in PNG and in JPEG.
_MOST_MISS, _MOST_JPEG_MISS = 4, 30


@dataclass(frozen=True)
class Classes:
    """A mask as class numbers. Those that `names` lacks are clear wood."""

    numbers: Array
    names: dict[int, str]
    background: int = 0
    remarks: tuple[str, ...] = ()


class Legend:
    """A class list as it applies to masks. Without one, each number is a class of its own."""

    def __init__(self, listing: Path | None) -> None:
        names = class_names(listing) if listing else {}
        self._list = listing.name if listing else "the class list"
        # Pascal VOC's colours stand in for those that a labelmap.txt leaves empty.
        colours = class_colours(listing) if listing else {}
        colours = {number: colour or _voc_colour(number) for number, colour in colours.items()}
        # LabelMe's list starts with this name for the number -1.
        if names.get(0) == "__ignore__" and not colours:
            names = {number - 1: name for number, name in names.items() if number}
        clear = sorted(
            (number for number, name in names.items() if kind_key(name) in _BACKGROUND),
            key=lambda number: kind_key(names[number]) != "background",
        )
        if all(kind_key(names[number]) != "background" for number in clear):
            clear = [number for number, colour in colours.items() if colour == _BLACK] + clear

        # The first colour is the background's.
        self._colours = [(colours[number], None if number in clear else names[number]) for number in colours]
        if colours:
            self._colours.insert(0, self._colours.pop(clear[0]) if clear else (_BLACK, None))
        self._lacks_background = not clear

        # A table, a labelmap.txt and a YAML mapping give each class its own number. A plain list may leave out 0.
        first = kind_key(names.get(0, ""))
        starts_with_defect = not clear and (first in VOCABULARY or is_knot(first))
        is_numbered = 0 not in names or (listing and is_table(listing))
        has_numbers = is_numbered or (colours and not starts_with_defect) or 0 in clear
        shift = 0 if has_numbers else 1
        self._background = clear[0] if has_numbers and clear and 0 in names and 0 not in clear else 0
        self._listed = {self._background, *(number + shift for number in names)} | ({0} if 0 not in names else set())
        self._names = {
            number + shift: name
            for number, name in names.items()
            if number not in clear and number + shift != self._background
        }
        # The background's number if the lines were counted the other way.
        self._doubtful = None if not clear or 0 in clear or 0 not in names else clear[0] if shift else 0
        self._is_empty = not names
        assumed = f'masks whose value 0 is taken as clear wood, which {self._list} calls "{names.get(0)}"'
        self._remarks = (assumed,) if colours and not clear and not shift else ()

    def classes(self, mask: Mask) -> Classes:
        """Read a mask in the way that its kind of file suggests or, if that leaves marks unexplained, the other way."""
        palette = mask.palette()
        is_indexed = all(colour in (_voc_colour(index), (index,) * 3) for index, colour in palette.items())
        if not self._colours or len(set(palette.values())) == 1 < len(palette):
            return self._by_number(mask)
        if not is_indexed:
            return self._by_colour(mask)
        ways = [self._by_colour, self._by_number]
        first, second = ways if palette or len(mask.image.getbands()) > 1 else ways[::-1]
        try:
            return first(mask)
        except InputError as error:
            try:
                return second(mask)
            except InputError:
                raise error from None

    def _by_number(self, mask: Mask) -> Classes:
        numbers = mask.numbers()
        used = set(np.unique(numbers[numbers != self._background]).tolist())
        unlisted = used - self._listed
        if unlisted == {WHITE} and used != unlisted and _are_rims(numbers == WHITE, numbers != self._background):
            numbers, unlisted = np.where(numbers == WHITE, self._background, numbers), set()
        if unlisted and len(self._names) <= 1 and (solid := solid_part(numbers, is_lossy=mask.is_lossy)) is not None:
            if solid[np.ix_([0, -1], [0, -1])].all() and 2 * np.count_nonzero(solid) > solid.size and not solid.all():
                raise InputError(
                    mask.path, "it is black on white: make clear wood black, or give the marks the value 1"
                )
            return Classes(solid.view(np.uint8), {1: next(iter(self._names.values()), f"{UNNAMED}{WHITE}")})
        if mask.is_lossy and used:
            raise InputError(mask.path, "JPEG changes a mask's class numbers: export it as PNG, or name its one class")
        if unlisted and not self._is_empty:
            raise InputError(
                mask.path,
                f"it has the value {max(unlisted)}, which {self._list} does not name: "
                "add its class, or export the mask again as class numbers",
            )
        if self._doubtful is not None:
            self._refuse_mostly(mask, numbers == self._doubtful, self._names.get(self._doubtful))
        if len(used) > 1 and self._background == 0 and not mask.is_exact:
            numbers = _without_blends(numbers, numbers)
        names = {number: f"{UNNAMED}{number}" for number in used} if self._is_empty else self._names
        return Classes(numbers, names, self._background, self._remarks)

    def _by_colour(self, mask: Mask) -> Classes:
        picture = mask.colours(self._colours[0][0])
        numbers, explained = np.zeros(picture.shape[:2], np.uint16), np.zeros(picture.shape[:2], bool)
        meanings = Counter(colour for colour, _ in set(self._colours))
        for number, (colour, name) in reversed(list(enumerate(self._colours))):
            own = cv2.inRange(picture, colour, colour) > 0
            if name and meanings[colour] > 1 and own.any():
                raise InputError(mask.path, f"{self._list} gives the colour of {name} to two classes: change one")
            numbers[own] = number
            explained |= own
        if not explained.all():
            rims = ~explained & (cv2.inRange(picture, _voc_colour(WHITE), _voc_colour(WHITE)) > 0)
            if rims.any() and _are_rims(rims, rims | (numbers > 0)):
                explained |= rims
        if not explained.all():
            numbers = self._with_soft_edges(mask, picture, numbers, ~explained)
        if not numbers.any() and mask.is_partly_transparent:
            raise InputError(mask.path, f"its marks have the colour of the background in {self._list}: change one")
        if self._lacks_background:
            self._refuse_mostly(mask, numbers == 1, self._colours[1][1])
        return Classes(numbers, {number: name for number, (_, name) in enumerate(self._colours) if name})

    def _with_soft_edges(self, mask: Mask, picture: Array, numbers: Array, unlisted: Array) -> Array:
        """Take each unlisted colour as a mixture of the background's and the class's that explains it best."""
        codes, where = np.unique(picture[unlisted] @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
        shades = codes[:, None] >> [16, 8, 0] & 255
        listed = np.array([colour for colour, _ in self._colours], np.float32)
        offsets, directions = shades - listed[0], listed - listed[0]
        lengths = np.maximum(np.linalg.norm(directions, axis=1), 1e-3)
        misses = np.column_stack([
            np.linalg.norm(offsets - np.clip(offsets @ direction / length**2, 0, 1)[:, None] * direction, axis=1)
            for direction, length in zip(directions, lengths, strict=True)
        ])  # fmt: skip
        best = misses[:, 1:].argmin(axis=1) + 1 if len(listed) > 1 else np.zeros(len(shades), int)
        is_stray = misses.min(axis=1) > (_MOST_JPEG_MISS if mask.is_lossy else _MOST_MISS)

        cover, stray = (numbers > 0) * np.uint8(WHITE), np.zeros_like(unlisted)
        cover[unlisted] = np.ceil(np.minimum(np.linalg.norm(offsets, axis=1) / lengths[best], 1) * WHITE)[where]
        numbers[unlisted], stray[unlisted] = best[where], is_stray[where]
        # The edge of a bright red mark passes through dark red.
        is_tied = (misses <= misses.min(axis=1, keepdims=True) + 0.01).sum(axis=1) > 1
        is_ambiguous = (is_tied & ~is_stray & (np.linalg.norm(offsets, axis=1) > _MOST_JPEG_MISS)).any()
        if not is_ambiguous and (solid := solid_part(cover, is_lossy=mask.is_lossy)) is not None:
            sure = _without_blends(numbers * (solid & ~stray), cover * lengths[numbers])
            # Where two classes meet, their colours mix with each other. JPEG shifts the colours of every edge.
            between = sum(_spread((sure == number).view(np.uint8), 10) for number in np.unique(sure[sure > 0])) > 1
            filled = np.where(solid & stray, np.where(between, numbers, _spread(sure, 2)), sure)
            if filled[solid & stray].all():
                return filled
        commonest = shades[(np.bincount(where) * np.where(is_stray, len(where), 1)).argmax()]
        raise InputError(
            mask.path,
            "it has the colour {},{},{}, which ".format(*commonest) + f"{self._list} does not name: "
            "add its class, or export the mask as a PNG with hard edges",
        )

    def _refuse_mostly(self, mask: Mask, marks: Array, name: str | None) -> None:
        if name and 2 * np.count_nonzero(marks) > marks.size:
            raise InputError(
                mask.path,
                f"most of it would be {name}, which may be its clear wood: "
                f'make "background" the first line of {self._list}, and number the classes from there',
            )


def _voc_colour(number: int) -> Colour:
    """Pascal VOC deals a number's bits out to red, green and blue in turn, from their highest bits down."""
    return tuple(sum((number >> 3 * place + channel & 1) << 7 - place for place in range(3)) for channel in range(3))


def _spread(numbers: Array, pixels: int) -> Array:
    return cv2.dilate(numbers, np.ones((2 * pixels + 1,) * 2, np.uint8))


def _are_rims(void: Array, marks: Array) -> bool:
    """Pascal VOC rims its objects with 255, which stands for "don't know". Away from an object it is a mark."""
    return bool(patches_with(marks, marks & ~void)[void].all())


def _without_blends(numbers: Array, strength: Array) -> Array:
    """Drop each patch that is only the soft edge of a stronger class, as the 1 between 0 and 2 in a resized mask."""
    slope = on_slope(strength) & (numbers != 0)
    for number in np.unique(numbers[slope]).tolist():
        own = numbers == number
        numbers = numbers * (~own | patches_with(own, ~slope))
    return numbers
