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
    op.create_table(
        "clusterings",
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("among", sa.String(20), primary_key=True),
        sa.Column("job_id", ID, nullable=False),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("imports", sa.JSON(), nullable=False),
        sa.Column("spent", ID, nullable=False),
        sa.Column("count", ID),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.Column("lacked_encoder", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "themes",
        sa.Column("id", ID, primary_key=True),
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("among", sa.String(20), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.Column("mixed", sa.Boolean(), nullable=False),
        sa.Column("label_ids", sa.Text(), nullable=False),
        sa.Column("added_ids", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "theme_items",
        sa.Column("theme_id", ID, sa.ForeignKey("themes.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("item_id", ID, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True, index=True),
        sa.Column("rank", ID, nullable=False),
        sqlite_with_rowid=False,
    )
