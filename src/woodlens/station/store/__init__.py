"""The history, in SQLite or PostgreSQL: opening it, bringing its schema up to date, and its transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path
from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, exc, inspect, make_url, text

from woodlens.core import FatalError, UsageError, needs_extra
from woodlens.io import PathLike
from woodlens.station.store.tables import SCHEMA_VERSION, VERSION_TABLE

_WAIT_S = 30
_NO_HISTORY = "there is no history there: store boards with inspect --db, watch or serve"
_POSTGRES_WRITE_LOCK = int.from_bytes(b"woodlens")
# Without these, a pulled cable would hang a line for many minutes.
_POSTGRES_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}


class StoreUnavailableError(FatalError, OSError):
    """The database is away, busy, full or damaged. The same work may succeed later."""


class Store:
    """The history at a database URL or in an SQLite file; by default, in the user's data folder.

    Without `create`, it must exist, and it may lie on a read-only disk.
    """

    def __init__(self, url: PathLike | None = None, *, create: bool = True) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.name = str(self.url.database if self.is_sqlite else self.url.set(query={}))
        if self.is_sqlite and not create and not Path(self.name).is_file():
            raise UsageError(f"{self.name}: {_NO_HISTORY}")
        self.engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
        # SQLite's own waiting is by polling, which would leave the line asleep after the lock is free.
        self._one_writer = threading.Lock()
        self._is_read_only = False
        try:
            self._open(create=create)
        except (exc.DatabaseError, StoreUnavailableError, UsageError) as error:
            self.close()
            if isinstance(error, exc.DatabaseError):
                raise UsageError(f"{self.name}: it cannot hold a woodlens history ({_cause(error)})") from error
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
            raise StoreUnavailableError(f"{self.name}: the history is unavailable ({_cause(error)})") from error
        except exc.DatabaseError as error:
            if getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
                raise StoreUnavailableError(f"{self.name}: the history is damaged: restore a backup") from error
            raise

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. Writers take turns, so numbers have no gaps and no two lines cut a bill's last piece."""
        if self._is_read_only:
            raise UsageError(f"{self.name}: it is read-only: copy it to a disk that you can write to")
        with self._one_writer, self.reading() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {_WAIT_S * 1000}")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_WRITE_LOCK})")
            yield connection
            connection.commit()

    def _open(self, *, create: bool) -> None:
        try:
            self._migrate(self._version(create=create))
        except StoreUnavailableError as error:
            code = getattr(getattr(error.__cause__, "orig", None), "sqlite_errorname", "")
            if create or not code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
            # It cannot be migrated either, so searches, reports and exports must work on every released schema.
            self.close()
            self.engine, self._is_read_only = _read_only_sqlite(Path(self.name)), True
            self._version(create=False)

    def _version(self, *, create: bool) -> str | None:
        with self.reading() as connection:
            version, names = None, inspect(connection).get_table_names()
            if VERSION_TABLE in names:
                version = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
            elif self.is_sqlite and names:
                raise UsageError(f"{self.name}: it is another program's database: give the history a file of its own")
            elif not create:
                raise UsageError(f"{self.name}: {_NO_HISTORY}")
        if version and version > SCHEMA_VERSION:
            raise UsageError(f"{self.name}: made by a newer woodlens (schema {version}): upgrade to open it")
        return version

    def _migrate(self, version: str | None) -> None:
        if self.is_sqlite:
            # With WAL, readers never block the line.
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
        if version == SCHEMA_VERSION:
            return

        from alembic import command
        from alembic.config import Config

        with self.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            command.upgrade(config, "head")


def home() -> Path:
    """The data folder. It holds `history.db`, the `models` to identify with, and each line's `spool`."""
    return Path(os.environ.get("WOODLENS_HOME") or user_data_path("woodlens", appauthor=False))


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def as_json(value: object) -> str:
    """This is several times quicker than `json.dumps` on outlines, which the line writes twice for each board."""
    return to_json(value).decode()


_JSON: dict[str, Any] = {"json_serializer": as_json, "json_deserializer": from_json}


def _parse(url: PathLike | None) -> URL:
    if url is None or "://" not in str(url):
        return URL.create("sqlite", database=str(Path(url or home() / "history.db").absolute()))
    try:
        parsed = make_url(str(url))
    except exc.ArgumentError, ValueError:
        parsed = URL.create("")
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg", query=_POSTGRES_TIMEOUTS | dict(parsed.query))
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return _parse(parsed.database)
    raise UsageError("--db takes a file, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")


def _sqlite(url: URL) -> Engine:
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    # The driver begins no transaction by itself: `Store.writing` does.
    options = {"timeout": _WAIT_S, "isolation_level": None}
    engine = create_engine(url, connect_args=options, max_overflow=-1, **_JSON)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A stored board survives a power cut.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")

    return engine


def _read_only_sqlite(path: Path) -> Engine:
    """SQLite reads a WAL database through an index file beside it, which it cannot make on a read-only disk."""
    has_log, has_index = (Path(f"{path}-{ending}").exists() for ending in ("wal", "shm"))

    def connect() -> sqlite3.Connection:
        if has_index:
            return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        # `immutable` would pass over the newest boards in the log. Without locks, the index is kept in memory.
        how = f"vfs={'win32' if os.name == 'nt' else 'unix'}-none" if has_log else "immutable=1"
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&{how}", uri=True)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE").close()
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool, **_JSON)


def _postgres(url: URL) -> Engine:
    with needs_extra("postgres"):
        return create_engine(url, pool_pre_ping=True, **_JSON)


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).strip().splitlines()[0]
