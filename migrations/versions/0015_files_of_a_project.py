"""The stored predictions refresh themselves and sum up each file, and a file can be written back as it was read."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("sweeps", sa.Column("automatic", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("sweeps", sa.Column("partial", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("sweeps", sa.Column("seconds", sa.Double(), nullable=False, server_default="0"))
    op.add_column("sweeps", sa.Column("finished_at", sa.DateTime(timezone=True)))
    op.add_column("sweeps", sa.Column("files", sa.JSON()))
    op.add_column("imports", sa.Column("separator", sa.Text()))
    # Otherwise a project in which nothing changes any more would never get its predictions.
    op.execute("UPDATE jobs SET state = 'queued', urgent = false WHERE kind = 'rest' AND state = 'done'")
