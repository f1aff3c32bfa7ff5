import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise

import openpyxl
import pytest
from hypothesis import given, settings, strategies as st

import woodlens
from tests.boards.strategies import boards, end_for_end
from woodlens import Board, Defect, Part, Saw, UsageError
from woodlens.boards import grade_board
from woodlens.boards.cutting.bill_numbers import parse_size
from woodlens.boards.grading.rule_file import SHIPPED_FOLDER, parse_rules

LENGTH = 130
RULES = parse_rules(
    """
    [[grade]]
    name = "A"
    rules = [
        { rule = "size", kinds = ["knot"], max_mm = 25 },
        { rule = "count", kinds = ["any"], max = 1 },
    ]
    [[grade]]
    name = "B"
    rules = [
        { rule = "summed_length", kinds = ["crack", "resin", "pith"], max_mm = 25 },
        { rule = "cluster", kinds = ["knot"], gap_mm = 60, max_mm = 30 },
        { rule = "length_share", kinds = ["any"], max_percent = 60 },
    ]
    """,
    source="test",
)
SAWS = st.fixed_dictionaries({name: st.integers(0, 6) for name in ("kerf_mm", "trim_mm", "margin_mm")})


@st.composite
def bills(draw, quantities=st.none()):  # noqa: B008
    parts = []
    for number in range(draw(st.integers(1, 4))):
        length, spare = draw(st.integers(10, 70)), draw(st.sampled_from([0, 0, 7, 30]))
        quality = draw(st.sampled_from(["clear", "A", "B", "reject"]))
        parts.append(
            Part(
                str(number),
                length,
                draw(st.integers(0, 40)) / 4,
                draw(quantities),
                quality,
                None,
                length + spare if spare else None,
            )
        )
    return parts


def meets_quality(board, part, start, end, margin_mm):
    """Grades the piece on its own, with every defect that it comes near."""
    near = tuple(
        each for each in board.defects if each.along_mm[0] - margin_mm < end and each.along_mm[1] + margin_mm > start
    )
    return all(each.kind != "unknown" for each in near) and _meets(near, part.quality, part.length_mm)


@cache
def _meets(defects, quality, length_mm):
    rules = woodlens.load_rules("clear") if quality == "clear" else RULES
    only = rules.model_copy(update={"grade": [grade for grade in rules.grade if grade.name == quality]})
    piece = Board("piece", length_mm, 150)
    # The defects keep their places on the whole board, so a Board of the piece's length would refuse them.
    object.__setattr__(piece, "defects", defects)
    return grade_board(piece, only).name == quality


def brute_force(board, bill, kerf_mm, trim_mm, margin_mm):
    """Tries every piece at every millimetre."""

    @cache
    def best(start, stock):
        values = [best(start + 1, stock) if start < LENGTH else 0]
        for index, part in enumerate(bill):
            rest = tuple(count if count is None or own != index else count - 1 for own, count in enumerate(stock))
            last = min(start + (part.max_length_mm or part.length_mm), LENGTH - trim_mm)
            for end in range(start + part.length_mm, last + 1) if stock[index] != 0 else ():
                if meets_quality(board, part, start, end, margin_mm):
                    values.append(part.value * (end - start) / part.length_mm + best(end + kerf_mm, rest))
        return max(values)

    return best(trim_mm, tuple(part.quantity for part in bill))


def assert_can_be_sawn(plan, board, bill, kerf_mm, trim_mm, margin_mm):
    for piece in plan.pieces:
        part = bill[int(piece.part)]
        assert trim_mm <= piece.start_mm < piece.end_mm <= LENGTH - trim_mm
        assert part.length_mm <= round(piece.end_mm - piece.start_mm, 6) <= (part.max_length_mm or part.length_mm)
        assert meets_quality(board, part, piece.start_mm, piece.end_mm, margin_mm)
    assert all(round(after.start_mm - before.end_mm, 6) >= kerf_mm for before, after in pairwise(plan.pieces))


@settings(max_examples=200)
@given(boards(LENGTH, 30, 6), bills() | bills(st.none() | st.integers(0, 1)), SAWS)
def test_the_plan_is_as_good_as_brute_force(board, bill, saw):
    plan = Saw(bill, rules=RULES, **saw).plan(board)
    assert plan.value == pytest.approx(brute_force(board, bill, **saw), abs=1e-4)
    assert_can_be_sawn(plan, board, bill, **saw)


