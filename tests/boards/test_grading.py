import re
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, strategies as st

import woodlens
from tests.boards.strategies import WIDTH, boards, defects, end_for_end
from woodlens import Board, Colour, Defect, Grain, UsageError
from woodlens.boards.grading.rule_file import Rule, parse_rules
from woodlens.core.kinds import VOCABULARY, VSB_KINDS

LENGTH = 3000
SMALL_KNOTS = 'rule = "size", kinds = ["knot"], max_mm = 20'
RULES = st.sampled_from(["appearance", "clear", "example"])


def board(*spans, **facts):
    own = tuple(Defect(kind, (start, end), (near, far)) for kind, start, end, near, far in spans)
    return Board("b", **{"length_mm": LENGTH, "width_mm": WIDTH, "defects": own, **facts})


def rules(rule, top=""):
    return parse_rules(f'{top}\n[[grade]]\nname = "good"\nrules = [{{ {rule} }}]', source="mine.toml")


def rank(graded, name):
    return woodlens.load_rules(name).grade_names.index(woodlens.grade(graded, name).grade.name)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], "A"),
        ([("live_knot", 0, 90, 10.1, 35.1)], "A"),
        ([("cracked_knot", 0, 10, 10, 35.1)], "B"),
        ([("dead_knot", 0, 10, 0, 26)], "C"),
        ([("missing_knot", 0, 10, 0, 41)], "reject"),
        ([("crack", 0, 19.9, 0, 30), ("quartzity", 0, 3000, 0, 9)], "A"),
        ([("crack", 0, 20, 0, 3)], "B"),
        ([("crack", 0, 80, 0, 3), ("crack", 980, 1060, 0, 3)], "B"),
        ([("crack", 0, 80, 0, 3), ("crack", 970, 1050, 0, 3)], "C"),
        ([("resin", 0, 3000, 0, 5), ("pith", 0, 3000, 70, 75)], "C"),
    ],
)
def test_appearance(spans, expected):
    grade = woodlens.grade(board(*spans)).grade
    assert (grade.name, grade.provisional) == (expected, False)


def test_reasons_name_the_rule_the_defect_and_the_limit():
    grade = woodlens.grade(board(("resin", 0, 30, 0, 4), ("dead_knot", 1230, 1250, 10, 44))).grade
    assert [(each.grade, each.rule, each.measured, each.limit, each.defects) for each in grade.reasons] == [
        ("A", "size", 34, 15, (1,)),
        ("B", "size", 34, 25, (1,)),
    ]
    assert grade.reasons[1].text == "dead knot of 34 mm at 1,240 mm, limit 25 mm"


KNOTS = [("live_knot", 100, 130, 0, 10), ("dead_knot", 140, 150, 20, 40), ("live_knot", 1500, 1510, 60, 75)]


@pytest.mark.parametrize(
    ("rule", "measured", "limit"),
    [
        ('rule = "size", width_factor = 0.1, max_mm = 2', 20, 17),
        ('rule = "size", measure = "along", max_mm = 2', 30, 2),
        ('rule = "size", except_kinds = ["dead_knot"], max_mm = 2', 15, 2),
        ('rule = "count", max = 1', 2, 1),
        ('rule = "count", per = "board", ignore_below_mm = 15, max = 1', 2, 1),
        ('rule = "summed_size", max_mm = 1', 30, 1),
        ('rule = "summed_length", per = "board", max_mm = 1', 50, 1),
        ('rule = "length_share", max_percent = 1', 100 * 50 / LENGTH, 1),
        ('rule = "area_share", max_percent = 0', 100 * 650 / LENGTH / WIDTH, 0),
        ('rule = "cluster", gap_mm = 15, max_mm = 1', 30, 1),
        ('rule = "not_allowed", zone = "ends", zone_mm = 120', 1, 0),
        ('rule = "not_allowed", zone = "between_ends", zone_mm = 135', 2, 0),
        ('rule = "not_allowed", zone = "edges", zone_mm = 25', 2, 0),
        ('rule = "not_allowed", zone = "between_edges", zone_mm = 45', 1, 0),
    ],
)
def test_each_rule_on_defects(rule, measured, limit):
    (reason,) = woodlens.grade(board(*KNOTS), rules(f'kinds = ["knot"], {rule}')).grade.reasons
    assert (reason.measured, reason.limit) == pytest.approx((measured, limit), abs=1e-6)


