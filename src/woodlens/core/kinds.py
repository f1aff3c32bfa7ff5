"""The documented vocabulary of defect kinds. A model may know fewer, or add its own."""

KNOTS = ("live_knot", "dead_knot", "cracked_knot", "missing_knot")
HOLES = ("missing_knot", "hole", "insect_hole")
STAINS = ("stain", "blue_stain")
# These are in the order that the VSB data set numbers them in its masks.
VSB_KINDS = (
    "live_knot", "dead_knot", "cracked_knot", "crack", "resin",
    "pith", "quartzity", "missing_knot", "blue_stain", "overgrown",
)  # fmt: skip
# A region that is unlike any wood that the detector was taught.
UNKNOWN = "unknown"
# A part of a board's bounding box that has no wood, from taper, crook or a broken edge.
VOID = "void"
# These have no useful centre, so the default detector finds them by their area.
AREA_KINDS = ("wane", "bark_pocket", "rot", *STAINS)
VOCABULARY = (*VSB_KINDS, "wane", "hole", "insect_hole", "bark_pocket", "rot", "stain", VOID, UNKNOWN)


def is_knot(kind: str) -> bool:
    """Knots are measured across the board. A user's own kind is one if its name ends that way.

    >>> is_knot("spike_knot"), is_knot("resin")
    (True, False)
    """
    return kind.casefold().endswith("knot")


def defect_size(kind: str, *, along: float, across: float) -> float:
    """A defect's size as a grader measures it: a knot across the board, anything else by its longest side."""
    return across if is_knot(kind) else max(along, across)
