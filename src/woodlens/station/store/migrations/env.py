"""Alembic runs this file, on the connection that `Store` has locked."""

from alembic import context

from woodlens.station.store.tables import VERSION_TABLE

# A plain import, as by a documentation tool, has no `config`.
if hasattr(context, "config"):
    context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
    context.run_migrations()
