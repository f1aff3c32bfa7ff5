import gc
import json
import shutil
import socketserver
import subprocess
from datetime import datetime, timedelta
from threading import Thread

import pytest

from benchmarks.station_rig import MOSQUITTO, Broker, drawn_board, drawn_jpeg, free_port, is_listening, wait_for
from woodlens.core.errors import UsageError
from woodlens.io import write_picture
from woodlens.station.line.mqtt import Publisher
from woodlens.station.store.lines import line_statuses


def test_results_arrive_in_order_across_an_outage_and_a_restart(scans, running, stored, store, broker):
    with running(scans, mqtt=broker.url, expiry_s=45):
        (scans / "1.jpg").write_bytes(drawn_jpeg())
        wait_for(broker.results)
        broker.stop()
        write_picture(scans / "2.jpg", drawn_board() // 16)
        stored(2)
        wait_for(lambda: "messages wait for the broker" in line_statuses(store)[0].state)
        broker.start()
        wait_for(lambda: len(broker.results()) == 2)
        broker.stop()
        (scans / "3.jpg").write_bytes(drawn_jpeg())
        stored(3)
    assert line_statuses(store)[0].unsent >= 1
    broker.start()
    with running(scans, mqtt=broker.url):
        (scans / "4.jpg").write_bytes(drawn_jpeg())
        wait_for(lambda: len(broker.results()) == 4)

    results = broker.results()
    assert [(each["sequence"], each["number"], each["source"]) for each in results] == [
        (number, number, f"{number}.jpg") for number in range(1, 5)
    ]
    good, failed = results[:2]
    assert (failed["inspected"], failed["grade"], failed["cuts"]) == (False, None, None)
    assert good["grade"] == stored()[0].document["grade"]
    assert datetime.fromisoformat(good["expires"]) - datetime.fromisoformat(good["time"]) == timedelta(seconds=45)
    assert {(message.topic, message.qos) for message in broker.messages} == {("woodlens/test/boards", 1)}
    assert line_statuses(store)[0].unsent == 0


@pytest.mark.skipif(not MOSQUITTO, reason="needs an MQTT broker: apt-get install mosquitto")
def test_messages_that_the_broker_refuses_are_kept_and_sent_once_it_allows_them(cli, scans, running, store, tmp_path):
    (acl := tmp_path / "acl").write_text("topic read woodlens/#\n")
    for number in range(30):
        (scans / f"{number}.jpg").write_bytes(drawn_jpeg())
    with Broker(tmp_path, f"acl_file {acl}") as broker:
        options = ["--db", store.name, "--line", "hall/1", "--scale", 0.5, "--mqtt", broker.url]
        run = cli("watch", scans, "--once", *options)
        assert (run.status, line_statuses(store)[0].unsent) == (1, 30)
        assert "messages that the broker has not taken: 30" in run.err
        with running(scans, name="hall/1", mqtt=broker.url):
            refusal = "refuses messages on woodlens/hall-1/boards (not authorized)"
            wait_for(lambda: refusal in line_statuses(store)[0].state)
            acl.write_text("topic readwrite woodlens/+/boards\n")
            broker.reload()
            wait_for(lambda: len(broker.results()) == 30 and line_statuses(store)[0].state == "running")
    assert [each["sequence"] for each in broker.results()] == list(range(1, 31))


def test_a_broker_without_mqtt_5_gets_the_messages_in_3_1_1(scans, running, stored, store, caplog):
    payloads = []

    class OldBroker(socketserver.StreamRequestHandler):
        def handle(self):
            while kind := self.rfile.read(1):
                length, shift, byte = 0, 0, 128
                while byte & 128:
                    (byte,) = self.rfile.read(1)
                    length, shift = length | (byte & 127) << shift, shift + 7
                body = self.rfile.read(length)
                if kind == b"\x10":
                    self.wfile.write(bytes([0x20, 2, 0, body[6] != 4]))
                elif kind == b"\x32":
                    after_topic = body[2 + body[1] :]
                    payloads.append(json.loads(after_topic[2:]))
                    self.wfile.write(b"\x40\x02" + after_topic[:2])

    (scans / "1.jpg").write_bytes(drawn_jpeg())
    with socketserver.TCPServer(("127.0.0.1", 0), OldBroker) as server:
        Thread(target=server.serve_forever).start()
        with running(scans, mqtt=f"127.0.0.1:{server.server_address[1]}"):
            stored(1)
        server.shutdown()
    assert ([each["source"] for each in payloads], line_statuses(store)[0].unsent) == (["1.jpg"], 0)
    assert "only MQTT 3.1.1" in caplog.text


@pytest.fixture
def guarded(tmp_path):
    """A broker with a second port, for TLS and the user "mill". Its certificate, `ca.pem`, signs itself."""
    if not (MOSQUITTO and shutil.which("openssl")):
        pytest.skip("needs an MQTT broker and OpenSSL: apt-get install mosquitto openssl")
    for command in (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -days 1"
        " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
        "mosquitto_passwd -c -b passwords mill p@ss/wörd",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    files = {"certfile": "ca.pem", "keyfile": "key.pem", "password_file": "passwords"}
    port = free_port()
    with Broker(tmp_path, f"listener {port} 127.0.0.1", *(f"{key} {tmp_path / files[key]}" for key in files)) as broker:
        wait_for(lambda: is_listening(port))
        yield broker, port


@pytest.mark.parametrize(("login", "variable"), [("mill:p%40ss%2Fw%C3%B6rd", ""), ("mill", "p@ss/wörd")])
def test_results_go_over_tls_with_a_password(scans, running, guarded, tmp_path, monkeypatch, login, variable):
    broker, port = guarded
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("WOODLENS_MQTT_PASSWORD", variable)
    (scans / "1.jpg").write_bytes(drawn_jpeg())
    with running(scans, mqtt=f"mqtts://{login}@127.0.0.1:{port}"):
        assert [result["source"] for result in wait_for(broker.results)] == ["1.jpg"]


# paho leaves the socket of a failed handshake to the garbage collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
@pytest.mark.parametrize(
    ("url", "is_trusted", "cause"),
    [
        ("mqtts://mill:secret@127.0.0.1", True, "refuses the connection (not authorized)"),
        ("mqtts://mill:secret@127.0.0.1", False, "give its file in SSL_CERT_FILE"),
        ("mqtt://mill:secret@127.0.0.1", True, "may need mqtts://"),
    ],
)
def test_a_refused_connection_says_why_and_keeps_the_message(
    scans, running, stored, store, guarded, tmp_path, monkeypatch, caplog, url, is_trusted, cause
):
    broker, port = guarded
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    (scans / "1.jpg").write_bytes(drawn_jpeg())
    with running(scans, mqtt=f"{url}:{port}"):
        stored(1)
        wait_for(lambda: "messages wait" in caplog.text)
    gc.collect()
    assert cause in caplog.text
    assert "secret" not in caplog.text
    assert (line_statuses(store)[0].unsent, broker.results()) == (1, [])


def test_a_password_without_a_user_is_refused(store, monkeypatch):
    monkeypatch.setenv("WOODLENS_MQTT_PASSWORD", "secret")
    with pytest.raises(UsageError, match="needs a user"):
        Publisher("127.0.0.1", "a", store, "test")


@pytest.mark.parametrize(
    ("url", "topic"),
    [("http://127.0.0.1", "a"), ("127.0.0.1:port", "a"), ("127.0.0.1/a", "a"), ("127..1", "a"), ("127.0.0.1", "a/#")],
)
def test_a_wrong_broker_or_topic_is_refused(store, url, topic):
    with pytest.raises(UsageError, match="topic"):
        Publisher(url, topic, store, "test")
