import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from benchmarks.station_rig import free_port, query
from woodlens.core.errors import UsageError
from woodlens.station.store import Store, StoreUnavailableError
from woodlens.station.store.tables import SCHEMA_VERSION, VERSION_TABLE, metadata


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_the_migrations_make_the_tables_that_the_code_expects(store):
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == SCHEMA_VERSION


def test_the_default_is_in_the_data_folder(station_home):
    Store().close()
    assert (station_home / "history.db").is_file()


def test_lines_that_start_together_make_the_schema_once(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(Store, [url] * 3))
    assert query(stores[0], f"SELECT * FROM {VERSION_TABLE}") == [(SCHEMA_VERSION,)]
    for store in stores:
        store.close()


def test_a_newer_history_is_refused(store):
    with store.writing() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(UsageError, match="made by a newer woodlens"):
        Store(store.name)


def test_a_damaged_history_is_named_as_that(store, add, cli):
    add()
    ((page, size),) = query(
        store, "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name='boards'"
    )
    store.close()
    with Path(store.name).open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"U" * size)
    assert cli("history", "--db", store.name).err.endswith("history.db: the history is damaged: restore a backup\n")


def test_another_file_is_refused_and_left_as_it_was(tmp_path):
    (tmp_path / "notes.db").write_text("my notes " * 100)
    with pytest.raises(UsageError, match=r"notes\.db: it cannot hold a woodlens history"):
        Store(tmp_path / "notes.db")
    assert (tmp_path / "notes.db").read_text() == "my notes " * 100


@pytest.mark.parametrize("create", [False, True])
def test_another_programs_database_is_refused_and_left_as_it_was(tmp_path, create):
    with closing(sqlite3.connect(tmp_path / "orders.db")) as other:
        other.executescript("CREATE TABLE orders (part)")
    before = (tmp_path / "orders.db").read_bytes()
    with pytest.raises(UsageError, match="another program's database"):
        Store(tmp_path / "orders.db", create=create)
    assert (tmp_path / "orders.db").read_bytes() == before


def test_reading_makes_no_history_in_an_empty_database(postgres):
    with pytest.raises(UsageError, match="there is no history there"):
        Store(postgres.new_database(), create=False)


def test_a_new_history_lets_readers_in_while_it_is_written(store):
    assert query(store, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("url", ["mysql://127.0.0.1/x", "sqlite://", "://", "postgresql://127.0.0.1:port/x"])
def test_a_wrong_url_is_refused(url):
    with pytest.raises(UsageError, match="--db takes"):
        Store(url)


def test_an_absent_server_is_named_without_its_password():
    with pytest.raises(StoreUnavailableError, match=r"127\.0\.0\.1") as failure:
        Store(f"postgresql://mill:secret@127.0.0.1:{free_port()}/history")
    assert "secret" not in str(failure.value)
    assert "\n" not in str(failure.value)
