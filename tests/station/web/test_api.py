import io
import tempfile
import zipfile

import pytest
from fastapi.testclient import TestClient

from benchmarks.station_rig import PIXEL_MM, drawn_board, drawn_jpeg, wait_for
from tests.scenes import two_boards
from woodlens.io.images import encode_picture
from woodlens.station.records import Labels
from woodlens.station.store import StoreUnavailableError
from woodlens.station.web import create_app
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access

PAGES = ("/", "/live", "/history", "/boards/1", "/review", "/report", "/identify", "/api")


def upload(client, *files, extra=(), **fields):
    return client.post("/api/boards", files=[*(("files", file) for file in files), *extra], data=fields)


def test_an_upload_is_measured_by_its_width_cut_and_stored(client):
    bill = ("cut_bill", ("order.csv", "part,length_mm,value,quantity\nblock,150,1,9\n"))
    outcome = upload(client, ("a.jpg", drawn_jpeg()), ("b.jpg", b""), extra=[bill], width_mm=200, lot="7").json()
    (board,) = outcome["boards"]
    assert (board["length_mm"], board["lot"]) == (pytest.approx(600, abs=6), "7")
    assert outcome["errors"] == ["b.jpg: the file is empty"]
    assert client.get("/api/boards/1").json() == board
    assert client.get("/api/boards/1/pictures/0").headers["content-type"] == "image/jpeg"
    assert client.get("/api/bills").json()[0]["remaining"] == 9 - len(board["cuts"]["pieces"]) < 9
    assert client.post("/api/bills/restart", json={"bill": "order.csv"}).status_code == 204
    assert client.get("/api/bills").json()[0]["remaining"] == 9


def test_the_stations_labels_hold_unless_an_upload_brings_its_own(store, setup, tmp_path):
    app = create_app(Station(store, setup, tmp_path, Labels("W12", "fir", "100x25")), Access())
    with TestClient(app, "http://127.0.0.1:8000") as client:
        (board,) = upload(client, ("a.jpg", drawn_jpeg()), species="oak", size="").json()["boards"]
    assert (board["lot"], board["species"], board["size"]) == ("W12", "oak", "")


def test_faces_and_frames_become_one_board_and_a_missing_frame_is_noticed(client):
    pair = [("top.jpg", drawn_jpeg()), ("bottom.jpg", drawn_jpeg())]
    (piece,) = upload(client, *pair, scale=PIXEL_MM, together="faces").json()["boards"]
    assert [face["source"] for face in piece["other_faces"]] == ["bottom.jpg"]
    assert upload(client, pair[0], ("bottom.jpg", b""), scale=PIXEL_MM, together="faces").json()["boards"] == []

    frames = [(f"f{n + 8}.png", encode_picture(drawn_board(600)[312 * n : 312 * (n + 1)], ".png")) for n in range(4)]
    (whole,) = upload(client, *frames[::-1], scale=PIXEL_MM, together="frames").json()["boards"]
    assert (whole["length_mm"], whole["complete"]) == (pytest.approx(600, abs=3), True)
    (gapped,) = upload(client, *frames[:2], frames[3], scale=PIXEL_MM, together="frames").json()["boards"]
    assert (gapped["missing_frames"], gapped["grade"]["provisional"]) == (1, True)


