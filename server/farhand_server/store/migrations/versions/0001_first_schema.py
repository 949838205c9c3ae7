"""The first schema."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "epochs",
        Column("run", Integer, primary_key=True),
        Column("epoch", Text, nullable=False, unique=True),
    )
    op.create_table(
        "events",
        Column("journal", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("run", Integer, nullable=False),
        Column("kind", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Index("device_log", "journal", "number", sqlite_where=text("kind = 'device_activity'")),
        Column("about", Text),
        Index("events_about", "about", sqlite_where=text("about IS NOT NULL")),
    )
    op.create_table(
        "receipts",
        Column("command_id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("reply", LargeBinary, nullable=False),
        Column("created", Integer, nullable=False),
        Column("about", Text, index=True),
    )
    op.create_table(
        "conversations",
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
        Index("conversations_by_age", "updated", "id"),
        Index("conversations_by_project", "project", "updated"),
    )
    op.create_table(
        "project_versions",
        Column("project", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("folder", Text, nullable=False),
        Column("time", Integer, nullable=False),
        Column("device", Text, nullable=False),
        Column("changes", Text, nullable=False),
        Column("digest", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "partials",
        Column("conversation", Text, primary_key=True),
        Column("reply", LargeBinary, nullable=False),
    )
    op.create_table(
        "questions",
        Column("id", Text, primary_key=True),
        Column("conversation", Text, nullable=False),
        Column("asked", Integer, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("closed", LargeBinary),
        Index("open_questions", "asked", "id", sqlite_where=text("closed IS NULL")),
    )
    op.create_table(
        "rules",
        Column("workspace", Text, primary_key=True),
        Column("rule", Text, primary_key=True),
        Column("fingerprint", Text, primary_key=True),
    )
    op.create_table(
        "providers",
        Column("name", Text, primary_key=True),
        Column("base_url", Text, nullable=False),
        Column("api", Text, nullable=False, server_default="chat"),
        Column("key", Text, nullable=False),
        Column("model", Text, nullable=False),
        Column("connected", Integer, nullable=False),
    )
    op.create_table(
        "search_service",
        Column("name", Text, primary_key=True),
        Column("base_url", Text, nullable=False),
        Column("key", Text, nullable=False),
    )
    op.create_table(
        "devices",
        Column("fingerprint", Text, primary_key=True),
        Column("certificate", LargeBinary, nullable=False),
        Column("name", Text, nullable=False),
        Column("role", Integer, nullable=False),
        Column("paired", Integer, nullable=False),
        Column("last_seen", Integer, nullable=False),
        Column("expires", Integer, nullable=False),
        Column("revoked", Boolean, nullable=False),
    )
    op.create_table(
        "identity",
        Column("certificate", LargeBinary, nullable=False),
        Column("key", LargeBinary, nullable=False),
    )
    op.create_table(
        "serving",
        Column("relay", Text, nullable=False),
        Column("token", Text, nullable=False),
        Column("listen", Text, nullable=False),
        Column("workspace", Text, nullable=False),
    )
    op.create_table(
        "pairing_code",
        Column("code", Text, nullable=False),
        Column("expires", Integer, nullable=False),
        Column("tries_left", Integer, nullable=False),
        Column("role", Integer, nullable=False),
        Column("lifetime", Integer, nullable=False),
    )
    op.create_table(
        "model_lists",
        Column("provider", Text, primary_key=True),
        Column("base_url", Text, primary_key=True),
        Column("fetched", Integer, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "ledger",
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
    op.create_table(
        "notes",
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
    op.create_table(
        "orders",
        Column("id", Integer, primary_key=True),
        Column("scope", Integer, nullable=False),
        Column("subject", Text, nullable=False, index=True),
        Column("text", Text, nullable=False),
        Column("device", Text, nullable=False),
        Column("fingerprint", Text, nullable=False),
        Column("created", Integer, nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(
        "CREATE VIRTUAL TABLE note_words USING fts5(folded, shelf, content='notes', "
        "content_rowid='version', tokenize='porter unicode61 remove_diacritics 2')"
    )
    op.execute(
        "CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN INSERT INTO "
        "note_words(rowid, folded, shelf) VALUES (new.version, new.folded, new.shelf); END"
    )
    op.execute(
        "CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN "
        "INSERT INTO note_words(note_words, rowid, folded, shelf) "
        "VALUES ('delete', old.version, old.folded, old.shelf); END"
    )
    op.create_table(
        "passages",
        Column("id", Integer, primary_key=True),
        Column("conversation", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("text", Text, nullable=False),
        Column("time", Integer, nullable=False, server_default="0"),
        Index("passages_in_order", "conversation"),
        Index("passages_by_conversation", "conversation", "number"),
    )
    op.execute(
        "CREATE VIRTUAL TABLE words USING fts5"
        "(text, content='passages', content_rowid='id', tokenize='unicode61 remove_diacritics 2', "
        "prefix='1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16')"
    )
    op.execute(
        "CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN "
        "INSERT INTO words(rowid, text) VALUES (new.id, new.text); END"
    )
    op.execute(
        "CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN "
        "INSERT INTO words(words, rowid, text) VALUES ('delete', old.id, old.text); END"
    )
