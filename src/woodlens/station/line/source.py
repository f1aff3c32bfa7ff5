"""What a line takes its boards from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from woodlens.station.line.arrivals import Arrival
from woodlens.station.line.inbox import Inbox
from woodlens.station.line.troubles import Troubles


@dataclass(frozen=True)
class Intake:
    """The line, as a source sees it."""

    inbox: Inbox
    troubles: Troubles
    # Of some arrivals, those that the history lacks. It waits while the history is away.
    unstored: Callable[[Sequence[Arrival]], list[Arrival]]
    # What an earlier run had copied and not yet stored.
    recovered: list[Arrival]


class Source(Protocol):
    # Fit to show: without any password.
    name: str

    def feed(self, intake: Intake) -> None:
        """Put arrivals in the inbox, in order, until there are no more or the line stops."""
