"""What holds a line up. Each trouble is logged when it begins and when it ends, not at every retry."""

import logging
from collections.abc import Callable
from threading import Event
from typing import TypeVar

from woodlens.station.store.database import StoreUnavailableError

Result = TypeVar("Result")

RETRY_S = 0.5
log = logging.getLogger("woodlens.line")


class StoppedError(Exception):
    """The line was told to stop while it waited."""


class Troubles:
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

    def patiently(self, work: Callable[[], Result]) -> Result:
        """Do something with the history, for as long as it takes."""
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
