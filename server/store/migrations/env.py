"""Alembic's entry point. `server.store.schema.upgrade` supplies the connection and the transaction."""

from alembic import context

from server.store.models import Base

context.configure(
    context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
