"""The alarms that say what holds a line up. Each is logged when it begins and when it ends, not at every retry."""

import logging
from collections.abc import Callable
from threading import Event

from woodlens.station.store import StoreUnavailableError

RETRY_S = 0.5
log = logging.getLogger("woodlens.line")


class StoppedError(Exception):
    """The line was asked to stop while it waited."""


class Alarms:
    def __init__(self, stop: Event) -> None:
        self.stop = stop
        self._current: dict[str, str] = {}

    def begin(self, part: str, message: str) -> None:
        if part not in self._current:
            log.warning("%s", message)
        self._current[part] = message

    def end(self, part: str) -> None:
        if self._current.pop(part, None):
            log.warning("the %s is back", part)

    def __contains__(self, part: str) -> bool:
        return part in self._current

    def describe(self) -> str:
        return "; ".join(self._current.copy().values())

    def retry_history[Result](self, work: Callable[[], Result]) -> Result:
        """Call `work` again and again until the history is available, with an alarm meanwhile."""
        while True:
            try:
                result = work()
            except StoreUnavailableError as error:
                self.begin("history", f"{error}: boards wait until it is back")
                if self.stop.wait(RETRY_S):
                    raise StoppedError from error
            else:
                self.end("history")
                return result
