"""A machine's suggestions are kept apart from people's answers."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for setting in ("show_suggestions", "use_endpoint"):
        op.add_column("projects", sa.Column(setting, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("projects", sa.Column("suggestions_revision", ID, nullable=False, server_default="0"))
    op.add_column("imports", sa.Column("suggestion_source_id", ID))
    op.add_column("imports", sa.Column("suggested", ID, nullable=False, server_default="0"))
    op.add_column("source_rows", sa.Column("suggested_ids", sa.Text()))
    op.add_column("source_rows", sa.Column("confidence", sa.Double()))
    op.create_table(
        "suggestion_sources",
        sa.Column("id", ID, primary_key=True),
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("project_id", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "suggestions",
        sa.Column("source_id", ID, sa.ForeignKey("suggestion_sources.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("item_id", ID, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True, index=True),
        sa.Column("label_ids", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double()),
        sa.Column("import_id", ID),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "disagreements",
        sa.Column("source_id", ID, sa.ForeignKey("suggestion_sources.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("item_id", ID, primary_key=True),
        sa.Column("label_ids", sa.Text(), nullable=False),
        sa.Column("suggestion_probability", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