def test_knots_too_far_apart_are_no_cluster():
    assert not woodlens.grade(
        board(*KNOTS), rules('rule = "cluster", kinds = ["knot"], gap_mm = 14, max_mm = 1')
    ).grade.reasons


def test_mean_diameter():
    own = rules('rule = "size", kinds = ["live_knot"], max_mm = 1', 'knot_size = "mean_diameter"')
    assert woodlens.grade(board(*KNOTS), own).grade.reasons[0].measured == 20


@pytest.mark.parametrize(
    ("rule", "text", "unseen"),
    [
        ('rule = "board_size", min_length_mm = 3600', "length is 3,000 mm, minimum 3,600 mm", "board length"),
        ('rule = "colour", max_a = 5', "colour a is 8, limit 5", "colour a"),
        ('rule = "grain", max_slope_percent = 7', "grain slope is 9%, limit 7%", "grain slope"),
    ],
)
def test_rules_on_the_whole_board(rule, text, unseen):
    assert (
        woodlens.grade(board(colour=Colour(70, 8, 25, 3), grain=Grain(9, 1)), rules(rule)).grade.reasons[0].text == text
    )
    grade = woodlens.grade(board(complete=False, ends_seen=(True, False)), rules(rule)).grade
    assert (grade.name, grade.provisional, grade.not_assessed[0]) == ("good", True, unseen)


def test_a_kind_that_the_model_cannot_see_is_not_assessed():
    own = rules('rule = "not_allowed", kinds = ["crack", "wane"]')
    grade = woodlens.grade(board(kinds_assessed=("crack", "unknown")), own).grade
    assert (str(grade), grade.not_assessed) == ("good (provisional)", ("wane",))


def test_an_end_outside_the_picture_is_no_end_zone():
    own = rules('rule = "not_allowed", kinds = ["crack"], zone = "ends", zone_mm = 100')
    grade = woodlens.grade(board(("crack", 0, 50, 0, 2), complete=False, ends_seen=(False, True)), own).grade
    assert (grade.name, grade.not_assessed[0]) == ("good", "end zones")


def test_a_defect_that_no_rule_names_is_not_silently_passed():
    stained = board(("overgrown", 0, 900, 0, 30))
    assert str(woodlens.grade(stained).grade) == "A (provisional)"
    small_ignored = rules(SMALL_KNOTS, '[[ignore]]\nkinds = ["any"]\nbelow_mm = 3')
    assert str(woodlens.grade(stained, small_ignored).grade) == "good (provisional)"


@pytest.mark.parametrize(
    ("kind", "length", "widths_by_grade"),
    [
        ("wane", 500, {"B": 5, "C": 15, "reject": 16}),
        ("hole", 10, {"B": 3, "C": 40, "reject": 41}),
        ("insect_hole", 3, {"B": 3, "C": 3.5}),
        ("unknown", 500, {"B": 15, "C": 40, "reject": 41}),
        ("bark_pocket", 100, {"B": 9}),
        ("bark_pocket", 300, {"C": 9}),
        ("bark_pocket", 301, {"reject": 9}),
        ("rot", LENGTH, {"C": 0.05 * WIDTH, "reject": 0.06 * WIDTH}),
        ("stain", LENGTH, {"B": 0.1 * WIDTH, "C": WIDTH}),
        ("blue_stain", LENGTH, {"B": 0.1 * WIDTH, "C": WIDTH}),
        ("void", 500, {"A": 20}),
    ],
)
def test_the_limits_for_wane_holes_rot_and_stain(kind, length, widths_by_grade):
    grades = [str(woodlens.grade(board((kind, 0, length, 0, width))).grade) for width in widths_by_grade.values()]
    assert grades == list(widths_by_grade)


