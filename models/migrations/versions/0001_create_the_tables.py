"""Create the tables"""

import sqlalchemy as sa
from alembic import op

from models.columns import BigId, Json, Moment, Prose, SortKey

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "duties",
        sa.Column("name", Prose(), nullable=False),
        sa.Column("ran_at", Moment(), nullable=False),
        sa.Column("rung_at", Moment(), nullable=True),
        sa.PrimaryKeyConstraint("name", name="pk_duties"),
    )
    op.create_table(
        "events",
        sa.Column("id", BigId, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("payload", Json(), nullable=True),
        sa.Column("actor_id", BigId, nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("processed_at", Moment(), nullable=True),
        sa.Column("email_id", BigId, nullable=True),
        sa.Column("record_id", BigId, nullable=True),
        sa.Column("record_type", Prose(), nullable=True),
        sa.Column("topic", Prose(), nullable=True),
        sa.Column("origin", sa.String(32), nullable=True),
        sa.Column("depth", BigId, server_default="0", nullable=False),
        sa.Column("emitted_by_run_id", BigId, nullable=True),
        sa.Column("external_id", Prose(), nullable=True),
        sa.Column("dispatches", BigId, server_default="0", nullable=False),
        sa.Column("requeued_at", Moment(), nullable=True),
        sa.Column("lease_until", Moment(), nullable=True),
        sa.Column("error", Prose(), nullable=True),
        sa.Column("unheard_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_events_of_email",
        "events",
        ["email_id"],
        postgresql_where=sa.text("email_id IS NOT NULL"),
        sqlite_where=sa.text("email_id IS NOT NULL"),
    )
    op.create_index(
        "ix_events_of_record",
        "events",
        ["record_id", "id"],
        postgresql_where=sa.text("record_id IS NOT NULL"),
        sqlite_where=sa.text("record_id IS NOT NULL"),
    )
    op.create_index("ix_events_organisation_id_id", "events", ["organisation_id", "id"])
    op.create_index(
        "ix_events_outbox",
        "events",
        ["organisation_id", "id"],
        postgresql_where=sa.text("topic IS NOT NULL"),
        sqlite_where=sa.text("topic IS NOT NULL"),
    )
    op.create_index(
        "ix_events_unheard",
        "events",
        ["unheard_at"],
        postgresql_where=sa.text("unheard_at IS NOT NULL"),
        sqlite_where=sa.text("unheard_at IS NOT NULL"),
    )
    op.create_index(
        "ix_events_unprocessed",
        "events",
        ["status", "id"],
        postgresql_where=sa.text("status <> 'processed'"),
        sqlite_where=sa.text("status <> 'processed'"),
    )
    op.create_index(
        "uq_events_external",
        "events",
        ["organisation_id", "external_id"],
        unique=True,
        postgresql_where=sa.text("external_id IS NOT NULL"),
        sqlite_where=sa.text("external_id IS NOT NULL"),
    )

    op.create_table(
        "notices",
        sa.Column("id", BigId, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("due_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_notices"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_notices_due_at", "notices", ["due_at"])

    op.create_table(
        "notifications",
        sa.Column("id", BigId, nullable=False),
        sa.Column("member_id", BigId, nullable=False),
        sa.Column("message", Prose(), nullable=False),
        sa.Column("record_id", BigId, nullable=True),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("read_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_notifications"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_notifications_member_id_id", "notifications", ["member_id", "id"])
    op.create_index(
        "ix_notifications_unread",
        "notifications",
        ["member_id", "id"],
        postgresql_where=sa.text("read_at IS NULL"),
        sqlite_where=sa.text("read_at IS NULL"),
    )

    op.create_table(
        "organisations",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("demo_loaded_at", Moment(), nullable=True),
        sa.Column("sending_stopped_at", Moment(), nullable=True),
        sa.Column("sending_stopped_by", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_organisations"),
        sa.UniqueConstraint("slug", name="uq_organisations_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pulses",
        sa.Column("organisation_id", BigId, nullable=False),
        sa.Column("minute", Moment(), nullable=False),
        sa.Column("finished", BigId, nullable=False),
        sa.Column("failed", BigId, nullable=False),
        sa.Column("queue_seconds", BigId, nullable=False),
        sa.PrimaryKeyConstraint("organisation_id", "minute", name="pk_pulses"),
    )
    op.create_table(
        "signals",
        sa.Column("id", BigId, nullable=False),
        sa.Column("key", Prose(), nullable=False),
        sa.Column("cancels", sa.Boolean(), nullable=False),
        sa.Column("payload", Json(), nullable=True),
        sa.Column("sent_by_run_id", BigId, nullable=True),
        sa.Column("sent_by_member_id", BigId, nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_signals"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_signals_organisation_id_created_at", "signals", ["organisation_id", "created_at"]
    )
    op.create_index(
        "ix_signals_organisation_id_key_created_at",
        "signals",
        ["organisation_id", "key", "created_at"],
    )

    op.create_table(
        "tasks",
        sa.Column("id", BigId, nullable=False),
        sa.Column("title", Prose(), nullable=False),
        sa.Column("description", Prose(), nullable=False),
        sa.Column("assignee_id", BigId, nullable=False),
        sa.Column("due_on", sa.Date(), nullable=True),
        sa.Column("record_id", BigId, nullable=True),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("done_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_tasks_all_open",
        "tasks",
        ["organisation_id", "id"],
        postgresql_where=sa.text("done_at IS NULL"),
        sqlite_where=sa.text("done_at IS NULL"),
    )
    op.create_index("ix_tasks_assignee_id_id", "tasks", ["assignee_id", "id"])
    op.create_index(
        "ix_tasks_open",
        "tasks",
        ["assignee_id", "id"],
        postgresql_where=sa.text("done_at IS NULL"),
        sqlite_where=sa.text("done_at IS NULL"),
    )
    op.create_index("ix_tasks_organisation_id_id", "tasks", ["organisation_id", "id"])
    op.create_index("ix_tasks_record_id", "tasks", ["record_id"])

    op.create_table(
        "worker_beats",
        sa.Column("name", Prose(), nullable=False),
        sa.Column("role", Prose(), nullable=False),
        sa.Column("automation_enabled", sa.Boolean(), nullable=False),
        sa.Column("started_at", Moment(), nullable=False),
        sa.Column("beat_at", Moment(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_worker_beats"),
    )
    op.create_table(
        "connections",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("type", Prose(), nullable=False),
        sa.Column("settings", Json(), nullable=False),
        sa.Column("encrypted_secrets", Prose(), nullable=False),
        sa.Column("postponed_until", Moment(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("updated_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_connections_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_connections"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_connections_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "members",
        sa.Column("id", BigId, nullable=False),
        sa.Column("email", Prose(), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("role", Prose(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("password_hash", Prose(), nullable=True),
        sa.Column("session_key", Prose(), nullable=False),
        sa.Column("language", sa.String(32), nullable=False),
        sa.Column("timezone", Prose(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("failures_acknowledged_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_members_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_members"),
        sa.UniqueConstraint("email", name="uq_members_email"),
        sa.UniqueConstraint("session_key", name="uq_members_session_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "projects",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_projects_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_projects_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "record_types",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("definition", Json(), nullable=False),
        sa.Column("last_number", BigId, nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_record_types_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_record_types"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_record_types_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "roles",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("permissions", Json(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_roles_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_roles"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_roles_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "templates",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("draft", Prose(), nullable=False),
        sa.Column("published", Prose(), nullable=True),
        sa.Column("version", BigId, nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("updated_at", Moment(), nullable=False),
        sa.Column("published_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_templates_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_templates"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_templates_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workflows",
        sa.Column("id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("draft", Prose(), nullable=False),
        sa.Column("draft_revision", BigId, nullable=False),
        sa.Column("published_version_id", BigId, nullable=True),
        sa.Column("paused_at", Moment(), nullable=True),
        sa.Column("keep_runs_seconds", BigId, nullable=True),
        sa.Column("switched_off", sa.Boolean(), nullable=False),
        sa.Column("is_rule", sa.Boolean(), nullable=False),
        sa.Column("system", sa.Boolean(), nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("updated_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_workflows_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_workflows"),
        sa.UniqueConstraint("organisation_id", "slug", name="uq_workflows_organisation_id_slug"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "mailboxes",
        sa.Column("id", BigId, nullable=False),
        sa.Column("connection_id", BigId, nullable=False),
        sa.Column("slug", Prose(), nullable=False),
        sa.Column("address", Prose(), nullable=False),
        sa.Column("sandbox", sa.Boolean(), nullable=False),
        sa.Column("sends", sa.Boolean(), nullable=False),
        sa.Column("source", Prose(), nullable=True),
        sa.Column("revision", BigId, nullable=False),
        sa.Column("sends_system_mail", sa.Boolean(), nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("place", Prose(), nullable=True),
        sa.Column("moved_at", Moment(), nullable=True),
        sa.Column("uidvalidity", BigId, nullable=True),
        sa.Column("last_uid", BigId, nullable=False),
        sa.Column("connected_at", Moment(), nullable=False),
        sa.Column("already_there", Json(), nullable=True),
        sa.Column("rebuilding_to_uid", BigId, nullable=False),
        sa.Column("reader", BigId, nullable=True),
        sa.Column("reader_until", Moment(), nullable=True),
        sa.Column("checked_at", Moment(), nullable=True),
        sa.Column("read_error", Prose(), nullable=True),
        sa.Column("minute_began_at", Moment(), nullable=True),
        sa.Column("sent_this_minute", BigId, nullable=False),
        sa.Column("sends_again_at", Moment(), nullable=True),
        sa.Column("send_error", Prose(), nullable=True),
        sa.Column("encrypted_tokens", Prose(), nullable=True),
        sa.Column("given_token_digest", Prose(), nullable=True),
        sa.Column("refreshing_until", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["connection_id"],
            ["connections.id"],
            name="fk_mailboxes_connection_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_mailboxes_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_mailboxes"),
        sa.UniqueConstraint("connection_id", name="uq_mailboxes_connection_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "record_changes",
        sa.Column("id", BigId, nullable=False),
        sa.Column("type_id", BigId, nullable=False),
        sa.Column("record_id", BigId, nullable=False),
        sa.Column("number", Prose(), nullable=False),
        sa.Column("revision", BigId, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("operation", Prose(), nullable=True),
        sa.Column("changes", Json(), nullable=False),
        sa.Column("project", Prose(), nullable=True),
        sa.Column("actor_id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("event_ids", Json(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["type_id"], ["record_types.id"], name="fk_record_changes_type_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_record_changes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_record_changes_record_id_id", "record_changes", ["record_id", "id"])

    op.create_table(
        "records",
        sa.Column("id", BigId, nullable=False),
        sa.Column("type_id", BigId, nullable=False),
        sa.Column("number", Prose(), nullable=False),
        sa.Column("project", Prose(), nullable=True),
        sa.Column("revision", BigId, nullable=False),
        sa.Column("search", Prose(), nullable=False),
        sa.Column("fields", Json(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("updated_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(["type_id"], ["record_types.id"], name="fk_records_type_id"),
        sa.PrimaryKeyConstraint("id", name="pk_records"),
        sa.UniqueConstraint("type_id", "number", name="uq_records_type_id_number"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_records_type_id_id", "records", ["type_id", "id"])
    op.create_index("ix_records_type_id_project_id", "records", ["type_id", "project", "id"])

    op.create_table(
        "runs",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("version_id", BigId, nullable=False),
        sa.Column("event_id", BigId, nullable=False),
        sa.Column("trigger_kind", sa.String(32), nullable=False),
        sa.Column("trigger_node", Prose(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("title", Prose(), nullable=True),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("error", Json(), nullable=True),
        sa.Column("email_id", BigId, nullable=True),
        sa.Column("record_id", BigId, nullable=True),
        sa.Column("depth", BigId, server_default="0", nullable=False),
        sa.Column("actor_id", BigId, nullable=False),
        sa.Column("language", Prose(), nullable=False),
        sa.Column("timezone", Prose(), nullable=False),
        sa.Column("nonce", Prose(), nullable=False),
        sa.Column("parent_id", BigId, nullable=True),
        sa.Column("parent_node", Prose(), nullable=True),
        sa.Column("position", BigId, nullable=True),
        sa.Column("outer_runs", Json(), nullable=True),
        sa.Column("callers", Json(), nullable=True),
        sa.Column("open_steps", BigId, nullable=False),
        sa.Column("waiting_steps", BigId, server_default="0", nullable=False),
        sa.Column("tally", Json(), nullable=False),
        sa.Column("signals_since", Moment(), nullable=True),
        sa.Column("cancel_cause", sa.String(32), nullable=True),
        sa.Column("cancelled_by", Prose(), nullable=True),
        sa.Column("retries", Json(), nullable=True),
        sa.Column("replay_of_id", BigId, nullable=True),
        sa.Column("failure_to_review", Prose(), nullable=True),
        sa.Column("expiring", sa.Boolean(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("started_at", Moment(), nullable=True),
        sa.Column("finished_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name="fk_runs_event_id"),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["runs.id"], name="fk_runs_parent_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["workflow_id"], ["workflows.id"], name="fk_runs_workflow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_runs_by_status",
        "runs",
        ["organisation_id", "status", "id"],
        postgresql_where=sa.text("position IS NULL"),
        sqlite_where=sa.text("position IS NULL"),
    )
    op.create_index(
        "ix_runs_by_workflow",
        "runs",
        ["workflow_id", "id"],
        postgresql_where=sa.text("position IS NULL"),
        sqlite_where=sa.text("position IS NULL"),
    )
    op.create_index(
        "ix_runs_by_workflow_status",
        "runs",
        ["workflow_id", "status", "id"],
        postgresql_where=sa.text("position IS NULL"),
        sqlite_where=sa.text("position IS NULL"),
    )
    op.create_index(
        "ix_runs_children",
        "runs",
        ["parent_id", "id"],
        postgresql_where=sa.text("parent_id IS NOT NULL"),
        sqlite_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_children_by_status",
        "runs",
        ["parent_id", "parent_node", "status", "position"],
        postgresql_where=sa.text("parent_id IS NOT NULL"),
        sqlite_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index("ix_runs_event_id", "runs", ["event_id"])
    op.create_index(
        "ix_runs_finished",
        "runs",
        ["finished_at"],
        postgresql_where=sa.text("parent_id IS NULL AND finished_at IS NOT NULL"),
        sqlite_where=sa.text("parent_id IS NULL AND finished_at IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_listed",
        "runs",
        ["organisation_id", "id"],
        postgresql_where=sa.text("position IS NULL"),
        sqlite_where=sa.text("position IS NULL"),
    )
    op.create_index(
        "ix_runs_of_email",
        "runs",
        ["email_id"],
        postgresql_where=sa.text("email_id IS NOT NULL"),
        sqlite_where=sa.text("email_id IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_of_record",
        "runs",
        ["record_id", "id"],
        postgresql_where=sa.text("record_id IS NOT NULL"),
        sqlite_where=sa.text("record_id IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_recent_failures",
        "runs",
        ["organisation_id", "finished_at"],
        postgresql_where=sa.text("failure_to_review IS NOT NULL"),
        sqlite_where=sa.text("failure_to_review IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_tests",
        "runs",
        ["organisation_id", "id"],
        postgresql_where=sa.text("test"),
        sqlite_where=sa.text("test"),
    )
    op.create_index(
        "ix_runs_to_expire",
        "runs",
        ["workflow_id", "created_at"],
        postgresql_where=sa.text("parent_id IS NULL AND finished_at IS NOT NULL"),
        sqlite_where=sa.text("parent_id IS NULL AND finished_at IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_to_review",
        "runs",
        ["organisation_id", "workflow_id", "failure_to_review", "id", "finished_at"],
        postgresql_where=sa.text("failure_to_review IS NOT NULL"),
        sqlite_where=sa.text("failure_to_review IS NOT NULL"),
    )
    op.create_index(
        "uq_runs_iteration",
        "runs",
        ["parent_id", "parent_node", "position"],
        unique=True,
        postgresql_where=sa.text("parent_id IS NOT NULL"),
        sqlite_where=sa.text("parent_id IS NOT NULL"),
    )

    op.create_table(
        "schedules",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("rule", Prose(), nullable=False),
        sa.Column("next_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_schedules_organisation_id"
        ),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_schedules_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_schedules"),
        sa.UniqueConstraint("workflow_id", "node", name="uq_schedules_workflow_id_node"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_schedules_next_at", "schedules", ["next_at"])

    op.create_table(
        "subscriptions",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("topic", Prose(), nullable=False),
        sa.Column("record_type", Prose(), nullable=True),
        sa.Column("project", Prose(), nullable=True),
        sa.Column("watch", Json(), nullable=False),
        sa.Column("priority", BigId, nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_subscriptions_organisation_id"
        ),
        sa.ForeignKeyConstraint(
            ["workflow_id"],
            ["workflows.id"],
            name="fk_subscriptions_workflow_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_subscriptions"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_subscriptions_organisation_id_topic", "subscriptions", ["organisation_id", "topic"]
    )
    op.create_index("ix_subscriptions_workflow_id", "subscriptions", ["workflow_id"])

    op.create_table(
        "sweeps",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("planned_at", Moment(), nullable=False),
        sa.Column("up_to_record_id", BigId, nullable=False),
        sa.Column("after_record_id", BigId, nullable=False),
        sa.Column("examined", BigId, nullable=False),
        sa.Column("matched", BigId, nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_sweeps_organisation_id"
        ),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_sweeps_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_sweeps"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("id", BigId, nullable=False),
        sa.Column("member_id", BigId, nullable=False),
        sa.Column("purpose", sa.String(32), nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("digest", Prose(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("expires_at", Moment(), nullable=True),
        sa.Column("last_used_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name="fk_tokens_member_id"),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_tokens_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tokens_member_id", "tokens", ["member_id"])

    op.create_table(
        "uploads",
        sa.Column("id", BigId, nullable=False),
        sa.Column("member_id", BigId, nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name="fk_uploads_member_id"),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_uploads_organisation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "verdicts",
        sa.Column("id", BigId, nullable=False),
        sa.Column("event_id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("reason", Prose(), nullable=True),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("delivery_key", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], name="fk_verdicts_event_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_verdicts_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_verdicts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_verdicts_event_id", "verdicts", ["event_id"])
    op.create_index(
        "ix_verdicts_without_run",
        "verdicts",
        ["workflow_id", "kind", "id"],
        postgresql_where=sa.text("kind <> 'started'"),
        sqlite_where=sa.text("kind <> 'started'"),
    )
    op.create_index("ix_verdicts_workflow_id_id", "verdicts", ["workflow_id", "id"])
    op.create_index(
        "uq_verdicts_delivery",
        "verdicts",
        ["workflow_id", "delivery_key"],
        unique=True,
        postgresql_where=sa.text("delivery_key IS NOT NULL"),
        sqlite_where=sa.text("delivery_key IS NOT NULL"),
    )

    op.create_table(
        "versions",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("number", BigId, nullable=False),
        sa.Column("source", Prose(), nullable=False),
        sa.Column("document", Json(), nullable=False),
        sa.Column("author_id", BigId, nullable=False),
        sa.Column("owner_id", BigId, nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["members.id"], name="fk_versions_author_id"),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_versions_organisation_id"
        ),
        sa.ForeignKeyConstraint(["owner_id"], ["members.id"], name="fk_versions_owner_id"),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_versions_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_versions"),
        sa.UniqueConstraint("workflow_id", "number", name="uq_versions_workflow_id_number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "webhooks",
        sa.Column("id", BigId, nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("token", Prose(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_webhooks_organisation_id"
        ),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name="fk_webhooks_workflow_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
        sa.UniqueConstraint("token", name="uq_webhooks_token"),
        sa.UniqueConstraint("workflow_id", "node", name="uq_webhooks_workflow_id_node"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "approvals",
        sa.Column("id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("title", Prose(), nullable=False),
        sa.Column("details", Prose(), nullable=False),
        sa.Column("approvers", Json(), nullable=False),
        sa.Column("form", Json(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("expires_at", Moment(), nullable=False),
        sa.Column("closed_at", Moment(), nullable=True),
        sa.Column("decided_by_id", BigId, nullable=True),
        sa.Column("comment", Prose(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["decided_by_id"], ["members.id"], name="fk_approvals_decided_by_id"
        ),
        sa.ForeignKeyConstraint(
            ["organisation_id"], ["organisations.id"], name="fk_approvals_organisation_id"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_approvals_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_approvals"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_approvals_organisation_id_id", "approvals", ["organisation_id", "id"])
    op.create_index(
        "ix_approvals_organisation_id_status_id", "approvals", ["organisation_id", "status", "id"]
    )
    op.create_index("ix_approvals_run_id", "approvals", ["run_id"])

    op.create_table(
        "emails",
        sa.Column("id", BigId, nullable=False),
        sa.Column("mailbox_id", BigId, nullable=False),
        sa.Column("fingerprint", Prose(), nullable=False),
        sa.Column("thread", Prose(), nullable=False),
        sa.Column("is_latest", sa.Boolean(), nullable=True),
        sa.Column("outgoing", sa.Boolean(), nullable=False),
        sa.Column("message_id", Prose(), nullable=True),
        sa.Column("from_address", Prose(), nullable=True),
        sa.Column("from_name", Prose(), nullable=False),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("snippet", Prose(), nullable=False),
        sa.Column("automatic", Prose(), nullable=True),
        sa.Column("problem", Prose(), nullable=True),
        sa.Column("uid", BigId, nullable=True),
        sa.Column("uidvalidity", BigId, nullable=True),
        sa.Column("sent_at", Moment(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("headers", Json(), nullable=False),
        sa.Column("words", Prose(), nullable=False),
        sa.Column("text", Prose(), nullable=False),
        sa.Column("html", Prose(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["mailbox_id"], ["mailboxes.id"], name="fk_emails_mailbox_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_emails"),
        sa.UniqueConstraint("mailbox_id", "fingerprint", name="uq_emails_mailbox_id_fingerprint"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_emails_mailbox_id_id", "emails", ["mailbox_id", "id"])
    op.create_index("ix_emails_mailbox_id_message_id", "emails", ["mailbox_id", "message_id"])
    op.create_index("ix_emails_mailbox_id_thread_id", "emails", ["mailbox_id", "thread", "id"])
    op.create_index(
        "ix_emails_set_aside",
        "emails",
        ["mailbox_id", "id"],
        postgresql_where=sa.text("problem IS NOT NULL"),
        sqlite_where=sa.text("problem IS NOT NULL"),
    )
    op.create_index(
        "ix_emails_threads",
        "emails",
        ["mailbox_id", "id"],
        postgresql_where=sa.text("is_latest IS NOT NULL"),
        sqlite_where=sa.text("is_latest IS NOT NULL"),
    )

    op.create_table(
        "exchanges",
        sa.Column("id", BigId, nullable=False),
        sa.Column("mailbox_id", BigId, nullable=False),
        sa.Column("sign", Prose(), nullable=False),
        sa.Column("depth", BigId, nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["mailbox_id"], ["mailboxes.id"], name="fk_exchanges_mailbox_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_exchanges"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_exchanges_mailbox_id_sign_created_at", "exchanges", ["mailbox_id", "sign", "created_at"]
    )

    op.create_table(
        "failed_attempts",
        sa.Column("id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("retry", BigId, nullable=False),
        sa.Column("attempt", BigId, nullable=False),
        sa.Column("error", Json(), nullable=False),
        sa.Column("idempotency_key", Prose(), nullable=True),
        sa.Column("refused_request", Prose(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_failed_attempts_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_failed_attempts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_failed_attempts_run_id", "failed_attempts", ["run_id"])

    op.create_table(
        "large_data",
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("data", Json(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_large_data_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", name="pk_large_data"),
    )
    op.create_table(
        "loop_items",
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("position", BigId, nullable=False),
        sa.Column("value", Json(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_loop_items_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", "position", name="pk_loop_items"),
    )
    op.create_table(
        "raised_checks",
        sa.Column("record_id", BigId, nullable=False),
        sa.Column("key", Prose(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name="fk_raised_checks_record_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", "key", name="pk_raised_checks"),
    )
    op.create_table(
        "record_values",
        sa.Column("record_id", BigId, nullable=False),
        sa.Column("field", Prose(), nullable=False),
        sa.Column("type_id", BigId, nullable=False),
        sa.Column("key", SortKey(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name="fk_record_values_record_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", "field", name="pk_record_values"),
    )
    op.create_index(
        "ix_record_values_type_id_field_key_record_id",
        "record_values",
        ["type_id", "field", "key", "record_id"],
    )

    op.create_table(
        "signal_receipts",
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("signal_id", BigId, nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_signal_receipts_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", name="pk_signal_receipts"),
    )
    op.create_table(
        "steps",
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("workflow_id", BigId, nullable=False),
        sa.Column("version_id", BigId, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("reason", sa.String(32), nullable=True),
        sa.Column("attempt", BigId, nullable=False),
        sa.Column("due_at", Moment(), nullable=True),
        sa.Column("lease", BigId, nullable=True),
        sa.Column("takeovers", BigId, server_default="0", nullable=False),
        sa.Column("postponed_since", Moment(), nullable=True),
        sa.Column("ending", Json(), nullable=True),
        sa.Column("record", Json(), nullable=True),
        sa.Column("port", Prose(), nullable=True),
        sa.Column("input", Json(), nullable=True),
        sa.Column("data", Json(), nullable=True),
        sa.Column("data_too_large", sa.Boolean(), nullable=True),
        sa.Column("effects", Json(), nullable=True),
        sa.Column("error", Json(), nullable=True),
        sa.Column("started_at", Moment(), nullable=True),
        sa.Column("finished_at", Moment(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_steps_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", name="pk_steps"),
    )
    op.create_index(
        "ix_steps_due",
        "steps",
        ["workflow_id", "due_at"],
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )

    op.create_table(
        "waits",
        sa.Column("id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=False),
        sa.Column("node", Prose(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("until", Moment(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("signal_key", Prose(), nullable=True),
        sa.Column("reply_key", Prose(), nullable=True),
        sa.Column("signals_since", Moment(), nullable=True),
        sa.Column("item_count", BigId, nullable=True),
        sa.Column("next_position", BigId, nullable=True),
        sa.Column("concurrency", BigId, nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_waits_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_waits"),
        sa.UniqueConstraint("run_id", "node", name="uq_waits_run_id_node"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_waits_organisation_id_id", "waits", ["organisation_id", "id"])
    op.create_index("ix_waits_organisation_id_kind_id", "waits", ["organisation_id", "kind", "id"])
    op.create_index(
        "ix_waits_reply",
        "waits",
        ["organisation_id", "reply_key"],
        postgresql_where=sa.text("reply_key IS NOT NULL"),
        sqlite_where=sa.text("reply_key IS NOT NULL"),
    )
    op.create_index(
        "ix_waits_signal",
        "waits",
        ["organisation_id", "signal_key"],
        postgresql_where=sa.text("signal_key IS NOT NULL"),
        sqlite_where=sa.text("signal_key IS NOT NULL"),
    )

    op.create_table(
        "files",
        sa.Column("id", BigId, nullable=False),
        sa.Column("event_id", BigId, nullable=True),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("email_id", BigId, nullable=True),
        sa.Column("node", Prose(), nullable=True),
        sa.Column("position", BigId, nullable=False),
        sa.Column("name", Prose(), nullable=False),
        sa.Column("type", Prose(), nullable=False),
        sa.Column("content_id", Prose(), nullable=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["email_id"], ["emails.id"], name="fk_files_email_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], name="fk_files_event_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_files_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_files"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_files_email_id", "files", ["email_id"])
    op.create_index("ix_files_event_id", "files", ["event_id"])
    op.create_index("ix_files_run_id", "files", ["run_id"])

    op.create_table(
        "sendings",
        sa.Column("id", BigId, nullable=False),
        sa.Column("mailbox_id", BigId, nullable=False),
        sa.Column("run_id", BigId, nullable=True),
        sa.Column("node", Prose(), nullable=True),
        sa.Column("email_id", BigId, nullable=True),
        sa.Column("message_id", Prose(), nullable=False),
        sa.Column("subject", Prose(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("recipients", Json(), nullable=False),
        sa.Column("reason", Prose(), nullable=True),
        sa.Column("attempts", BigId, nullable=False),
        sa.Column("due_at", Moment(), nullable=True),
        sa.Column("lease", BigId, nullable=True),
        sa.Column("lease_until", Moment(), nullable=True),
        sa.Column("in_doubt", Json(), nullable=True),
        sa.Column("to_review_since", Moment(), nullable=True),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("sent_at", Moment(), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=True),
        sa.Column("organisation_id", BigId, nullable=False),
        sa.ForeignKeyConstraint(
            ["email_id"], ["emails.id"], name="fk_sendings_email_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["mailbox_id"], ["mailboxes.id"], name="fk_sendings_mailbox_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_sendings"),
        sa.UniqueConstraint("message_id", name="uq_sendings_message_id"),
        sa.UniqueConstraint("run_id", "node", name="uq_sendings_run_id_node"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_sendings_due",
        "sendings",
        ["mailbox_id", "due_at"],
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("ix_sendings_email_id", "sendings", ["email_id"])
    op.create_index(
        "ix_sendings_leased",
        "sendings",
        ["lease_until"],
        postgresql_where=sa.text("lease_until IS NOT NULL"),
        sqlite_where=sa.text("lease_until IS NOT NULL"),
    )
    op.create_index(
        "ix_sendings_organisation_id_status_id", "sendings", ["organisation_id", "status", "id"]
    )
    op.create_index(
        "ix_sendings_to_review",
        "sendings",
        ["organisation_id", "id"],
        postgresql_where=sa.text("to_review_since IS NOT NULL"),
        sqlite_where=sa.text("to_review_since IS NOT NULL"),
    )
    _index_the_words_of_emails()


def _index_the_words_of_emails() -> None:
    if op.get_bind().dialect.name == "postgresql":
        # With a longer list of pending entries, the planner would rather read every email.
        op.execute(
            "CREATE INDEX email_words ON emails "
            "USING gin (array_to_tsvector(string_to_array(words, ' '))) "
            "WITH (gin_pending_list_limit = 512)"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE email_words USING fts5"
        "(words, content=emails, content_rowid=id, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER email_words_in AFTER INSERT ON emails BEGIN "
        "INSERT INTO email_words (rowid, words) VALUES (new.id, new.words); END"
    )
    op.execute(
        "CREATE TRIGGER email_words_out AFTER DELETE ON emails BEGIN INSERT INTO email_words "
        "(email_words, rowid, words) VALUES ('delete', old.id, old.words); END"
    )