def test_a_name_never_becomes_a_path(client, tmp_path, monkeypatch):
    (uploads := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    names = ["../../out.jpg", str(tmp_path / "out.jpg"), "..\\..\\out.jpg"]
    boards = upload(client, *((name, drawn_jpeg()) for name in names), scale=1).json()["boards"]
    assert [board["source"] for board in boards] == ["out.jpg"] * 3
    assert [*tmp_path.rglob("out.jpg"), *uploads.iterdir()] == []
    (tmp_path / "rules.toml").write_text('[[grade]]\nname = "A"\nrules = []\n')
    assert client.post("/api/regrade", data={"rules": str(tmp_path / "rules.toml")}).status_code == 422


def test_an_upload_named_like_a_saved_one_keeps_its_name(client):
    names = ["upload-b-.upload", "b.jpg"]
    errors = upload(client, *((name, b"") for name in names), scale=1).json()["errors"]
    assert errors == [f"{name}: the file is empty" for name in names]


@pytest.mark.parametrize(
    ("fields", "extra", "message"),
    [
        ({"width_mm": "wide"}, None, "width_mm: input should be a valid number"),
        ({"width_mm": 5}, None, "the board's width is 5 mm"),
        ({"lot": "x" * 101}, None, "the lot has 101 characters"),
        ({}, ("rule_file", ("mine.toml", "grade = ")), "mine.toml: not valid TOML"),
        ({"scale": 1}, ("cut_bill", ("bill.csv", "part,length_mm,value\nrail,12OO,3")), "bill.csv, row 2: length_mm"),
    ],
)
def test_bad_input_gets_one_line_and_stores_nothing(client, stored, fields, extra, message):
    response = upload(client, ("1.jpg", drawn_jpeg()), extra=[extra] if extra else [], **fields)
    assert (response.status_code, response.json()["error"][: len(message)]) == (422, message)
    assert stored() == []


def test_search_pages_through_the_history(client, add):
    for lot in "aabaa":
        add(lot=lot)
    first = client.get("/api/boards?lot=a&limit=3&number=&since=").json()
    rest = client.get(f"/api/boards?lot=a&limit=3&after={first['next']}").json()
    assert ([board["number"] for board in first["boards"] + rest["boards"]], rest["next"]) == ([5, 4, 2, 1], None)
    assert client.get("/api/report?by=lot").json()["groups"]["a"]["grades"] == {"A": 4}


@pytest.mark.parametrize("lot", ["<script>alert(1)</script>", "=cmd()", "' OR 1=1 --", '" onfocus="x'])
def test_a_lot_stays_text(client, add, lot):
    add(lot=lot)
    add(lot="other")
    assert [board["lot"] for board in client.get("/api/boards", params={"lot": lot}).json()["boards"]] == [lot]
    if lot.startswith("="):
        assert f",'{lot}," in client.get("/api/boards.csv").text
    else:
        assert not [page for page in PAGES if lot in client.get(page, params={"lot": lot}).raise_for_status().text]


def test_a_provisional_grade_is_marked_on_every_page_that_shows_it(client, add):
    add(complete=False)
    for page in ("/live", "/history", "/boards/1", "/review", "/report"):
        shown = client.get(page).text
        assert shown.count("A <small>provisional</small>") == shown.count('class="grade ') > 0


def test_an_upload_without_a_scale_is_refused(client, stored):
    response = upload(client, ("1.jpg", drawn_jpeg()))
    assert (response.status_code, "give their width_mm" in response.text, stored()) == (422, True, [])


@pytest.mark.parametrize(("count", "cause"), [(1, "only one face"), (19, "19 files are not the faces of one board")])
def test_too_few_or_too_many_faces_are_refused(client, stored, count, cause):
    response = upload(client, *[("a.jpg", drawn_jpeg())] * count, scale=PIXEL_MM, together="faces")
    assert (response.status_code, cause in response.text, stored()) == (422, True, [])


def test_a_station_that_pairs_faces_stores_no_lone_one(store, setup, tmp_path, stored):
    with TestClient(
        create_app(Station(store, setup, tmp_path, faces=["a", "b"]), Access()), "http://localhost"
    ) as client:
        assert (upload(client, ("17_a.jpg", drawn_jpeg())).status_code, stored()) == (422, [])


def test_named_faces_are_paired_by_their_names(client):
    files = [(f"{name}.jpg", drawn_jpeg()) for name in ("1_bottom", "1_top", "2_top", "3_bottom", "3_top")]
    outcome = upload(client, *files, scale=PIXEL_MM, together="faces").json()
    pairs = [(board["source"], *(face["source"] for face in board["other_faces"])) for board in outcome["boards"]]
    assert pairs == [("1_top.jpg", "1_bottom.jpg"), ("3_top.jpg", "3_bottom.jpg")]
    assert outcome["errors"] == ["2_top.jpg: the piece has no usable bottom face, so it was not judged"]


def test_an_upload_that_is_sent_again_under_its_id_is_stored_once(client):
    answers = [upload(client, ("1.jpg", drawn_jpeg()), scale=PIXEL_MM, upload_id=id).json() for id in "aab"]
    assert [answer["boards"][0]["number"] for answer in answers] == [1, 1, 2]


def test_an_upload_gets_the_present_lot_of_the_stations_line(store, setup, scans, running, tmp_path):
    app = create_app(Station(store, setup, tmp_path, Labels("W12"), line="test"), Access())
    with TestClient(app, "http://127.0.0.1:8000") as client, running(scans, labels={"lot": "W12"}):
        wait_for(lambda: client.post("/api/lines/labels", json={"line": "test", "labels": {"lot": "W20"}}).is_success)
        assert 'name="lot" type="text" value="W20"' in client.get("/").text
        assert upload(client, ("a.jpg", drawn_jpeg())).json()["boards"][0]["lot"] == "W20"


def test_a_board_without_a_scale_is_shown_ungraded_with_the_reason(client, cli, store, tmp_path):
    (tmp_path / "1.jpg").write_bytes(drawn_jpeg())
    cli("inspect", tmp_path / "1.jpg", "--db", store.name)
    assert all("no scale" in client.get(page).text.lower() for page in ("/live", "/history", "/boards/1"))
    for page in ("/live", "/history", "/boards/1", "/review/1", "/report"):
        assert ">ungraded<" in client.get(page).text
    assert "has no scale" in client.post("/api/boards/1/revisions", json={"revision": 0}).json()["error"]


def test_a_stale_review_is_refused_and_a_confirmed_one_exports(client, add):
    add(("resin", 100, 30))
    statuses = [client.post("/api/boards/1/revisions", json={"revision": 0, "confirmed": True}) for _ in range(2)]
    assert [response.status_code for response in statuses] == [200, 409]
    assert "annotations.json" in zipfile.ZipFile(io.BytesIO(client.get("/api/dataset.zip").content)).namelist()


@pytest.mark.parametrize("along_mm", [[130, 100], [100, 100], [5000, 5030], [-30, -10], [100]])
def test_a_review_with_an_impossible_defect_is_refused(client, add, along_mm):
    add(("resin", 100, 30))
    faces = [[{"kind": "resin", "along_mm": along_mm, "across_mm": [20, 50]}]]
    assert client.post("/api/boards/1/revisions", json={"revision": 0, "faces": faces}).status_code == 422
    assert client.get("/api/boards/1").json()["revision"] == 0


def test_errors_are_pages_for_people_and_json_for_programs(client, store, monkeypatch):
    assert client.get("/api/boards/9").json() == {"error": "there is no board 9"}
    page = client.get("/boards/9", headers={"Accept": "text/html"})
    assert (page.status_code, "<h1>" in page.text) == (404, True)
    assert client.get(f"/api/boards/{10**20}").status_code == client.get("/history?since=soon").status_code == 422
    assert [client.get(page).status_code for page in PAGES if page != "/boards/1"] == [200] * 7

    def away():
        raise StoreUnavailableError("the history is unavailable")

    assert client.get("/api/health").json() == {"status": "ok", "lines": {}}
    monkeypatch.setattr(store, "reading", away)
    assert client.get("/api/health").status_code == 503


def test_openapi_describes_each_part(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/api/boards", "/api/lines", "/api/regrade", "/api/report", "/api/identify", "/api/health"} <= set(paths)


def test_each_board_of_an_uploaded_picture_is_stored_under_its_name(client):
    pair = ("pair.jpg", encode_picture(two_boards("belt", 120), ".jpg"))
    boards = upload(client, pair, ("one.jpg", drawn_jpeg()), scale=0.5).json()["boards"]
    found = [(board["source"], board["number_in_picture"]) for board in boards]
    assert found == [("pair.jpg", 1), ("pair.jpg", 2), ("one.jpg", 1)]
    assert "several boards" in upload(client, pair, pair, scale=0.5, together="faces").json()["errors"][0]
