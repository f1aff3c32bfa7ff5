import json

import pytest

import woodlens

KNOT = {"kind": "dead_knot", "along_mm": [1230, 1250], "across_mm": [10, 44]}


def read(tmp_path, defect):
    board = {"source": "17", "length_mm": 2400, "width_mm": 145}
    lines = [json.dumps(board | {"defects": defects}) for defects in ([KNOT], [KNOT, defect])]
    (tmp_path / "list.jsonl").write_text("\n".join(lines))
    return woodlens.read_results(tmp_path / "list.jsonl")[1]


@pytest.mark.parametrize("foreign", [{"score": 87}, {"size_mm": -1}, {"box_px": [300, 40, 20, 20]}])
def test_values_that_another_scanner_means_otherwise_are_passed_over(tmp_path, foreign):
    plain, other = read(tmp_path, KNOT | foreign).defects
    assert other == plain


def test_a_defect_without_a_kind_is_unknown(tmp_path):
    assert read(tmp_path, KNOT | {"kind": ""}).defects[1].kind == "unknown"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"along_mm": [9, 1]}, "defects.1: along_mm is [9, 1]"),
        ({"along_mm": [2500, 2510]}, "defects.1.along_mm is [2500.0, 2510.0], which is off a board"),
        ({"along_mm": None, "across_mm": None}, "defects.1.along_mm is missing"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_field(tmp_path, wrong, cause):
    assert str(read(tmp_path, KNOT | wrong)).startswith(f"{tmp_path / 'list.jsonl'}, line 2: {cause}")
