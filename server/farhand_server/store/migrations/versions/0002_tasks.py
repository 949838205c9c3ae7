"""Tasks, and all that is built on them."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("conversations", Column("checkout", Text, nullable=False, server_default=""))
    op.add_column("conversations", Column("task", Text, nullable=False, server_default=""))
    op.add_column("conversations", Column("lead", Text, nullable=False, server_default=""))
    op.create_table(
        "rewinds",
        Column("conversation", Text, primary_key=True),
        Column("command_id", Text, nullable=False),
        Column("reply", LargeBinary, nullable=False),
        Column("before", Text, nullable=False),
        Column("after", Text, nullable=False),
    )
    op.create_table(
        "tasks",
        Column("key", Text, primary_key=True),
        Column("project", Text, nullable=False),
        Column("state", Integer, nullable=False),
        Column("rank", Float, nullable=False),
        Column("status", Integer, nullable=False),
        Column("blocked", Boolean, nullable=False),
        Column("directed", Boolean, nullable=False),
        Column("milestone", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("automation", Text, nullable=False),
        Column("row", LargeBinary, nullable=False),
        Column("record", LargeBinary, nullable=False),
        Index("tasks_on_board", "project", "state", "rank", "key"),
        Index("tasks_everywhere", "state", "rank", "key"),
        Index("tasks_by_milestone", "project", "milestone", "state"),
        Index("tasks_by_conversation", "conversation"),
        Index("tasks_by_automation", "automation", "state", "status"),
    )
    op.create_table(
        "prerequisites",
        Column("task", Text, primary_key=True),
        Column("after", Text, primary_key=True, index=True),
    )
    op.create_table(
        "task_results",
        Column("task", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "boards",
        Column("project", Text, primary_key=True),
        Column("prefix", Text, nullable=False, unique=True),
        Column("last", Integer, nullable=False),
    )
    op.create_table(
        "milestones",
        Column("project", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("about", Text, nullable=False),
    )
    op.create_table(
        "notifications",
        Column("id", Integer, primary_key=True),
        Column("body", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "targets",
        Column("name", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("route", Text, nullable=False),
    )
    op.create_table(
        "accounts",
        Column("name", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("access", Text, nullable=False),
    )
    op.create_table(
        "unsent",
        Column("target", Text, primary_key=True),
        Column("notification", Integer, primary_key=True),
    )
    op.create_table(
        "automations",
        Column("id", Text, primary_key=True),
        Column("record", LargeBinary, nullable=False),
    )
    op.create_table(
        "automation_runs",
        Column("automation", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("state", Integer, nullable=False),
        Column("time", Integer, nullable=False),
        Column("text", Text, nullable=False),
        Column("cause", Text),
        Column("task", Text),
        Column("payload", Text),
        Index("automation_causes", "automation", "cause", unique=True),
        Index("automation_queues", "automation", "state", "number"),
    )
    op.create_table(
        "links",
        Column("id", Text, primary_key=True),
        Column("relay", Text, nullable=False),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "letters",
        Column("number", Integer, primary_key=True),
        Column("link", Text, nullable=False),
        Column("incoming", Boolean, nullable=False),
        Column("id", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("state", Integer, nullable=False),
        Column("time", Integer, nullable=False),
        Column("fingerprint", Text, nullable=False),
        Column("note", Text, nullable=False),
        Column("text", Text, nullable=False),
        Index("letters_once", "link", "incoming", "id", unique=True),
        Index("letters_by_state", "link", "state"),
    )
