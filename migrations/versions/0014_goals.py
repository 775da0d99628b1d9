"""A project has a goal."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("projects", sa.Column("stored_goal", sa.JSON()))
    op.add_column("projects", sa.Column("goal_state", sa.String(20), nullable=False, server_default="open"))
