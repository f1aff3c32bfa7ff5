"""What the web app's routes work with."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Semaphore
from typing import Annotated

from fastapi import Depends, Query, Request

from woodlens.station.labels import Labels
from woodlens.station.setup import Setup
from woodlens.station.store.database import Store
from woodlens.station.store.search import LARGEST_NUMBER, Search


@dataclass(frozen=True)
class Station:
    store: Store
    # What an upload is judged by, unless it says otherwise.
    setup: Setup
    models: Path
    labels: Labels = field(default_factory=Labels)
    # Each decoded upload may take hundreds of megabytes.
    heavy_work: Semaphore = field(default_factory=lambda: Semaphore(2))


async def _station(request: Request) -> Station:
    return request.app.state.station


This = Annotated[Station, Depends(_station)]
Selection = Annotated[Search, Depends(Search)]
After = Annotated[int | None, Query(ge=0, le=LARGEST_NUMBER, description="The last board of the page before.")]
