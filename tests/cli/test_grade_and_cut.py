import json

import pytest

import woodlens
from tests.scenes import PIXEL_MM, belt_picture
from woodlens.io.board_exports import coco_json, defects_csv
from woodlens.io.tables import read_table

KNOT = {"kind": "Dead knot", "along_mm": [1000, 1020], "across_mm": [10, 30]}
FOREIGN = {"source": 17, "length_mm": 2000, "width_mm": 150, "defects": [KNOT], "operator": "x"}


@pytest.fixture
def save(tmp_path):
    def write(*records, encoding="utf-8"):
        lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
        (tmp_path / "results.jsonl").write_text("\n".join(lines), encoding=encoding)
        return tmp_path / "results.jsonl"

    return write


@pytest.fixture
def bill(tmp_path):
    (tmp_path / "bill.csv").write_text("part,length_mm,value,quantity\nstile,900,9,3\n")
    return tmp_path / "bill.csv"


def test_saved_results_come_back_unchanged(cli, save, bill):
    record = woodlens.inspect(belt_picture(), scale=PIXEL_MM, cut_bill=[woodlens.Part("p", 100, 1)]).to_dict()
    assert cli("grade", save(record), "--json").records == [record]
    assert cli("grade", save(record), "--rules", "clear", "--json").records[0]["grade"]["name"] == "reject"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_another_scanner_s_list_is_taken_as_complete(cli, save, encoding):
    (record,) = cli("grade", save(FOREIGN, encoding=encoding), "--json").records
    assert (record["grade"]["name"], record["grade"]["not_assessed"], record["defects"][0]["size_mm"]) == ("B", [], 20)


def test_unless_it_says_otherwise(cli, save):
    assert "grade B (provisional)" in cli("grade", save(FOREIGN | {"complete": False})).out


def test_quantities_count_down_over_the_run(cli, save, bill):
    records = cli("cut", save(FOREIGN, FOREIGN, FOREIGN), "--cut-bill", bill, "--trim-mm", 10, "--json").records
    assert [record["cuts"]["value"] for record in records] == [18, 9, 0]
    assert [(piece["start_mm"], piece["end_mm"]) for piece in records[0]["cuts"]["pieces"]] == [(10, 910), (1025, 1925)]


def test_missing_frames_give_no_plan(cli, save, bill):
    run = cli("cut", save(FOREIGN | {"missing_frames": 1, "complete": False}), "--cut-bill", bill, "--json")
    assert run.records[0]["cuts"] is None
    assert "frames are missing" in run.err


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("{oops", "line 1: not JSON"),
        ({"source": "a", "length_mm": 1, "width_mm": 1}, "list of defects"),
        (FOREIGN | {"length_mm": -1}, "length_mm is -1"),
        (FOREIGN | {"length_mm": 2.0}, "off a board of 2 mm"),
        (FOREIGN | {"length_mm": float("nan")}, "length_mm"),
        (FOREIGN | {"length_mm": None, "width_mm": None}, "no millimetres"),
        (FOREIGN | {"defects": [KNOT | {"along_mm": [9, 1]}]}, "smaller first"),
        (FOREIGN | {"defects": [{"kind": "crack"}]}, "defects.0.along_mm"),
    ],
)
def test_a_wrong_line_is_named_and_the_rest_are_done(cli, save, wrong, cause):
    run = cli("grade", save(wrong, FOREIGN), "--json")
    assert (run.status, len(run.records)) == (1, 1)
    assert cause in run.err


def test_keys_that_another_scanner_uses_in_its_own_way_are_passed_over(cli, save):
    knot = KNOT | {"kind": "Knot", "score": None}
    record = FOREIGN | {"notes": "wet", "colour": "red", "grade": "US", "picture": "17.jpg", "defects": [knot]}
    assert cli("grade", save(record), "--json").records[0]["grade"]["name"] == "B"


def test_joining_faces_drops_the_plan_of_one_alone(cli, save, bill):
    faces = save(FOREIGN | {"source": "1_top", "defects": []}, FOREIGN | {"source": "1_bottom"})
    planned = save(*cli("cut", faces, "--cut-bill", bill, "--json").records)
    assert cli("grade", planned, "--faces", "top,bottom", "--json").records[0]["cuts"] is None


def test_the_shipped_grade_never_stands_in_for_a_mill_s_own(cli, save, tmp_path):
    (tmp_path / "own.toml").write_text('[[grade]]\nname = "B"\nrules = [{ rule = "not_allowed", kinds = ["knot"] }]')
    (tmp_path / "bill.csv").write_text("part,length_mm,value,quality\nshelf,2000,9,B\n")
    graded = save(*cli("grade", save(FOREIGN), "--rules", tmp_path / "own.toml", "--json").records)
    run = cli("cut", graded, "--cut-bill", tmp_path / "bill.csv")
    assert (run.status, "--rules" in run.err) == (2, True)


def test_a_call_for_review_is_shown_saved_and_exported(cli, save, tmp_path):
    painted = FOREIGN | {"defects": [KNOT | {"kind": "unknown"}]}
    sentence = "unknown defect of 20 mm at 1,010 mm"
    table = cli("grade", save(painted, FOREIGN)).out
    assert f"  review: {sentence}\n" in table
    assert "1 to review" in table
    (board,) = woodlens.read_results(save(*cli("grade", save(painted), "--json").records))
    assert board.grade.review == (sentence,)
    with defects_csv(tmp_path / "defects.csv") as write:
        write(board)
    assert read_table(tmp_path / "defects.csv", needs=[["review"]]).rows[0].text("review") == sentence


def test_a_kind_that_is_not_among_the_model_s_classes_gets_a_coco_category(tmp_path):
    with coco_json(tmp_path / "found.json", ["crack"]) as write:
        write(woodlens.Board("a.jpg", 9, 9, (woodlens.Defect("unknown", (0, 1), (0, 1)),)))
    document = json.loads((tmp_path / "found.json").read_text())
    assert (document["annotations"][0]["category_id"], document["categories"][1]) == (2, {"id": 2, "name": "unknown"})
