"""The tables as they are today. A change here needs a migration, and a new REVISION."""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0002"

metadata = MetaData()

# One row for each run of the engine.
epochs = Table(
    "epochs",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("epoch", Text, nullable=False, unique=True),
)

# Every journal. `body` is an Event, and `kind` the name of its field that is set. `about`
# is the conversation that an event of the engine's journal tells of, or the fingerprint of the
# device that queued a message.
events = Table(
    "events",
    metadata,
    Column("journal", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("device_log", "journal", "number", sqlite_where=text("kind = 'device_activity'")),
    Column("about", Text),
    Index("events_about", "about", sqlite_where=text("about IS NOT NULL")),
)

# `about` is the conversation, or the "note N", whose words the reply may hold.
receipts = Table(
    "receipts",
    metadata,
    Column("command_id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("reply", LargeBinary, nullable=False),
    Column("created", Integer, nullable=False),
    Column("about", Text, index=True),
)

# `project` is where it began: its workspace, unless the engine made that. A discussion has "".
conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("folder", Text, nullable=False, server_default=""),
    Column("model", Text, nullable=False),
    Column("reasoning", Text, nullable=False),
    Column("state", Integer, nullable=False, index=True),
    Column("created", Integer, nullable=False),
    Column("updated", Integer, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("checkout", Text, nullable=False, server_default=""),
    Column("task", Text, nullable=False, server_default=""),
    Column("lead", Text, nullable=False, server_default=""),
    Index("conversations_by_age", "updated", "id"),
    Index("conversations_by_project", "project", "updated"),
)

# `body` is a Version, and `digest` that of its content.
project_versions = Table(
    "project_versions",
    metadata,
    Column("project", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("folder", Text, nullable=False),
    Column("time", Integer, nullable=False),
    Column("device", Text, nullable=False),
    Column("changes", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# The Reply in the making, as it stood up to a second ago.
partials = Table(
    "partials",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("reply", LargeBinary, nullable=False),
)

# A rewind whose files are being written. `reply` is its RewindReply, and the trees are its step.
rewinds = Table(
    "rewinds",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("command_id", Text, nullable=False),
    Column("reply", LargeBinary, nullable=False),
    Column("before", Text, nullable=False),
    Column("after", Text, nullable=False),
)

# `body` is the Question, and `closed` its QuestionClosed.
questions = Table(
    "questions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("asked", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("closed", LargeBinary),
    Index("open_questions", "asked", "id", sqlite_where=text("closed IS NULL")),
)

# What "always" has allowed. `fingerprint` is the device that said so, or "" for an owner.
rules = Table(
    "rules",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("rule", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
)

providers = Table(
    "providers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("base_url", Text, nullable=False),
    Column("api", Text, nullable=False, server_default="chat"),
    Column("key", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("connected", Integer, nullable=False),
)

# At most one row.
search_service = Table(
    "search_service",
    metadata,
    Column("name", Text, primary_key=True),
    Column("base_url", Text, nullable=False),
    Column("key", Text, nullable=False),
)

# A revoked device keeps its row, so that it can be told.
devices = Table(
    "devices",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("certificate", LargeBinary, nullable=False),
    Column("name", Text, nullable=False),
    Column("role", Integer, nullable=False),
    Column("paired", Integer, nullable=False),
    Column("last_seen", Integer, nullable=False),
    Column("expires", Integer, nullable=False),
    Column("revoked", Boolean, nullable=False),
)

# Each of these three has at most one row.
identity = Table(
    "identity",
    metadata,
    Column("certificate", LargeBinary, nullable=False),
    Column("key", LargeBinary, nullable=False),
)

serving = Table(
    "serving",
    metadata,
    Column("relay", Text, nullable=False),
    Column("token", Text, nullable=False),
    Column("listen", Text, nullable=False),
    Column("workspace", Text, nullable=False),
)

pairing_code = Table(
    "pairing_code",
    metadata,
    Column("code", Text, nullable=False),
    Column("expires", Integer, nullable=False),
    Column("tries_left", Integer, nullable=False),
    Column("role", Integer, nullable=False),
    Column("lifetime", Integer, nullable=False),
)

# What each provider last said that it offers, in the encoding of providers/.
model_lists = Table(
    "model_lists",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("base_url", Text, primary_key=True),
    Column("fetched", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# One row for each model call. `day` is the engine's local date. `cost_usd` is NULL if unknown,
# and `capped_tokens` is then what the call counts towards the daily cap on tokens.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Integer, nullable=False),
    Column("day", Text, nullable=False, index=True),
    Column("conversation", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("tokens_in", Integer, nullable=False),
    Column("tokens_out", Integer, nullable=False),
    Column("tokens_cached", Integer, nullable=False),
    Column("cost_usd", Float),
    Column("capped_tokens", Integer, nullable=False),
    Index("ledger_by_conversation", "conversation", "time"),
)

# Memory. `project` is "" for a note that reaches every project, and `shelf` is the same as one
# word. `folded` is the text as it is compared and searched. An edit replaces the row, and triggers
# keep the FTS5 index `note_words` in step.
notes = Table(
    "notes",
    metadata,
    Column("version", Integer, primary_key=True),
    Column("id", Integer, nullable=False, unique=True),
    Column("scope", Integer, nullable=False),
    Column("project", Text, nullable=False, index=True),
    Column("folded", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("by_agent", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("updated", Integer, nullable=False),
    Column("shelf", Text, nullable=False),
    Index("notes_by_words", "folded", "project", unique=True),
    sqlite_autoincrement=True,
)

# Standing orders. `fingerprint` is the device that gave one, or "" for an owner.
orders = Table(
    "orders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("scope", Integer, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("text", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("created", Integer, nullable=False),
    sqlite_autoincrement=True,
)

# What search looks through. `number` is the event, or 0 for the title. Triggers keep the FTS5 index
# `words` in step with it. passages.py chooses each `id`.
passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("text", Text, nullable=False),
    Column("time", Integer, nullable=False, server_default="0"),
    Index("passages_in_order", "conversation"),
    Index("passages_by_conversation", "conversation", "number"),
)

# `row` is a Task and `record` a TaskRecord. `rank` orders a column. A paired device has had a hand
# in one that is `directed`.
tasks = Table(
    "tasks",
    metadata,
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

prerequisites = Table(
    "prerequisites",
    metadata,
    Column("task", Text, primary_key=True),
    Column("after", Text, primary_key=True, index=True),
)

# `body` is a TaskResult.
task_results = Table(
    "task_results",
    metadata,
    Column("task", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

# A project's keys are its `prefix` and a number. `last` is the highest that was given out.
boards = Table(
    "boards",
    metadata,
    Column("project", Text, primary_key=True),
    Column("prefix", Text, nullable=False, unique=True),
    Column("last", Integer, nullable=False),
)

milestones = Table(
    "milestones",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("about", Text, nullable=False),
)

# `body` is a Notification.
notifications = Table(
    "notifications",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("body", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# `body` is a NotificationTarget, and `route` the JSON of how it is reached, secrets included.
# `fingerprint` is the device that connected it, or "" for an owner.
targets = Table(
    "targets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("route", Text, nullable=False),
)

# `body` is an Account, and `access` the JSON of how it is reached, secrets included.
# `fingerprint` is the device that connected it, or "" for an owner.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("access", Text, nullable=False),
)

# The notifications that each target has still to get.
unsent = Table(
    "unsent",
    metadata,
    Column("target", Text, primary_key=True),
    Column("notification", Integer, primary_key=True),
)

# `record` is an AutomationRecord.
automations = Table(
    "automations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("record", LargeBinary, nullable=False),
)

# Each automation's history. `cause` is the due time, delivery or item, which can be taken only
# once, and `payload` what a queued event will tell its run.
automation_runs = Table(
    "automation_runs",
    metadata,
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

# This engine's end of each team link, as links/book.py describes it. The other end is a row of
# `devices` with the role peer.
links = Table(
    "links",
    metadata,
    Column("id", Text, primary_key=True),
    Column("relay", Text, nullable=False),
    Column("record", Text, nullable=False),
)

# What has come over links, and what has gone or is still to go. `id` is its sender's name for it,
# and `fingerprint` the paired device that posted it, if one did.
letters = Table(
    "letters",
    metadata,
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
