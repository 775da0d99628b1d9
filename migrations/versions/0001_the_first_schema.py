"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
WORD = sa.String(20)  # a member of an enum; new members need no migration


def upgrade() -> None:
    op.create_table(
        "login_attempts",
        sa.Column("id", INT, nullable=False),
        sa.Column("name_digest", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_login_attempts")),
    )
    op.create_index("ix_login_attempts_address", "login_attempts", ["address"])
    op.create_index("ix_login_attempts_name_digest", "login_attempts", ["name_digest"])

    op.create_table(
        "projects",
        sa.Column("id", INT, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("guidelines", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("generator", sa.Text(), nullable=False),
        sa.Column("classifier", sa.Text(), nullable=False),
        sa.Column("left_out", sa.JSON(), nullable=False),
        sa.Column("generated_share", sa.Double(), nullable=False),
        sa.Column("generated_only", sa.Boolean(), nullable=False),
        sa.Column("fallback", sa.Boolean(), nullable=True),
        sa.Column("charge_seed", sa.Boolean(), nullable=False),
        sa.Column("overlap", INT, nullable=False),
        sa.Column("overlap_share", sa.Double(), nullable=False),
        sa.Column("gold_share", sa.Double(), nullable=False),
        sa.Column("evaluation_share", sa.Double(), nullable=True),
        sa.Column("fast_seconds", sa.Double(), nullable=False),
        sa.Column("shortlist", sa.Boolean(), nullable=False),
        sa.Column("approve_generated", sa.Boolean(), nullable=False),
        sa.Column("price", sa.Double(), nullable=True),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("focus_label_id", INT, nullable=True),
        sa.Column("state", WORD, nullable=False),
        sa.Column("set_aside", sa.JSON(), nullable=False),
        sa.Column("lease_seconds", INT, nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("random_seed", INT, nullable=False),
        sa.Column("total", INT, nullable=False),
        sa.Column("spent", INT, nullable=False),
        sa.Column("reserved", INT, nullable=False),
        sa.Column("held", INT, nullable=False),
        sa.Column("disputed", INT, nullable=False),
        sa.Column("chosen", INT, nullable=False),
        sa.Column("drawn", INT, nullable=False),
        sa.Column("tested", sa.Boolean(), nullable=False),
        sa.Column("revision", INT, nullable=False),
        sa.Column("refilled_revision", INT, nullable=False),
        sa.Column("item_count", INT, nullable=False),
        sa.Column("empty_batches", INT, nullable=False),
        sa.CheckConstraint("spent + reserved <= total", name=op.f("ck_projects_within_budget")),
        sa.CheckConstraint(
            "spent >= 0 AND reserved >= 0 AND held >= 0", name=op.f("ck_projects_counters_not_negative")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("id", INT, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("stored_as", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", INT, nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("admin", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("joined", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("folded", name=op.f("uq_users_folded")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("lanes", sa.JSON(), nullable=False),
        sa.Column("device", sa.Text(), nullable=True),
        sa.Column("seen_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "assessments",
        sa.Column("project_id", INT, nullable=False),
        sa.Column("revision", INT, nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_assessments_project_id")),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_assessments")),
    )
    op.create_table(
        "changes",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=True),
        sa.Column("user_id", INT, nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_changes_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_changes_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_changes")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_changes_project_id", "changes", ["project_id"])

    op.create_table(
        "credentials",
        sa.Column("id", INT, nullable=False),
        sa.Column("purpose", WORD, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", INT, nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_credentials_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_credentials")),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_credentials_user_id", "credentials", ["user_id"])

    op.create_table(
        "findings",
        sa.Column("item_id", INT, autoincrement=False, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("label_id", INT, nullable=False),
        sa.Column("chance", sa.Double(), nullable=False),
        sa.Column("likeliest", sa.JSON(), nullable=False),
        sa.Column("rank", INT, nullable=True),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_findings_project_id")),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_findings")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_findings_project_id_rank", "findings", ["project_id", "rank"])

    op.create_table(
        "identities",
        sa.Column("issuer", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_identities_user_id")),
        sa.PrimaryKeyConstraint("issuer", "subject", name=op.f("pk_identities")),
    )
    op.create_index("ix_identities_user_id", "identities", ["user_id"])

    op.create_table(
        "imports",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("upload_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=True),
        sa.Column("use", WORD, nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("language", sa.Text(), nullable=True),
        sa.Column("state", WORD, nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("added", INT, nullable=False),
        sa.Column("duplicates", INT, nullable=False),
        sa.Column("problem_count", INT, nullable=False),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.Column("unknown_labels", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_imports_project_id")),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], name=op.f("fk_imports_upload_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_imports_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_imports_project_id", "imports", ["project_id"])

    op.create_table(
        "jobs",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        sa.Column("params", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("runs", INT, nullable=False),
        sa.Column("failures", INT, nullable=False),
        sa.Column("kills", INT, nullable=False),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("retry_at", TIME, nullable=True),
        sa.Column("updated_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_jobs_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_project_id", "jobs", ["project_id"])
    op.create_index("ix_jobs_state", "jobs", ["state"])

    op.create_table(
        "labels",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("position", INT, nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("merged_into", INT, nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_labels_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_labels")),
        sa.UniqueConstraint("project_id", "folded", name=op.f("uq_labels_project_id_folded")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memberships",
        sa.Column("project_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.Column("role", WORD, nullable=False),
        sa.Column("cap", INT, nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_memberships_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_memberships_user_id")),
        sa.PrimaryKeyConstraint("project_id", "user_id", name=op.f("pk_memberships")),
    )
    op.create_index("ix_memberships_user_id", "memberships", ["user_id"])

    op.create_table(
        "spaces",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("embedded", INT, nullable=False),
        sa.Column("fitted_on", INT, nullable=True),
        sa.Column("profile", sa.JSON(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_spaces_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spaces")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_spaces_project_id", "spaces", ["project_id"])

    op.create_table(
        "trainings",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=True),
        sa.Column("trained_on", INT, nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.Column("samples", sa.JSON(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_trainings_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trainings")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_trainings_project_id", "trainings", ["project_id"])

    op.create_table(
        "items",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("import_id", INT, nullable=True),
        sa.Column("row", INT, nullable=True),
        sa.Column("origin", WORD, nullable=False),
        sa.Column("use", WORD, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("shuffle", INT, nullable=False),
        sa.Column("queued", sa.Boolean(), nullable=False),
        sa.Column("label_id", INT, nullable=True),
        sa.Column("too_long", INT, nullable=True),
        sa.Column("ruled", sa.Boolean(), nullable=True),
        sa.Column("gold", INT, nullable=True),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_items_import_id")),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_items_label_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_items_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
        sa.UniqueConstraint("project_id", "digest", name=op.f("uq_items_project_id_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_items_gold",
        "items",
        ["project_id", "gold"],
        sqlite_where=sa.text("gold IS NOT NULL"),
        postgresql_where=sa.text("gold IS NOT NULL"),
    )
    op.create_index(
        "ix_items_labelled",
        "items",
        ["project_id", "label_id", "use", "import_id", "origin"],
        sqlite_where=sa.text("label_id IS NOT NULL"),
        postgresql_where=sa.text("label_id IS NOT NULL"),
    )
    op.create_index(
        "ix_items_long",
        "items",
        ["project_id"],
        sqlite_where=sa.text("too_long IS NOT NULL"),
        postgresql_where=sa.text("too_long IS NOT NULL"),
    )
    op.create_index("ix_items_next_unasked", "items", ["import_id", "use", "queued", "shuffle"])

    op.create_table(
        "model_versions",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("version", INT, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("space_id", INT, nullable=False),
        sa.Column("training_id", INT, nullable=True),
        sa.Column("revision", INT, nullable=False),
        sa.Column("trained_on", INT, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("label_ids", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_model_versions_project_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name=op.f("fk_model_versions_space_id")),
        sa.ForeignKeyConstraint(["training_id"], ["trainings.id"], name=op.f("fk_model_versions_training_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_versions")),
        sa.UniqueConstraint("project_id", "version", name=op.f("uq_model_versions_project_id_version")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "flags",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("item_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("resolved_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_flags_item_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_flags_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_flags_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flags")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_flags_item_id", "flags", ["item_id"])
    op.create_index("ix_flags_project_id", "flags", ["project_id"])

    op.create_table(
        "pictures",
        sa.Column("item_id", INT, nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("side", INT, nullable=False),
        sa.Column("suffix", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_pictures_item_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_pictures")),
    )
    op.create_table(
        "queries",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("item_id", INT, nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("rank", INT, nullable=False),
        sa.Column("slots", INT, nullable=False),
        sa.Column("taken", INT, nullable=False),
        sa.Column("votes", sa.Text(), nullable=True),
        sa.Column("disputed", sa.Boolean(), nullable=True),
        sa.Column("shortlist", sa.JSON(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("selector", sa.Text(), nullable=True),
        sa.Column("generator", sa.Text(), nullable=True),
        sa.Column("space_id", INT, nullable=True),
        sa.Column("model_version", INT, nullable=True),
        sa.Column("training_id", INT, nullable=True),
        sa.Column("walk", sa.Text(), nullable=True),
        sa.Column("point", sa.LargeBinary(), nullable=True),
        sa.Column("basis", sa.JSON(), nullable=False),
        sa.Column("between", sa.JSON(), nullable=False),
        sa.CheckConstraint("taken BETWEEN 0 AND slots", name=op.f("ck_queries_within_slots")),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_queries_item_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_queries_project_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name=op.f("fk_queries_space_id")),
        sa.ForeignKeyConstraint(["training_id"], ["trainings.id"], name=op.f("fk_queries_training_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queries")),
        sa.UniqueConstraint("item_id", name=op.f("uq_queries_item_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_queries_disputed",
        "queries",
        ["project_id", "item_id"],
        sqlite_where=sa.text("disputed IS NOT NULL"),
        postgresql_where=sa.text("disputed IS NOT NULL"),
    )
    op.create_index("ix_queries_project_id_id", "queries", ["project_id", "id"])
    op.create_index("ix_queries_project_id_state_rank_id", "queries", ["project_id", "state", "rank", "id"])
    op.create_index(
        "ix_queries_votes",
        "queries",
        ["project_id", "votes"],
        sqlite_where=sa.text("votes IS NOT NULL"),
        postgresql_where=sa.text("votes IS NOT NULL"),
    )

    op.create_table(
        "rulings",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("item_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("before_id", INT, nullable=True),
        sa.Column("label_id", INT, nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_rulings_item_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_rulings_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_rulings_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rulings")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rulings_item_id", "rulings", ["item_id"])
    op.create_index("ix_rulings_project_id", "rulings", ["project_id"])

    op.create_table(
        "source_rows",
        sa.Column("id", INT, nullable=False),
        sa.Column("import_id", INT, nullable=False),
        sa.Column("row", INT, nullable=False),
        sa.Column("item_id", INT, nullable=True),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.Column("label_id", INT, nullable=True),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_source_rows_import_id")),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_source_rows_item_id")),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_source_rows_label_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_source_rows")),
    )
    op.create_index("ix_source_rows_import_id", "source_rows", ["import_id"])
    op.create_index("ix_source_rows_item_id", "source_rows", ["item_id"])

    op.create_table(
        "sweeps",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("revision", INT, nullable=False),
        sa.Column("model_id", INT, nullable=True),
        sa.Column("last_item_id", INT, nullable=False),
        sa.Column("predicted", INT, nullable=False),
        sa.Column("imports", sa.JSON(), nullable=True),
        sa.Column("bands", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model_versions.id"], name=op.f("fk_sweeps_model_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_sweeps_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sweeps")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sweeps_project_id", "sweeps", ["project_id"])

    op.create_table(
        "predictions",
        sa.Column("sweep_id", INT, nullable=False),
        sa.Column("item_id", INT, nullable=False),
        sa.Column("label_id", INT, nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["sweep_id"], ["sweeps.id"], name=op.f("fk_predictions_sweep_id")),
        sa.PrimaryKeyConstraint("sweep_id", "item_id", name=op.f("pk_predictions")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tasks",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("query_id", INT, nullable=True),
        sa.Column("item_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("slot", INT, nullable=True),
        sa.Column("leased_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.Column("shortlist", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_tasks_item_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_tasks_project_id")),
        sa.ForeignKeyConstraint(["query_id"], ["queries.id"], name=op.f("fk_tasks_query_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tasks_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sa.UniqueConstraint("query_id", "slot", name=op.f("uq_tasks_query_id_slot")),
        sa.UniqueConstraint("query_id", "user_id", name=op.f("uq_tasks_query_id_user_id")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tasks_item_id_user_id", "tasks", ["item_id", "user_id"])
    op.create_index("ix_tasks_project_id_state_user_id", "tasks", ["project_id", "state", "user_id"])
    op.create_index("ix_tasks_project_id_user_id_leased_at", "tasks", ["project_id", "user_id", "leased_at"])
    op.create_index(
        "uq_tasks_one_lease",
        "tasks",
        ["project_id", "user_id"],
        unique=True,
        sqlite_where=sa.text("state = 'leased'"),
        postgresql_where=sa.text("state = 'leased'"),
    )

    op.create_table(
        "answers",
        sa.Column("task_id", INT, nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.Column("version", INT, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("user_id", INT, nullable=False),
        sa.Column("label_id", INT, nullable=True),
        sa.Column("generated", sa.Boolean(), nullable=False),
        sa.Column("gold", sa.Boolean(), nullable=False),
        sa.Column("proposal", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_answers_task_id")),
        sa.PrimaryKeyConstraint("task_id", name=op.f("pk_answers")),
    )
    op.create_index(
        "ix_answers_proposals",
        "answers",
        ["project_id", "proposal"],
        sqlite_where=sa.text("proposal IS NOT NULL"),
        postgresql_where=sa.text("proposal IS NOT NULL"),
    )
    op.create_index(
        "ix_answers_tallies", "answers", ["project_id", "generated", "user_id", "gold", "label_id", "seconds"]
    )

    op.create_table(
        "ledger",
        sa.Column("id", INT, nullable=False),
        sa.Column("project_id", INT, nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("amount", INT, nullable=False),
        sa.Column("left", INT, nullable=False),
        sa.Column("user_id", INT, nullable=True),
        sa.Column("task_id", INT, nullable=True),
        sa.Column("import_id", INT, nullable=True),
        sa.Column("item_id", INT, nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_ledger_import_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_ledger_project_id")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_ledger_task_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_ledger_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ledger")),
        sa.UniqueConstraint("import_id", "kind", name=op.f("uq_ledger_import_id_kind")),
        sa.UniqueConstraint("task_id", name=op.f("uq_ledger_task_id")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_ledger_project_id", "ledger", ["project_id"])

    op.create_table(
        "earlier_answers",
        sa.Column("task_id", INT, nullable=False),
        sa.Column("version", INT, nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["answers.task_id"], name=op.f("fk_earlier_answers_task_id")),
        sa.PrimaryKeyConstraint("task_id", "version", name=op.f("pk_earlier_answers")),
    )
