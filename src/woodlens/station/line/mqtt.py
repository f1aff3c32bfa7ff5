"""Sending a line's queued messages to an MQTT broker: at least once, and in order."""

import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from woodlens.core import UsageError
from woodlens.station.line.alarms import RETRY_S, Alarms
from woodlens.station.store import Store, StoreUnavailableError
from woodlens.station.store.lines import forget_messages, unsent_messages

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ANSWER_S, _KEEPALIVE_S = 10, 10
_BATCH = 100
# Acknowledged messages leave the queue this often. After a crash, those of the last such stretch are sent again.
_FORGET_S = 0.5


class Publisher:
    """`url` is HOST, HOST:PORT, or mqtt[s]://USER:PASSWORD@HOST:PORT. The password may be in WOODLENS_MQTT_PASSWORD."""

    def __init__(self, url: str, topic: str, store: Store, line: str) -> None:
        try:
            self._url = urlsplit(url if "://" in url else f"mqtt://{url}")
            self._host, self._port = self._url.hostname or "", self._url.port or _PORTS[self._url.scheme]
            self._host.encode("idna")
        except ValueError, KeyError:
            self._host = ""
        if not self._host or self._url.scheme not in _PORTS or self._url.path.strip("/"):
            raise UsageError("--mqtt takes HOST, HOST:PORT or mqtt[s]://USER:PASSWORD@HOST:PORT, and --topic the topic")
        if not topic or set(topic) & set("#+"):
            raise UsageError(f'the topic is "{topic}": give one without # or +')
        self._password = unquote(self._url.password or "") or os.environ.get("WOODLENS_MQTT_PASSWORD")
        if self._password and not self._url.username:
            raise UsageError("the broker's password needs a user: give --mqtt mqtt[s]://USER@HOST")
        self._topic, self._store, self._line = topic, store, line
        self._acknowledged = self._forgotten = 0
        self._news, self._ending = Event(), False

    def wake(self) -> None:
        self._news.set()

    def end(self) -> None:
        """Make `run` send what is queued, if the broker will take it, and return."""
        self._ending = True
        self.wake()

    def run(self, alarms: Alarms) -> None:
        while True:
            is_last_try = self._ending
            try:
                with self._connected() as client:
                    alarms.end("broker")
                    self._send_until_the_end(client)
                    return
            except StoreUnavailableError:
                pass
            except (OSError, RuntimeError) as error:
                alarms.begin("broker", f"{self._host}:{self._port}: {_cause(error)}: messages wait for the broker")
            if is_last_try:
                return
            time.sleep(RETRY_S)

    def _send_until_the_end(self, client: Client) -> None:
        forget_at = 0.0
        while True:
            self._news.clear()
            is_ending = self._ending
            messages = unsent_messages(self._store, self._line, after=self._acknowledged, limit=_BATCH)
            for sequence, sent in [(number, client.publish(self._topic, text, qos=1)) for number, text in messages]:
                deadline = time.monotonic() + _ANSWER_S
                while not sent.is_published():
                    if not client.is_connected() or time.monotonic() > deadline:
                        raise ConnectionError("no acknowledgement")
                    sent.wait_for_publish(RETRY_S)
                self._acknowledged = sequence
            if self._acknowledged > self._forgotten and (is_ending or time.monotonic() > forget_at):
                with suppress(StoreUnavailableError):
                    forget_messages(self._store, self._line, through=self._acknowledged)
                    self._forgotten, forget_at = self._acknowledged, time.monotonic() + _FORGET_S
            if len(messages) < _BATCH:
                if is_ending:
                    return
                self._news.wait(_FORGET_S)
            if not client.is_connected():
                raise ConnectionError("connection lost")

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        """A new client each time, so that the history's queue is the only one, and decides the order."""
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.max_inflight_messages_set(_BATCH)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), self._password)
        if self._url.scheme == "mqtts":
            client.tls_set()
        answered, answers = Event(), []

        def on_connect(_client: Client, _data: object, _flags: object, answer: object, _properties: object) -> None:
            answers.append(str(answer))
            answered.set()

        client.on_connect = on_connect
        client.on_disconnect = lambda *_: answered.set()
        client.connect(self._host, self._port, _KEEPALIVE_S)
        client.loop_start()
        try:
            if not answered.wait(_ANSWER_S) or not client.is_connected():
                if answers:
                    raise ConnectionError(f"it refuses the connection ({answers[0]})")
                hint = " (the port may need mqtts://)" if self._url.scheme == "mqtt" else ""
                raise ConnectionError(f"no answer{hint}")
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        way_out = "use the name on it, and for a private authority give its file in SSL_CERT_FILE"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.').lower()}): {way_out}"
    return (getattr(error, "strerror", None) or str(error)).lower()