@pytest.mark.parametrize(
    ("kind", "is_clear"),
    [(kind, False) for kind in ("wane", "rot", "hole", "insect_hole", "unknown", "paint")]
    + [(kind, True) for kind in ("bark_pocket", "stain", "blue_stain")],
)
def test_clear_wood_may_have_only_short_stains_and_pockets(kind, is_clear):
    short, long = (woodlens.grade(board((kind, 0, length, 0, 3)), "clear").grade.name for length in (19, 20))
    assert (short == "clear", long) == (is_clear, "reject")


@pytest.mark.parametrize("kind", ["unknown", "rot", "paint"])
@pytest.mark.parametrize("name", ["appearance", "clear"])
def test_rot_and_anything_unnamed_ask_for_review(name, kind):
    words = "unknown defect" if kind == "unknown" else kind
    assert woodlens.grade(board((kind, 1236, 1244, 0, 3)), name).grade.review == (f"{words} of 8 mm at 1,240 mm",)


@pytest.mark.parametrize(("lacking", "unseen"), [({"blue_stain"}, ()), ({"stain"}, ("stain",))])
def test_a_model_that_assesses_stain_also_sees_blue_stain(lacking, unseen):
    seen = board(kinds_assessed=tuple(set(VOCABULARY) - lacking))
    assert woodlens.grade(seen).grade.not_assessed == unseen


@pytest.mark.parametrize(("yellowness", "is_sure"), [(25, True), (0, True), (-6, False)])
def test_a_face_that_is_blue_all_over_gets_no_sure_grade(yellowness, is_sure):
    seen = board(kinds_assessed=VOCABULARY, colour=Colour(45, 0, yellowness, 2))
    assert woodlens.grade(seen).grade.provisional != is_sure


@pytest.mark.parametrize(
    ("rule", "top", "kind", "expected", "reviewed"),
    [
        (SMALL_KNOTS, "", "unknown", "reject", True),
        (SMALL_KNOTS, "", "wane", "reject", True),
        (SMALL_KNOTS, "review = []", "unknown", "reject", False),
        (SMALL_KNOTS, 'review = ["knot"]', "spike_knot", "good", True),
        (SMALL_KNOTS, '[[ignore]]\nkinds = ["unknown"]', "unknown", "good", False),
        (SMALL_KNOTS, '[[ignore]]\nkinds = ["unknown"]', "wane", "good", False),
        (SMALL_KNOTS, '[[ignore]]\nkinds = ["unknown"]', "paint", "good (provisional)", True),
        (SMALL_KNOTS, "", "stain", "reject", True),
        (SMALL_KNOTS, "", "hole", "reject", True),
        ('rule = "not_allowed", kinds = ["any"]', "", "void", "good", False),
        ('rule = "not_allowed", kinds = ["void"]', "", "void", "reject", False),
        (SMALL_KNOTS, '[[ignore]]\nkinds = ["unknown"]\nbelow_mm = 5', "unknown", "reject", True),
        ('rule = "size", kinds = ["any"], max_mm = 50', "", "unknown", "good", True),
        ('rule = "size", kinds = ["wane"], max_mm = 50', "", "wane", "good", False),
    ],
)
def test_unknown_under_a_mill_s_own_rules(rule, top, kind, expected, reviewed):
    grade = woodlens.grade(board((kind, 0, 30, 0, 10)), rules(rule, top)).grade
    assert (str(grade), bool(grade.review)) == (expected, reviewed)


def test_a_model_that_reports_unknown_has_seen_the_kinds_that_no_rule_names():
    def unseen(*more):
        anything = rules('rule = "not_allowed", kinds = ["any"]')
        return woodlens.grade(board(kinds_assessed=(*VSB_KINDS, *more)), anything).grade.not_assessed

    assert "wane" in unseen()
    assert unseen("unknown") == ("insect_hole",)


