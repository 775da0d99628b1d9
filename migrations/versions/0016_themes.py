"""A project has themes, and a researcher may be allowed to create projects."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("users", sa.Column("creates_projects", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("projects", sa.Column("owner_id", ID))
    op.add_column("uploads", sa.Column("user_id", ID))