@given(st.lists(boards(LENGTH, 30, 3), min_size=1, max_size=3), bills(st.none() | st.integers(0, 4)), SAWS)
def test_quantities_are_never_exceeded(run, bill, settings):
    saw, made = Saw(bill, rules=RULES, **settings), Counter()
    for board in run:
        plan = saw.cut(board)
        assert_can_be_sawn(plan, board, bill, **settings)
        made.update(piece.part for piece in plan.pieces)
    for part in (part for part in bill if part.quantity is not None):
        assert saw.remaining[part.name] == part.quantity - made[part.name] >= 0


@given(boards(LENGTH, 30, 5), bills(), SAWS)
def test_a_mirrored_face_counts_where_it_really_lies(board, bill, settings):
    piece = woodlens.join_faces([replace(board, defects=()), end_for_end(board)], mirror="both")
    saw = Saw(bill, rules=RULES, **settings)
    assert saw.plan(piece).pieces == saw.plan(board).pieces


def test_a_full_order_leaves_the_wood_to_other_parts():
    saw = Saw([Part("long", 900, 9, quantity=3), Part("short", 400, 2)])
    plans = [saw.cut(Board("b", 1810, 150)) for _ in range(3)]
    assert [Counter(piece.part for piece in plan.pieces) for plan in plans] == [
        {"long": 2},
        {"long": 1, "short": 2},
        {"short": 4},
    ]
    assert (plans[0].yield_share, plans[0].waste_mm) == (0.9945, 10)


def test_a_part_needs_a_wide_enough_board():
    bill = [Part("wide", 500, 9, width_mm=150), Part("any", 500, 1)]
    assert [woodlens.cut(Board("b", 500, width), bill).cuts.value for width in (148.5, 140)] == [9, 1]


def test_a_rule_for_the_ends_holds_at_a_piece_s_new_ends():
    text = '[[grade]]\nname = "A"\nrules = [{ rule = "not_allowed", kinds = ["crack"], zone = "ends", zone_mm = 50 }]'
    board = Board("b", 1004, 150, (Defect("crack", (480, 520), (0, 2)),))
    assert woodlens.cut(board, [Part("p", 500, 1, quality="A")], rules=parse_rules(text, source="t")).cuts.value == 0


def test_a_bill_with_every_column(tmp_path):
    text = "Order 12\nPart;Length (mm);Value;Quantity;Quality;Width_mm;Max length mm;Customer\n"
    text += "rail;600,5 mm;4,5 €;10;b;95;;X\njoint;150;0,3;;;;450;\nTotal;750,5;4,8\n"
    (tmp_path / "bill.csv").write_text(text, encoding="cp1252")
    assert Saw(tmp_path / "bill.csv").parts == (
        Part("rail", 600.5, 4.5, 10, "B", 95),
        Part("joint", 150, 0.3, max_length_mm=450),
    )


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("", "", "no parts"),
        ("", "a,12OO,1", 'row 2: length_mm is "12OO", which is not a number'),
        ("", "a,1.2,1", "row 2: length_mm is 1.2, and must be at least 10"),
        ("", "a,100,", "row 2: value is empty"),
        ("", "a,100,1\na,200,1", "row 3: an earlier part"),
        ("", "a,100,1\nrail (total 40),600,5", "could be a part or a total"),
        (",quantity", "a,100,1,2.5", "not a whole number"),
        (",quality", "a,100,1,D", 'quality is "D"'),
        (",max_length_mm", "a,100,1,90", "must be at least 100"),
        (",Qty (pcs)", "a,100,1,2", "name it quantity"),
        (",quantiy", "a,100,1,2", "name it quantity"),
    ],
)
def test_a_wrong_bill(tmp_path, columns, rows, message):
    (tmp_path / "bill.csv").write_text(f"part,length_mm,value{columns}\n{rows}")
    with pytest.raises(UsageError, match=f"bill.csv.*{re.escape(message)}"):
        Saw(tmp_path / "bill.csv")


def test_a_scarce_part_goes_where_it_spoils_nothing():
    board = Board("b", 2600, 150, (Defect("dead_knot", (2100, 2120), (0, 20)),))
    assert woodlens.cut(board, [Part("long", 2000, 15), Part("short", 400, 4, quantity=1)]).cuts.value == 19


