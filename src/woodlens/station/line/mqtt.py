"""Sending a line's queued messages to an MQTT broker: at least once, and in order."""

import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, DisconnectFlags, MQTTMessageInfo, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from woodlens.core import UsageError
from woodlens.station.line.alarms import RETRY_S, Alarms, log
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
        self._protocol = MQTTv5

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
                with self._connected() as session:
                    self._send_until_the_end(session, alarms)
                    return
            except StoreUnavailableError:
                pass
            except _OldBrokerError:
                log.warning("%s: it speaks only MQTT 3.1.1, which does not tell when a message is refused", self._host)
                self._protocol = MQTTv311
                continue
            except (OSError, RuntimeError) as error:
                alarms.begin("broker", f"{self._host}:{self._port}: {_cause(error)}: messages wait for the broker")
            if is_last_try:
                return
            time.sleep(RETRY_S)

    def _send_until_the_end(self, session: _Session, alarms: Alarms) -> None:
        # One message goes first, or a broker that refuses them would get a whole batch at every try.
        forget_at, limit = 0.0, 1
        while True:
            self._news.clear()
            is_ending = self._ending
            messages = unsent_messages(self._store, self._line, after=self._acknowledged, limit=limit)
            is_all = len(messages) < limit
            try:
                for sequence, sent in [(number, session.publish(self._topic, text)) for number, text in messages]:
                    session.await_acceptance(sent, self._topic)
                    self._acknowledged, limit = sequence, session.batch
                alarms.end("broker")
            finally:
                is_due = is_ending or time.monotonic() > forget_at
                if self._acknowledged > self._forgotten and is_due:
                    with suppress(StoreUnavailableError):
                        forget_messages(self._store, self._line, through=self._acknowledged)
                        self._forgotten, forget_at = self._acknowledged, time.monotonic() + _FORGET_S
            if is_all:
                if is_ending:
                    return
                self._news.wait(_FORGET_S)
            session.check_connected()

    @contextmanager
    def _connected(self) -> Iterator[_Session]:
        """A new client each time, so that the history's queue is the only one, and decides the order."""
        client = Client(CallbackAPIVersion.VERSION2, protocol=self._protocol, reconnect_on_failure=False)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), self._password)
        if self._url.scheme == "mqtts":
            client.tls_set()
        session = _Session(client)
        client.connect(self._host, self._port, _KEEPALIVE_S)
        client.loop_start()
        try:
            if not session.answered.wait(_ANSWER_S) or not client.is_connected():
                if session.refusal == "unsupported protocol version" and self._protocol == MQTTv5:
                    raise _OldBrokerError
                if session.refusal:
                    raise ConnectionError(f"it refuses the connection ({session.refusal})")
                hint = " (the port may need mqtts://)" if self._url.scheme == "mqtt" else ""
                raise ConnectionError(f"no answer{hint}")
            yield session
        finally:
            client.disconnect()
            client.loop_stop()
            # paho 2.1 closes its last sockets only when the client is freed, which these would put off.
            client.on_connect = client.on_disconnect = client.on_publish = None


class _OldBrokerError(Exception):
    """The broker does not speak MQTT 5."""


class _Session:
    """One connection, and what the broker has answered on it."""

    def __init__(self, client: Client) -> None:
        self._client, self.answered = client, Event()
        # Why the broker refused or closed the connection.
        self.refusal: str | None = None
        # How many messages may await their answers at once.
        self.batch = _BATCH
        self._refused: dict[int, str] = {}
        client.max_inflight_messages_set(_BATCH)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = self._on_publish

    def publish(self, topic: str, text: str) -> MQTTMessageInfo:
        return self._client.publish(topic, text, qos=1)

    def await_acceptance(self, sent: MQTTMessageInfo, topic: str) -> None:
        """A broker acknowledges the messages that it refuses too, with a reason code."""
        deadline = time.monotonic() + _ANSWER_S
        while sent.rc or not sent.is_published():
            self.check_connected()
            if sent.rc or time.monotonic() > deadline:
                raise ConnectionError("no acknowledgement")
            sent.wait_for_publish(RETRY_S)
        if sent.mid in self._refused:
            raise ConnectionError(f"it refuses messages on {topic} ({self._refused[sent.mid]})")

    def check_connected(self) -> None:
        if self.refusal:
            raise ConnectionError(f"it closed the connection ({self.refusal})")
        if not self._client.is_connected():
            raise ConnectionError("connection lost")

    def _on_connect(self, _client: Client, _data: object, _flags: object, code: ReasonCode, limits: object) -> None:
        self.refusal = str(code).lower() if code.is_failure else None
        self.batch = min(getattr(limits, "ReceiveMaximum", _BATCH), _BATCH)
        self.answered.set()

    def _on_disconnect(
        self, _client: Client, _data: object, flags: DisconnectFlags, code: ReasonCode, _: object
    ) -> None:
        if flags.is_disconnect_packet_from_server:
            self.refusal = str(code).lower()
        self.answered.set()

    def _on_publish(self, _client: Client, _data: object, message_id: int, code: ReasonCode, _: object) -> None:
        if code.is_failure:
            self._refused[message_id] = str(code).lower()


def default_topic(line: str) -> str:
    """The line's name stays one level of it.

    >>> default_topic("hall 2/planer #1")
    'woodlens/hall 2-planer 1/boards'
    """
    level = "".join(character for character in line if character.isprintable() and character not in "#+")
    return f"woodlens/{level.replace('/', '-')}/boards"


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        way_out = "use the name on it, and for a private authority give its file in SSL_CERT_FILE"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.').lower()}): {way_out}"
    return (getattr(error, "strerror", None) or "").lower() or str(error)