@pytest.mark.parametrize(("deciding", "expected"), [("worst", "reject"), ("best", "good")])
def test_faces(deciding, expected):
    piece = woodlens.join_faces([board(), board(*KNOTS)])
    grade = woodlens.grade(piece, rules('rule = "not_allowed", kinds = ["any"]', f'faces = "{deciding}"')).grade
    assert grade.name == expected
    assert [reason.face for reason in grade.reasons] == ([1] if deciding == "worst" else [])


@given(boards(LENGTH, 300, 8), defects(LENGTH, 300), RULES)
def test_adding_a_defect_never_improves_the_grade(before, extra, name):
    assert rank(replace(before, defects=(*before.defects, extra)), name) >= rank(before, name)


@given(boards(LENGTH, 300, 6), defects(LENGTH, 40), st.tuples(*[st.integers(0, 40)] * 4), RULES)
def test_enlarging_a_defect_never_improves_the_grade(others, small, growth, name):
    along = (max(small.along_mm[0] - growth[0], 0), min(small.along_mm[1] + growth[1], LENGTH))
    across = (max(small.across_mm[0] - growth[2], 0), min(small.across_mm[1] + growth[3], WIDTH))
    before, after = (
        replace(others, defects=(*others.defects, own)) for own in (small, Defect(small.kind, along, across))
    )
    assert rank(after, name) >= rank(before, name)


@given(boards(LENGTH, 600, 12), RULES)
def test_turning_a_board_end_for_end_changes_nothing(one_way, name):
    grades = [woodlens.grade(each, name).grade for each in (one_way, end_for_end(one_way))]
    first, second = ((grade.name, [(each.rule, each.measured) for each in grade.reasons]) for grade in grades)
    assert first == second


def test_the_example_uses_every_kind_of_rule():
    offered = {tag for kind in get_args(get_args(Rule)[0]) for tag in get_args(kind.model_fields["rule"].annotation)}
    assert {rule.rule for grade in woodlens.load_rules("example").grade for rule in grade.rules} == offered


@pytest.mark.parametrize(
    ("rule", "top", "message"),
    [
        ('rule = "size", kinds = ["dead_knot"], max_mn = 3', "", 'grade "good", rule 1: max_mn is not a key'),
        ('rule = "size", kinds = ["dead_knots"], max_mm = 3', "", '"dead_knots" is not a kind of defect: did you mean'),
        ('rule = "size", kinds = ["crack"]', "", "rule 1: give max_mm"),
        ('rule = "size", kinds = ["crack"], max_mm = "3"', "", "max_mm is '3'"),
        ('rule = "size", kinds = [], max_mm = 3', "", "kinds is []"),
        ('rule = "sise"', "", 'rule is "sise"'),
        ('kinds = ["crack"]', "", "rule is missing"),
        ('rule = "not_allowed", kinds = ["crack"], zone = "ends"', "", "zone and zone_mm"),
        ('rule = "colour", min_a = 5, max_a = 1', "", "min_a is above max_a"),
        ('rule = "grain", max_slope_percent = 5', 'face = "best"', "face is not a key"),
        ('rule = "grain", max_slope_percent = 5', 'otherwise = "Good"', "two grades are named"),
        ('rule = "not_allowed", kinds = ["resin"]', '[[ignore]]\nkinds = ["resin"]', "could never apply"),
        (SMALL_KNOTS, 'review = ["unknwon"]', 'review: "unknwon" is not a kind'),
        ('rule = "size" kinds', "", "line 4"),
    ],
)
def test_a_wrong_rule_file_names_the_place_and_the_cause(rule, top, message):
    with pytest.raises(UsageError, match=f"^mine.toml.*{re.escape(message)}"):
        rules(rule, top)
