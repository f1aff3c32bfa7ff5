from datetime import datetime, timedelta

import pytest

from benchmarks.station_rig import drawn_jpeg, wait_for
from woodlens.core.errors import UsageError
from woodlens.station.line.publish import Publisher
from woodlens.station.store.lines import line_statuses


def test_results_arrive_in_order_across_an_outage_and_a_restart(scans, running, stored, store, broker):
    with running(scans, mqtt=broker.url, expiry_s=45):
        (scans / "1.jpg").write_bytes(drawn_jpeg())
        wait_for(broker.results)
        broker.stop()
        (scans / "2.jpg").write_text("this will never be a picture")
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


@pytest.mark.parametrize(
    ("url", "topic"), [("http://127.0.0.1", "a"), ("127.0.0.1:port", "a"), ("127.0.0.1/a", "a"), ("127.0.0.1", "a/#")]
)
def test_a_wrong_broker_or_topic_is_refused(store, url, topic):
    with pytest.raises(UsageError, match="topic"):
        Publisher(url, topic, store, "test")