def test_many_binding_quantities_are_still_kept():
    bill = [Part(str(length), length, length**0.9, quantity=2) for length in range(150, 450, 10)]
    plan = woodlens.cut(Board("b", 5000, 150), bill).cuts
    assert max(Counter(piece.part for piece in plan.pieces).values()) == 2
    assert all(after.start_mm - before.end_mm > 3.99 for before, after in pairwise(plan.pieces))
    assert plan.yield_share > 0.9


@pytest.mark.parametrize("kind", ["unknown", "rot"])
def test_the_smallest_unknown_is_cut_out_of_clear_wood(kind):
    board = Board("b", 1000, 150, (Defect(kind, (500, 503), (0, 3)),))
    assert woodlens.cut(board, [Part("long", 900, 9), Part("short", 480, 1)]).cuts.value == 2


def test_subtotals_and_totals_are_not_parts(tmp_path):
    rows = ["a,100,1", "b,200,1", "Oak total,300,2", "c,50,1", "d,60,1", "Ash total,110,2", "Grand Total,9999,4"]
    (tmp_path / "bill.csv").write_text("\n".join(["part,length_mm,value", *rows]))
    assert [part.name for part in Saw(tmp_path / "bill.csv").parts] == list("abcd")


def test_a_part_s_quality_means_what_the_board_s_grade_does():
    board, bill = Board("b", 500, 150), [Part("p", 500, 1, quality="A")]
    edited = (SHIPPED_FOLDER / "appearance.toml").read_text().replace("max_mm = 25", "max_mm = 5")
    for own in (RULES, parse_rules(edited, source="appearance.toml")):
        graded = woodlens.grade(board, own)
        with pytest.raises(UsageError, match="rules="):
            woodlens.cut(graded, bill)
        assert woodlens.cut(graded, bill, rules=own).cuts.value == 1
        assert woodlens.cut(graded, [Part("p", 500, 1)]).cuts.value == 1
    assert woodlens.cut(woodlens.grade(board, "example"), [Part("p", 500, 1, quality="framing")]).cuts.value == 1


def test_shipped_clear_wood_never_stands_in_for_a_mill_s_own():
    own = parse_rules('[[grade]]\nname = "Clear"\nrules = []', source="own")
    with pytest.raises(UsageError, match="rules="):
        woodlens.cut(woodlens.grade(Board("b", 500, 150), own), [Part("p", 500, 1)])


def test_grading_again_by_a_mill_s_file_drops_a_plan_that_may_rest_on_its_old_limits():
    planned = woodlens.cut(woodlens.grade(Board("b", 500, 150), RULES), [Part("p", 500, 1, quality="A")], rules=RULES)
    assert woodlens.grade(planned, RULES).cuts is None


