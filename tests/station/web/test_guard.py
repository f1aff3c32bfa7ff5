import socket

import pytest
from fastapi.testclient import TestClient

from benchmarks.station_rig import drawn_jpeg
from woodlens.core.errors import UsageError
from woodlens.station.web.guard import Access

UPLOAD = {"files": ("1.jpg", drawn_jpeg())}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example:8000"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "[::1"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_another_site_can_neither_read_nor_change(client, stored, headers, status):
    assert client.get("/api/boards", headers=headers).status_code == status
    assert client.post("/api/boards", files=UPLOAD, headers=headers).status_code == status
    assert stored() == []


def test_the_station_itself_and_a_link_to_it_are_let_in(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in ({"Origin": "http://127.0.0.1:8000"}, {"Host": "localhost:8000"}, {"Host": "[::1]:8000"}, link):
        response = client.get("/", headers=headers)
        assert response.status_code == 200
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert client.post("/api/boards", files=UPLOAD, headers=link).status_code == 403


@pytest.mark.parametrize("password", [None, "", "short"])
def test_beyond_loopback_there_must_be_a_password(password):
    with pytest.raises(UsageError, match="needs a login"):
        Access("0.0.0.0", password)


def test_the_login_guards_everything_and_signs_reviews(make_app, add):
    add()
    with TestClient(make_app(Access("0.0.0.0", "sågverk 1892")), f"http://{socket.gethostname()}") as client:
        for path in ("/", "/api/boards/1/pictures/0", "/openapi.json", "/static/station.css", "/health"):
            assert client.get(path).status_code == 401
        assert client.get("/", auth=("ana", "sågverk 1893")).status_code == 401
        client.auth = ("ana", "sågverk 1892")
        assert client.get("/", headers={"Host": "other.example"}).status_code == 400
        client.post("/api/boards/1/revisions", json={"revision": 0, "grade": "B"}).raise_for_status()
        assert client.get("/api/boards/1/revisions").json()["revisions"][1]["author"] == "ana"


def test_uploads_have_a_limit_even_without_a_stated_length(make_app):
    with TestClient(make_app(Access(max_upload_mb=1)), "http://localhost") as client:
        request = client.build_request("POST", "/api/boards", files={"files": ("1.jpg", bytes(1_100_000))})
        unstated = client.post(
            "/api/boards", content=iter([request.read()]), headers={"Content-Type": request.headers["Content-Type"]}
        )
        for response in (client.send(request), unstated):
            assert (response.status_code, "over 1 MB" in response.json()["error"]) == (413, True)