@given(
    st.lists(st.tuples(st.integers(1000, 99999), st.integers(0, 99999), st.none() | st.integers(0, 99)), min_size=1),
    st.sampled_from([",.", ";,", "\t,", ";."]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_bill_in_any_locale(tmp_path_factory, rows, marks, encoding, ending):
    parts = tuple(Part(f"Tür {at}", length / 100, value / 100, count) for at, (length, value, count) in enumerate(rows))
    lines = [f"{each.name},{each.length_mm},{each.value},{each.quantity}".removesuffix("None") for each in parts]
    text = ending.join(["Part,Length (mm),Value,Quantity", *lines]).translate(str.maketrans(",.", marks))
    path = tmp_path_factory.mktemp("bill") / "bill.csv"
    path.write_bytes(text.encode(encoding))
    assert Saw(path).parts == parts


def spans_cut(defects, part, **options):
    plan = Saw([part], kerf_mm=0, margin_mm=0, **options).plan(Board("17", 1000, 150, defects))
    return [(piece.start_mm, piece.end_mm) for piece in plan.pieces]


@pytest.mark.parametrize("quality", ["clear", "B", "reject"])
def test_no_part_of_any_quality_is_cut_through_an_unknown(quality):
    unknown = Defect("unknown", (400, 420), (60, 80))
    assert spans_cut([unknown], Part("rail", 580, 1, quality=quality)) == [(420, 1000)]


@pytest.mark.parametrize(
    ("voids_across", "width_mm", "passes"),
    [
        ([], None, True),
        ([(0, 40)], None, False),
        ([(0, 40)], 110, True),
        ([(0, 40)], 120, False),
        # The part is straight, so it must pass both at once.
        ([(0, 40), (120, 150)], 100, False),
        ([(0, 40), (120, 150)], 80, True),
    ],
)
def test_a_part_passes_a_void_only_if_its_width_fits_beside_it(voids_across, width_mm, passes):
    voids = [Defect("void", (200 + 400 * index, 300 + 400 * index), span) for index, span in enumerate(voids_across)]
    assert bool(spans_cut(voids, Part("rail", 900, 1, quality="reject", width_mm=width_mm))) == passes


def bill_of(tmp_path, text):
    (tmp_path / "bill.csv").write_text(text, encoding="utf-8")
    return Saw(tmp_path / "bill.csv").parts


@pytest.mark.parametrize(
    ("heading", "cells", "length_mm"),
    [
        (
            "length_in",
            ["23 7/8", "23-7/8", "23⅞", "23 ⅞", '23 7/8"', "23⁷\u2044₈″", "23.875", "23,875", "23.875 in."],
            606.425,
        ),
        ("Length (inches)", ["1' 11 7/8\"", "1'-11 7/8\"", "1 ft 11 7/8 in", "1'11.875", "606.425 mm"], 606.425),
        ("length_ft", ["7.5", "7 1/2", "7.500", "7' 6\"", "7½ ft", '90"', "7\u2032 6\u2033"], 2286),
        ("Length", ["8'", "8 feet", "96 inches", "2438.4mm"], 2438.4),
        ("length_mm", ["606.425", "606,425", '23 7/8"'], 606.425),
        ("length_mm", ["1'200", "1 200"], 1200),
    ],
)
def test_a_length_in_any_unit(tmp_path, heading, cells, length_mm):
    for cell in cells:
        assert bill_of(tmp_path, f"part;{heading};value\na;{cell};9")[0].length_mm == length_mm, cell


def test_a_bill_in_inches_and_feet(tmp_path):
    text = (
        "Part,Length (in),Value,Width (in),Max length (ft),Length (mm)\na,24,$4.50,3 1/2,8,610\nb,,2,,,300\nTotal,,6.5"
    )
    assert bill_of(tmp_path, text) == (Part("a", 610, 4.5, width_mm=88.9, max_length_mm=2438.4), Part("b", 300, 2))


def test_a_spreadsheet_s_numbers_take_the_column_s_unit(tmp_path):
    book = openpyxl.Workbook()
    for row in (["part", "length_in", "value", "width_mm"], ["a", 23.875, "4,5", 12.125]):
        book.active.append(row)
    book.save(tmp_path / "bill.xlsx")
    assert Saw(tmp_path / "bill.xlsx").parts == (Part("a", 606.425, 4.5, width_mm=12.125),)


@given(st.integers(0, 20), st.integers(1, 11), st.integers(1, 15))
def test_feet_inches_and_sixteenths_add_up(feet, inches, sixteenths):
    size = parse_size(f"{feet}' {inches} {sixteenths}/16\"", None)
    assert size == pytest.approx(25.4 * (12 * feet + inches + sixteenths / 16))


@pytest.mark.parametrize(
    ("rows", "length_mm", "value"),
    [
        ("a;66.425;1.250\nb;300.5;1", 66.425, 1.25),
        ("a;1,200;1,250\nb;300;$4.50", 1200, 1250),
        ("a;1.200;1,250\nb;300;4,5 €", 1200, 1.25),
    ],
)
def test_the_other_numbers_show_the_decimal_mark(tmp_path, rows, length_mm, value):
    assert bill_of(tmp_path, f"part;length_mm;value\n{rows}")[0] == Part("a", length_mm, value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length_mm\n1.5;9;1.200", "could mean 1200 or"),
        ("length_mm\na;4.5;1.200\nb;4,5;300", "could mean 1200 or"),
        ("length_mm\na;9;23 7/8", "looks like inches"),
        ("length_in\na;9;237/8", "not a proper fraction"),
        ("length_in\na;9;23 7/0", "not a proper fraction"),
        ("length\na;9;24", "has no unit"),
        ("length_in\na;9;", "row 2: length_in is empty"),
        ("length_in;width\na;9;24;4", "has no unit"),
        ("length_ft;length_in\na;9;7;6", "length_in and length_ft differ"),
        ("length_in;width_cm\na;9;24;10", "width_cm would be ignored"),
        ("length_in;widht_in\na;9;24;4", "widht_in would be ignored"),
        ("length_cm\na;9;24", "a column named length_mm, length_in or length_ft"),
    ],
)
def test_a_size_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        bill_of(tmp_path, f"part;value;{text}")
